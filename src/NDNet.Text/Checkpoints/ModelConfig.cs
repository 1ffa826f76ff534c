using System.Text.Json;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>An object of a model's JSON settings. Each read checks the value, and an error names the file and the setting.</summary>
internal sealed class ModelConfig(JsonElement json, string file, string prefix = "")
{
    public IEnumerable<string> Keys => json.EnumerateObject().Select(setting => setting.Name);

    public string Json => json.GetRawText();

    public static ModelConfig Parse(string json) =>
        new(Component.Parse(json, "configuration", settings => settings.Whole()), "config.json");

    /// <summary>A file that is absent is like one that sets nothing.</summary>
    public static ModelConfig Read(string path) => new(TokenizerFiles.ReadSettings(path, settings => settings.Whole()), path);

    /// <summary>Whether the setting is there and not null.</summary>
    public bool Has(string name) => Find(name) is not null;

    /// <summary>A positive integer. Without a default, it must be there.</summary>
    public int Size(string name, int? absent = null) =>
        Find(name) is { } value ? Integer(value, 1, int.MaxValue) ?? throw Wrong(name, "a positive integer") : absent ?? throw Lacks(name);

    /// <summary>A number of heads, among which a width can be shared out.</summary>
    public int Divisor(string name, int absent, int total)
    {
        int size = Size(name, absent);
        return total % size == 0 ? size : throw Errors.File($"{file}: {prefix}{name} is {size}, which does not divide {total}.");
    }

    public double Positive(string name, double? absent = null) =>
        Number(name, "a positive number", number => number > 0) ?? absent ?? throw Lacks(name);

    public double NotNegative(string name, double absent) => Number(name, "a number from 0 up", number => number >= 0) ?? absent;

    public double Probability(string name, double absent) => Number(name, "from 0 to 1", number => number is >= 0 and <= 1) ?? absent;

    public double[] Positives(string name, int count)
    {
        JsonElement list = Find(name) ?? throw Lacks(name);
        double[] numbers = list.ValueKind == JsonValueKind.Array ? [.. list.EnumerateArray().Select(Real)] : [];
        return numbers.Length == count && Array.TrueForAll(numbers, number => number > 0)
            ? numbers
            : throw Wrong(name, FormattableString.Invariant($"a list of {count} positive numbers"));
    }

    public bool Flag(string name, bool absent) => Find(name)?.ValueKind switch
    {
        null => absent,
        JsonValueKind.True => true,
        JsonValueKind.False => false,
        _ => throw Wrong(name, "true or false"),
    };

    public string? Text(string name) => Find(name) is { } value ? Text(value, name) : null;

    public string[] Texts(string name) => [.. Items(name).Select(item => Text(item, name))];

    /// <summary>One token's id, or a list of them. Null means none, and so do the negative ids that some conversions left.</summary>
    public int[] Ids(string name, params int[] absent) => !json.TryGetProperty(name, out _) ? absent
        : [.. Items(name).Select(item => Integer(item, int.MinValue, int.MaxValue) ?? throw Wrong(name, "a token's id"))
            .Where(id => id >= 0)];

    /// <summary>Null for an empty one too.</summary>
    public ModelConfig? Section(string name) => Find(name) switch
    {
        null => null,
        { ValueKind: JsonValueKind.Object } section => section.EnumerateObject().Any() ? new(section, file, $"{prefix}{name}.") : null,
        _ => throw Wrong(name, "an object"),
    };

    /// <summary>Refuses a setting, unless the condition holds.</summary>
    public void Supports(string name, bool condition, string advice = "")
    {
        if (!condition)
        {
            throw Unsupported(name, advice);
        }
    }

    /// <summary>Refuses each of these switches that is on.</summary>
    public void SupportsNone(params string[] flags) => Array.ForEach(flags, flag => Supports(flag, !Flag(flag, false)));

    public InvalidDataException Unsupported(string name, string advice = "") =>
        Errors.File($"{file}: {prefix}{name} = {Shown(name)} is not supported.{(advice.Length > 0 ? " " : "")}{advice}");

    public InvalidDataException Wrong(string name, string rule) =>
        Errors.File($"{file}: {prefix}{name} must be {rule}, got {Shown(name)}.");

    public InvalidDataException Lacks(string name) => Errors.File($"{file}: {prefix}{name} is missing.");

    private static double Real(JsonElement value) =>
        value.ValueKind == JsonValueKind.Number && value.TryGetDouble(out double number) && double.IsFinite(number) ? number : double.NaN;

    private static int? Integer(JsonElement value, int least, int most) =>
        Real(value) is var number && double.IsInteger(number) && number >= least && number <= most ? (int)number : null;

    private JsonElement? Find(string name) =>
        json.TryGetProperty(name, out JsonElement value) && value.ValueKind != JsonValueKind.Null ? value : null;

    private JsonElement[] Items(string name) => Find(name) switch
    {
        null => [],
        { ValueKind: JsonValueKind.Array } list => [.. list.EnumerateArray()],
        { } only => [only],
    };

    private double? Number(string name, string rule, Predicate<double> passes) =>
        Find(name) is not { } value ? null : passes(Real(value)) ? Real(value) : throw Wrong(name, rule);

    private string Text(JsonElement value, string name)
    {
        try
        {
            return value.GetString() ?? throw Wrong(name, "text");
        }
        catch (InvalidOperationException)
        {
            // This is JsonElement's word for another kind of value, and for half of a surrogate pair.
            throw Wrong(name, "text");
        }
    }

    private string Shown(string name) => Find(name) is { } value
        ? Names.Quote(string.Join(' ', value.GetRawText().Trim('"').Split((char[]?)null, StringSplitOptions.RemoveEmptyEntries)))
        : "null";
}
