using Microsoft.Extensions.AI;
using NDNet.Text;

namespace CrossLanguage;

/// <summary>The C# side of tests/python/text/test_chat.py.</summary>
internal static class Chat
{
    /// <summary>Answers a chat with its first message and without, and writes each prompt's length and answer to a file.</summary>
    /// <param name="words">Each message's role and text.</param>
    public static async Task RunAsync(string[] words)
    {
        using IChatClient client = TextModel.Load("chat.ndnet").AsChatClient();
        ChatMessage[] chat = [.. words.Chunk(2).Select(pair => new ChatMessage(new ChatRole(pair[0]), pair[1]))];
        for (int start = 0; start < 2; start++)
        {
            ChatResponse response = await client.GetResponseAsync(chat[start..], new() { MaxOutputTokens = 8 });
            await File.WriteAllTextAsync($"answer{start}.txt", $"{response.Usage?.InputTokenCount} {response.Text}");
        }
    }
}
