using System.Globalization;
using System.Text.Json;
using System.Text.Json.Nodes;

namespace NDNet.Layers;

/// <summary>What the cells of a table mean. A plain cell is null if it is missing, and else trimmed text, a bool or a number.</summary>
internal static class CellValues
{
    /// <summary>What pandas, R, spreadsheets and databases write for a missing value.</summary>
    private static readonly HashSet<string> MissingMarks =
        new(["NA", "N/A", "#N/A", "<NA>", "NaN", "null", "None", @"\N"], StringComparer.OrdinalIgnoreCase);

    /// <summary>The plain form of a cell. One that has none, such as a date, stays as it is.</summary>
    public static object? Plain(object? cell) => cell switch
    {
        null or DBNull or double.NaN or float.NaN => null,
        string text => text.Trim() is { Length: > 0 } trimmed ? trimmed : null,
        char or Enum or Guid => Plain(cell.ToString()),
        JsonNode node => Plain(JsonElement.Parse(node.ToJsonString())),
        JsonElement { ValueKind: JsonValueKind.Null } => null,
        JsonElement { ValueKind: JsonValueKind.String } json => Plain(json.GetString()),
        JsonElement { ValueKind: JsonValueKind.True or JsonValueKind.False } json => json.GetBoolean(),
        JsonElement { ValueKind: JsonValueKind.Number } json => json.TryGetInt64(out long whole) ? whole : (object)json.GetDouble(),
        _ => cell,
    };

    public static bool IsNumber(object cell) =>
        cell is double or long or float or int or decimal or short or byte or sbyte or ushort or uint or ulong;

    public static bool MarksMissing(object cell) => cell is string text && MissingMarks.Contains(text);

    /// <summary>A plain cell as the name of a category. Equal numbers have one name, whatever their type.</summary>
    public static string Name(object cell) => cell switch
    {
        decimal number => number.ToString("0.############################", CultureInfo.InvariantCulture),
        double number when double.IsInteger(number) && Math.Abs(number) < 1e18 => Name((long)number),
        _ => Convert.ToString(cell, CultureInfo.InvariantCulture)!,
    };

    /// <summary>Null if a plain cell is no number. False and true are 0 and 1.</summary>
    public static double? Number(object cell, NumberFormatInfo? format) => cell switch
    {
        double number => number,
        string text when double.TryParse(Ungrouped(text, format), NumberStyles.Float, format ?? Invariant, out double number) => number,
        string text => bool.TryParse(text, out bool flag) ? Number(flag, null) : null,

        // A cast from decimal can be one bit off the nearest double.
        decimal => Number(Name(cell), null),
        _ => Convert.ToDouble(cell, Invariant),
    };

    /// <summary>As <see cref="Number"/>, with digits enough to tell long ids apart.</summary>
    public static decimal? Exact(object cell, NumberFormatInfo? format) => cell switch
    {
        string text when decimal.TryParse(Ungrouped(text, format), NumberStyles.Float, format ?? Invariant, out decimal number) => number,
        string text => bool.TryParse(text, out bool flag) ? Convert.ToDecimal(flag) : null,
        _ => Exact(Name(cell), null),
    };

    /// <summary>Whether text is a number in some other notation, as "1,5", "$20" and "15%" are.</summary>
    public static bool LooksLikeNumber(string text) =>
        text.Any(char.IsAsciiDigit) && text.TrimStart('-', '−', '+', '(').All(letter => char.IsAsciiDigit(letter) || IsNotation(letter));

    private static NumberFormatInfo Invariant => NumberFormatInfo.InvariantInfo;

    private static bool IsNotation(char letter) => ".,'’%)".Contains(letter, StringComparison.Ordinal) || char.IsWhiteSpace(letter)
        || char.GetUnicodeCategory(letter) == UnicodeCategory.CurrencySymbol;

    /// <summary>Takes out group separators that stand where they belong. .NET takes them anywhere, and so reads "1,5" as 15.</summary>
    private static string Ungrouped(string text, NumberFormatInfo? format)
    {
        string separator = (format ?? Invariant).NumberGroupSeparator;
        text = text.Replace('−', '-');
        if (separator is [var space] && char.IsWhiteSpace(space))
        {
            text = text.Replace(' ', space).Replace('\u00A0', space).Replace('\u202F', space);
        }

        if (separator.Length == 0 || !text.Contains(separator, StringComparison.Ordinal))
        {
            return text;
        }

        string[] parts = text.Split((format ?? Invariant).NumberDecimalSeparator, 2);
        string[] groups = parts[0].TrimStart('-', '+').Split(separator);
        bool isGrouped = groups is [{ Length: >= 1 and <= 3 } first, .. var middle, { Length: 3 }] && first[0] != '0'
            && Array.TrueForAll(middle, group => group.Length is 2 or 3) && groups[^1].All(char.IsAsciiDigit)
            && !(parts is [_, var fraction] && fraction.Contains(separator, StringComparison.Ordinal));

        // Unless the caller says which it is, "1,234" may have a decimal comma.
        bool isAmbiguous = format is null && parts.Length == 1 && groups.Length == 2;
        return isGrouped && !isAmbiguous ? text.Replace(separator, "", StringComparison.Ordinal) : text;
    }
}
