using Microsoft.Extensions.AI;
using NDNet.IO;

namespace NDNet.Text;

/// <content>What a language model can do.</content>
public sealed partial class TextModel
{
    /// <summary>Continues a prompt, and returns the new text alone.</summary>
    /// <param name="prompt">A special token that is written in it becomes that token. For a chat, use <see cref="AsChatClient()"/>.</param>
    /// <param name="options">How many tokens to add, how to choose them, and where to stop.</param>
    /// <param name="cancellationToken">Is looked at before each call of the model.</param>
    /// <exception cref="ArgumentException">The prompt leaves no room within <see cref="MaxLength"/>.</exception>
    public string Generate(string prompt, TextGenerationOptions? options = null, CancellationToken cancellationToken = default) =>
        string.Concat(Stream(prompt, options, cancellationToken));

    /// <summary>Continues several prompts, in batches. Each has draws of its own.</summary>
    public IReadOnlyList<string> Generate(
        IEnumerable<string> prompts, TextGenerationOptions? options = null, CancellationToken cancellationToken = default)
    {
        cancellationToken.ThrowIfCancellationRequested();
        string[]? texts = null;
        foreach (string[]? step in GenerateInSteps(prompts, options ?? new()))
        {
            cancellationToken.ThrowIfCancellationRequested();
            texts = step;
        }

        return texts!;
    }

    /// <summary>Gives the continuation of a prompt in parts, as they are generated. No part is empty, or splits a character.</summary>
    /// <inheritdoc cref="Generate(string, TextGenerationOptions?, CancellationToken)"/>
    public IEnumerable<string> Stream(
        string prompt, TextGenerationOptions? options = null, CancellationToken cancellationToken = default) =>
        BeginGeneration(options ?? new()).Stream(PromptIds(prompt), startsText: false, cancellationToken);

    /// <summary>A chat client of Microsoft.Extensions.AI, for a model whose template is ChatML or Llama 3's.</summary>
    /// <remarks>The text of a message never becomes a special token, or a token of the template.</remarks>
    /// <exception cref="NotSupportedException">The template is another. Give it as a function.</exception>
    public IChatClient AsChatClient()
    {
        RequireLanguageModel();
        return new TextChatClient(this, ChatTemplate.Recognize(Tokenizer, _settings) ?? throw new NotSupportedException(
            "The model's chat template is neither plain ChatML nor Llama 3's. Pass AsChatClient a function that writes the prompt."));
    }

    /// <summary>A chat client for a model with any template.</summary>
    /// <param name="template">
    /// Gives the parts of the whole prompt, from any start token to where the answer begins. Special tokens count only in their literal
    /// text. What they interpolate stays plain text, unless it is a <see cref="ChatRole"/> or another <see cref="FormattableString"/>.
    /// </param>
    public IChatClient AsChatClient(Func<IReadOnlyList<ChatMessage>, IEnumerable<FormattableString>> template)
    {
        ArgumentNullException.ThrowIfNull(template);
        RequireLanguageModel();
        return new TextChatClient(this, new(template, EndOfTurn: null));
    }

    internal IEnumerable<string[]?> GenerateInSteps(IEnumerable<string> prompts, TextGenerationOptions options)
    {
        ArgumentNullException.ThrowIfNull(prompts);
        return BeginGeneration(options).InBatches([.. prompts.Select(PromptIds)]);
    }

    internal TextGeneration BeginGeneration(TextGenerationOptions options)
    {
        RequireLanguageModel();
        return new(CurrentRunner(), Tokenizer, _settings.EndIds, options);
    }

    private void RequireLanguageModel() => Require(
        Labels is null && Volatile.Read(ref _runner).IsLanguageModel != false,
        $"generate: this is no language model. Call {(Labels is null ? "embed" : "classify")}.");

    private int[] PromptIds(string prompt)
    {
        int[] ids = Tokenizer.Encode(Names.Checked(prompt, "generate: the prompt"));
        return ids is [] && _settings.StartToken is { } start ? Tokenizer.Encode(start) : ids;
    }
}
