using System.Globalization;
using System.Text;
using Microsoft.Extensions.AI;

namespace NDNet.Text;

/// <summary>A rendered chat, which knows the template's markup from what users wrote.</summary>
internal sealed class ChatPrompt
{
    private readonly bool[] _isUsers;

    /// <param name="parts">Their literal text is markup. What they interpolate is not, unless it is a role or another such part.</param>
    public ChatPrompt(IEnumerable<FormattableString> parts)
    {
        var holes = new Holes();
        Markup = string.Concat(parts.Select(part => part.ToString(holes))).Split(Holes.Mark);
        Require(Markup.Length == holes.Texts.Count + 1, $"A chat template must not write the noncharacter U+FFFF.");
        var text = new StringBuilder();
        var isUsers = new List<bool>();
        foreach (var (markup, written) in Markup.Zip(holes.Texts.Append("")))
        {
            text.Append(markup).Append(written);
            isUsers.AddRange(Enumerable.Repeat(false, markup.Length));
            isUsers.AddRange(Enumerable.Repeat(true, written.Length));
        }

        Text = text.ToString();
        _isUsers = [.. isUsers];
    }

    public string Text { get; }

    /// <summary>The stretches that the template wrote.</summary>
    public string[] Markup { get; }

    public bool IsMarkup(Range place) => !_isUsers.AsSpan(place).Contains(true);

    /// <summary>Keeps each interpolated value, and leaves a mark in its place.</summary>
    private sealed class Holes : IFormatProvider, ICustomFormatter
    {
        public const char Mark = '\uFFFF';

        public List<string> Texts { get; } = [];

        public object? GetFormat(Type? formatType) => formatType == typeof(ICustomFormatter) ? this : null;

        public string Format(string? format, object? arg, IFormatProvider? formatProvider)
        {
            switch (arg)
            {
                case ChatRole role:
                    return role.Value;
                case FormattableString part:
                    return part.ToString(this);
                default:
                    Texts.Add((arg as IFormattable)?.ToString(format, CultureInfo.InvariantCulture) ?? arg?.ToString() ?? "");
                    return Mark.ToString();
            }
        }
    }
}
