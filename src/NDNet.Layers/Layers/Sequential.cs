using System.Globalization;

namespace NDNet.Layers;

/// <summary>
/// Runs layers one after another, each on the outputs of the one before. If any of them takes lengths, so does this, after its
/// inputs, and passes them to each that does.
/// </summary>
public sealed class Sequential : Layer
{
    /// <summary>Names the layers "0", "1" and so on.</summary>
    public Sequential(params IEnumerable<Layer> layers)
        : this(Numbered(layers))
    {
    }

    /// <summary>Names each layer: <c>new Sequential(("backbone", a), ("head", b))</c>.</summary>
    [System.Runtime.CompilerServices.OverloadResolutionPriority(-1)]
    public Sequential(params IEnumerable<(string Name, Layer Layer)> layers)
    {
        ArgumentNullException.ThrowIfNull(layers);
        foreach (var (name, layer) in layers)
        {
            AddLayer(name, layer);
        }
    }

    /// <summary>The number of layers.</summary>
    public int Count => Members.Children.Count;

    internal override bool IsBuiltIn => true;

    /// <summary>The layer at a position.</summary>
    public Layer this[int index] => (uint)index < (uint)Count
        ? Members.Children[index].Layer
        : throw Errors.Index($"Sequential has {Count} layers, so there is none at {index}.");

    internal override IReadOnlyList<string> InputNames(string method)
    {
        IReadOnlyList<string> first = Count > 0 ? this[0].InputNames(method) : base.InputNames(method);
        bool takesLengths = first.Contains(Lengths.Name) || Members.Children.Skip(1).Any(child => Lengths.AreTakenBy(child.Layer));
        return takesLengths ? [.. first.Where(name => name != Lengths.Name).DefaultIfEmpty("x"), Lengths.Name] : first;
    }

    internal override NDarray[] Invoke(Arguments arguments)
    {
        Require(arguments.Method == Arguments.Forward, $"{Kind} has no method '{arguments.Method}'.");
        arguments.RequireNoFlags(Kind);
        var (first, lengths) = arguments.Arrays.Length > 1 && Lengths.AreTakenBy(this) ? Lengths.Split(arguments) : (arguments, null);

        // A lone input may go by any name.
        NDarray[] values = first.Arrays.Length == 1 || Count == 0 ? first.Arrays : first.InOrder(InputNames(Arguments.Forward), Kind);
        foreach (var (_, layer) in Members.Children)
        {
            values = Lengths.Call(layer, values, lengths);
            lengths = lengths is not null && layer is RecurrentLast { Every: { } every } ? ND.FloorDivide(lengths, every) : lengths;
        }

        return values;
    }

    /// <summary>At its last step a backward direction has seen one input, so taking its output there is a silent mistake.</summary>
    internal override void Check(Members members, int firstNewChild)
    {
        for (int at = firstNewChild; at < members.Children.Count; at++)
        {
            if (members.Children[at].Layer is RecurrentLast { Every: null } last
                && members.Children[..at].LastOrDefault(child => child.Layer is not Dropout).Layer is RecurrentLayer before)
            {
                bool both = before.Bidirectional;
                string kind = both ? "bidirectional" : "not bidirectional";
                Require(
                    last.Bidirectional == both,
                    $"Sequential: the {before.Kind} is {kind}, so it needs RecurrentLast(bidirectional={both}).");
            }
        }
    }

    private static IEnumerable<(string, Layer)> Numbered(IEnumerable<Layer> layers) =>
        (layers ?? throw new ArgumentNullException(nameof(layers))).Select(
            (layer, index) => (index.ToString(CultureInfo.InvariantCulture), layer));
}
