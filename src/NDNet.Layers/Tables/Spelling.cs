using System.Text;

namespace NDNet.Layers;

/// <summary>Tells when two names of columns or of categories are one, spelled in different ways.</summary>
internal static class Spelling
{
    /// <summary>With invariant globalization, .NET leaves text as it is when asked to normalize it.</summary>
    private static readonly bool Normalizes = "e\u0301".Normalize().Length == 1;

    /// <summary>What is left of a name without its letter case, stray spaces, Unicode form and byte order mark.</summary>
    public static string Key(string name)
    {
        string text = name.TrimStart('\uFEFF').Normalize(NormalizationForm.FormKC).ToUpperInvariant();
        return string.Join(' ', text.Split((char[]?)null, StringSplitOptions.RemoveEmptyEntries));
    }

    /// <summary>Whether the name has accents apart from their letters, which <see cref="Key"/> cannot join in this process.</summary>
    public static bool CannotCompose(string name) => !Normalizes && name.AsSpan().ContainsAnyInRange('\u0300', '\u036F');
}
