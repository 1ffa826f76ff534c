using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;
using Microsoft.Extensions.AI;

namespace NDNet.Text;

/// <summary>A language model and its chat template, behind the interface of Microsoft.Extensions.AI.</summary>
internal sealed class TextChatClient(TextModel model, ChatTemplate template) : IChatClient
{
    private const int DefaultMaxTokens = 1024;

    /// <summary>A role is written into the markup, so it cannot be any text.</summary>
    private static readonly ChatRole[] Roles = [ChatRole.System, ChatRole.User, ChatRole.Assistant];

    public Task<ChatResponse> GetResponseAsync(
        IEnumerable<ChatMessage> messages, ChatOptions? options = null, CancellationToken cancellationToken = default) =>
        GetStreamingResponseAsync(messages, options, cancellationToken).ToChatResponseAsync(cancellationToken);

    public async IAsyncEnumerable<ChatResponseUpdate> GetStreamingResponseAsync(
        IEnumerable<ChatMessage> messages, ChatOptions? options = null,
        [EnumeratorCancellation] CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(messages);
        options ??= new();
        ChatMessage[] chat = Chat(messages, options.Instructions);
        TextGenerationOptions settings = Translate(options);

        // The work is on the thread pool, a part at a time, and nothing is computed ahead of the reader.
        using IEnumerator<ChatResponseUpdate> updates = Answer(chat, settings, cancellationToken).GetEnumerator();
        while (await Task.Run(updates.MoveNext, cancellationToken).ConfigureAwait(false))
        {
            yield return updates.Current;
        }
    }

    public object? GetService(Type serviceType, object? serviceKey = null) =>
        Services.Find(serviceType, serviceKey, this, model, () => new ChatClientMetadata(Services.Provider));

    /// <summary>Other users may share the model, and it needs no disposing.</summary>
    public void Dispose()
    {
    }

    private static ChatMessage[] Chat(IEnumerable<ChatMessage> messages, string? instructions)
    {
        ChatMessage[] chat = [.. string.IsNullOrEmpty(instructions) ? messages : messages.Prepend(new(ChatRole.System, instructions))];
        Require(chat is [_, ..] && !chat.Contains(null), $"A chat needs at least one message, and none may be null.");
        return Array.ConvertAll(chat, message =>
        {
            Support(Roles.Contains(message.Role), $"The role {IO.Names.Quote(message.Role.Value)}");
            AIContent? other = message.Contents.FirstOrDefault(content => content is not (TextContent or UsageContent));
            Support(other is null, $"A message with {other?.GetType().Name}");

            // Roles are equal whatever their case.
            return new ChatMessage(Roles.First(role => role == message.Role), message.Text) { AuthorName = message.AuthorName };
        });
    }

    private static void Support([DoesNotReturnIf(false)] bool condition, string what)
    {
        if (!condition)
        {
            throw new NotSupportedException($"{what} is not supported by NDNet's chat client.");
        }
    }

    private TextGenerationOptions Translate(ChatOptions options)
    {
        Support(options.Tools is null or [] || options.ToolMode is NoneChatToolMode, "ChatOptions.Tools");
        Support(options.ResponseFormat is null or ChatResponseFormatText, "A ChatOptions.ResponseFormat other than text");
        Support(options.FrequencyPenalty is null or 0, "ChatOptions.FrequencyPenalty");
        Support(options.PresencePenalty is null or 0, "ChatOptions.PresencePenalty");
        Support(options.ConversationId is null, "ChatOptions.ConversationId");
        return new()
        {
            MaxNewTokens = options.MaxOutputTokens ?? DefaultMaxTokens,
            Temperature = options.Temperature ?? 0,
            TopK = options.TopK,
            TopP = options.TopP,
            Seed = options.Seed,
            Stop = [.. options.StopSequences ?? [], .. template.EndOfTurn is { } end ? [end] : (string[])[]],
        };
    }

    private IEnumerable<ChatResponseUpdate> Answer(ChatMessage[] chat, TextGenerationOptions options, CancellationToken cancellation)
    {
        string id = Guid.NewGuid().ToString("N");
        DateTimeOffset began = DateTimeOffset.UtcNow;
        int[] prompt = model.Tokenizer.EncodeChat(new(template.Render(chat)));
        TextGeneration generation = model.BeginGeneration(options);
        foreach (string part in generation.Stream(prompt, startsText: true, cancellation))
        {
            yield return Update(new TextContent(part), finish: null);
        }

        var usage = new UsageDetails
        {
            InputTokenCount = prompt.Length,
            OutputTokenCount = generation.NewTokens,
            TotalTokenCount = (long)prompt.Length + generation.NewTokens,
        };
        yield return Update(new UsageContent(usage), generation.HasStopped ? ChatFinishReason.Stop : ChatFinishReason.Length);

        ChatResponseUpdate Update(AIContent content, ChatFinishReason? finish) =>
            new(ChatRole.Assistant, [content]) { ResponseId = id, MessageId = id, CreatedAt = began, FinishReason = finish };
    }
}
