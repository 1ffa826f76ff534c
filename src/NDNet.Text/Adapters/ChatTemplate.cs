using System.Globalization;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;
using Microsoft.Extensions.AI;

namespace NDNet.Text;

/// <summary>How a chat becomes a prompt, and the token with which the model ends its turn.</summary>
/// <remarks>A model's own template is Jinja code. It is not run: its tokens tell the family, and a few phrases the variant.</remarks>
internal sealed partial record ChatTemplate(Func<IReadOnlyList<ChatMessage>, IEnumerable<FormattableString>> Render, string? EndOfTurn)
{
    private const string ChatMLEnd = "<|im_end|>", Llama3End = "<|eot_id|>";

    private static readonly string[] ChatMLTokens = ["<|im_start|>", ChatMLEnd];
    private static readonly string[] Llama3Tokens = ["<|start_header_id|>", "<|end_header_id|>", Llama3End];

    /// <summary>Llama 3.1 writes these only around calls of tools.</summary>
    private static readonly string[] Llama3ToolTokens = ["<|python_tag|>", "<|eom_id|>"];

    /// <summary>Null for any but ChatML and Llama 3's. For a model that came without a template, the tokenizer's tokens tell.</summary>
    public static ChatTemplate? Recognize(Tokenizer tokenizer, TextSettings settings)
    {
        // Jinja's strings may spell a line break either way.
        string? source = settings.ChatTemplate is { } jinja
            ? Escape().Replace(jinja, escape => escape.Value == @"\n" ? "\n" : escape.Value)
            : null;
        if (source is not null && OtherSystemMessage().IsMatch(DefaultSystemMessage().Replace(source, "")))
        {
            return null;
        }

        HashSet<string>? used = source is null ? null : [.. MarkupToken().Matches(source).Select(match => match.Value)];
        return Uses(ChatMLTokens, []) && !Has("<think>") ? ChatML(source ?? "", Has("bos_token") ? settings.StartToken : null)
            : Uses(Llama3Tokens, [.. Llama3ToolTokens, "<|begin_of_text|>"]) ? Llama3(source ?? "")
            : null;

        bool Has(string phrase) => source?.Contains(phrase, StringComparison.Ordinal) == true;

        bool Uses(string[] tokens, string[] optional) =>
            tokens.All(token => tokenizer.AddedIdOf(token) is not null) && used?.Except(optional).ToHashSet().SetEquals(tokens) != false;
    }

    /// <summary>Qwen's and SmolLM's have a system message of their own, for a chat that starts without one.</summary>
    private static ChatTemplate ChatML(string source, string? startToken)
    {
        Match system = DefaultSystemMessage().Match(source);
        bool trims = Trim().IsMatch(source);
        return new(Render, ChatMLEnd);

        IEnumerable<FormattableString> Render(IReadOnlyList<ChatMessage> messages)
        {
            yield return FormattableStringFactory.Create(Escaped(startToken ?? ""));
            if (system.Success && messages[0].Role != ChatRole.System)
            {
                string text = Escape().Replace(system.Groups["text"].Value, "$1");
                yield return $"<|im_start|>system\n{text}<|im_end|>\n";
            }

            foreach (ChatMessage message in messages)
            {
                yield return $"<|im_start|>{message.Role}\n{(trims ? message.Text.Trim() : message.Text)}<|im_end|>\n";
            }

            yield return $"<|im_start|>assistant\n";
        }
    }

    /// <summary>From 3.1 on there is always a system message, which starts with two dates. From 3.2 on the second is today's.</summary>
    private static ChatTemplate Llama3(string source)
    {
        Match cutoff = KnowledgeDate().Match(source);
        return new(Render, Llama3End);

        IEnumerable<FormattableString> Render(IReadOnlyList<ChatMessage> messages)
        {
            yield return $"<|begin_of_text|>";
            bool mergesSystem = cutoff.Success && messages[0].Role == ChatRole.System;
            if (cutoff.Success)
            {
                string today = source.Contains("strftime_now", StringComparison.Ordinal)
                    ? DateTime.Now.ToString("dd MMM yyyy", CultureInfo.InvariantCulture)
                    : FixedDate().Match(source).Groups["date"].Value;
                yield return Turn(ChatRole.System, $"{cutoff.Value}Today Date: {today}\n\n{(mergesSystem ? messages[0].Text.Trim() : "")}");
            }

            foreach (ChatMessage message in messages.Skip(mergesSystem ? 1 : 0))
            {
                yield return Turn(message.Role, message.Text.Trim());
            }

            yield return $"<|start_header_id|>assistant<|end_header_id|>\n\n";
        }

        static FormattableString Turn(ChatRole role, string text) => $"<|start_header_id|>{role}<|end_header_id|>\n\n{text}<|eot_id|>";
    }

    private static string Escaped(string literal) =>
        literal.Replace("{", "{{", StringComparison.Ordinal).Replace("}", "}}", StringComparison.Ordinal);

    [GeneratedRegex(@"<\|\w{1,64}\|>")]
    private static partial Regex MarkupToken();

    /// <summary>A whole turn in one string, with nothing joined into it or substituted.</summary>
    [GeneratedRegex(@"<\|im_start\|>system\n(?<text>[^\s'""{<](?:(?!['""]\s{0,64}[+~}]|\{[{%#]|<\|)[\s\S]){0,4096})<\|im_end\|>")]
    private static partial Regex DefaultSystemMessage();

    /// <summary>Words for the system's turn that would be left out: in a variable, or straight after the turn's header.</summary>
    [GeneratedRegex(
        @"set \w{0,32}(?:system|prompt)\w{0,32} ?= ?['""][^'""<]|(?:<\|im_start\|>system\n|system<\|end_header_id\|>\n\n)(?!Cutting Kn)\w",
        RegexOptions.IgnoreCase)]
    private static partial Regex OtherSystemMessage();

    [GeneratedRegex(@"\\([n'""\\])")]
    private static partial Regex Escape();

    [GeneratedRegex(@"content['""]?\]?\s?\|\s?trim")]
    private static partial Regex Trim();

    [GeneratedRegex(@"Cutting Knowledge Date: [\w ]{1,64}\n")]
    private static partial Regex KnowledgeDate();

    [GeneratedRegex(@"date_string = ['""](?<date>[\w ]{1,64})['""]")]
    private static partial Regex FixedDate();
}
