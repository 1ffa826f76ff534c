using System.Collections.Immutable;

namespace NDNet.Layers;

/// <summary>The lengths of its dynamic axes that an entry point takes.</summary>
/// <param name="Inputs">The entry point's signature.</param>
/// <param name="Ranges">By the axis's name. An axis that may have any length has none.</param>
/// <param name="Conditions">Formulas in the lengths of the inputs, which must all be true.</param>
internal sealed record LengthLimits(ArraySignature[] Inputs, ImmutableSortedDictionary<string, AxisRange> Ranges, Formula[] Conditions)
{
    public bool IsEmpty => Ranges.IsEmpty && Conditions.Length == 0;

    /// <summary>The ranges and the conditions, all as formulas.</summary>
    public IEnumerable<Formula> Requirements => Ranges.SelectMany(range => Ends(LengthOf(range.Key), range.Value)).Concat(Conditions);

    public static LengthLimits None(ArraySignature[] inputs) =>
        new(inputs, ImmutableSortedDictionary.Create<string, AxisRange>(StringComparer.Ordinal), []);

    public AxisRange RangeOf(string axis) => Ranges.GetValueOrDefault(axis);

    public LengthLimits With(string axis, AxisRange range) =>
        this with { Ranges = range == default ? Ranges.Remove(axis) : Ranges.SetItem(axis, range) };

    /// <summary>The first of the inputs' axes that has a name.</summary>
    public Formula.Dim LengthOf(string name) => Inputs
        .SelectMany((input, value) => input.Axes.Select((_, axis) => new Formula.Dim(value, axis))).First(dim => NameOf(dim) == name);

    /// <summary>Null unless it is a dynamic axis of an input.</summary>
    public string? NameOf(Formula.Dim dim) => Inputs.ElementAtOrDefault(dim.Value)?.Axes.ElementAtOrDefault(dim.Axis).Name;

    /// <summary>The value of a formula in the lengths of the inputs, or null if it has none.</summary>
    public object? Evaluate(Formula formula, IReadOnlyDictionary<string, int> sizes) =>
        formula.At((value, axis) => sizes[Inputs[value].Axes[axis].Name!]);

    public bool Admits(IReadOnlyDictionary<string, int> sizes) => Ranges.All(range => range.Value.Contains(sizes[range.Key]))
        && Array.TrueForAll(Conditions, condition => Evaluate(condition, sizes) is true);

    /// <exception cref="ArgumentException">The sizes are not admitted.</exception>
    public void Check(IReadOnlyDictionary<string, int> sizes)
    {
        foreach (var (name, range) in Ranges)
        {
            Require(
                range.Contains(sizes[name]),
                $"The model expects the axis '{name}' of '{Inputs[LengthOf(name).Value].Name}' to be {range}, got {sizes[name]:N0}.");
        }

        foreach (Formula condition in Conditions)
        {
            Require(Evaluate(condition, sizes) is true, $"The model expects lengths with {Spell(condition)}, got {sizes.Spell()}.");
        }
    }

    /// <summary>A phrase for each limit.</summary>
    public IEnumerable<string> Phrases() => Ranges.Select(range => $"{range.Key} {range.Value}").Concat(Conditions.Select(Spell));

    private static IEnumerable<Formula> Ends(Formula length, AxisRange range)
    {
        if (range.Least is { } least)
        {
            yield return Algebra.Not(Algebra.Less(length, Formula.Of((long)least)));
        }

        if (range.Greatest is { } greatest)
        {
            yield return Algebra.Not(Algebra.Less(Formula.Of((long)greatest), length));
        }
    }

    private string Spell(Formula condition) => new FormulaText(dim => NameOf(dim)!).Of(condition);
}

/// <summary>Sizes are a length for each dynamic axis, by its name.</summary>
internal static class SizesExtensions
{
    /// <summary>As "batch=4, time=16".</summary>
    public static string Spell(this IReadOnlyDictionary<string, int> sizes) =>
        string.Join(", ", sizes.Select(size => FormattableString.Invariant($"{size.Key}={size.Value}")));

    public static Dictionary<string, int> With(this IReadOnlyDictionary<string, int> sizes, string name, int length) =>
        new(sizes) { [name] = length };
}
