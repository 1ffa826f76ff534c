using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// The arrays of one call of a layer, by position or, if there are names, by name; and the entry point that it is for.
/// </summary>
internal readonly record struct Arguments(NDarray[] Arrays, string[]? Names = null, string Method = Arguments.Forward)
{
    public const string Forward = "forward";

    /// <summary>The bool arguments that are true, such as "is_causal". They choose ops, so they are no inputs of a trace.</summary>
    public string[]? Flags { get; init; }

    public static Arguments Of(IEnumerable<NDarray> arrays) =>
        new([.. (arrays ?? throw new ArgumentNullException(nameof(arrays))).Select(Promotion.Given)]);

    public IEnumerable<Spec> Specs => Arrays.Select(array => array.Value.Spec);

    public Arguments With(IEnumerable<Autograd.Value> values) => this with { Arrays = [.. values.Select(NDarray.Of)] };

    public void RequireNoFlags(string layer) => Require(Flags is null or [], $"{layer} takes only arrays, and no '{Flags?[0]}'.");

    /// <summary>The arrays in the order of a signature, of which they must be the first few.</summary>
    public NDarray[] InOrder(IReadOnlyList<string> signature, string layer)
    {
        RequireNoFlags(layer);
        if (Names is not { } names)
        {
            return Arrays;
        }

        string[] wanted = [.. signature.Take(names.Length)];
        Require(
            wanted.Order().SequenceEqual(names.Order()),
            $"{layer}: expected the inputs ({string.Join(", ", signature)}), got ({string.Join(", ", names)}).");
        NDarray[] arrays = Arrays;
        return Array.ConvertAll(wanted, name => arrays[Array.IndexOf(names, name)]);
    }
}
