using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>What a node does with the number of rows.</summary>
internal enum RowCountUse
{
    None,
    Multiplies,
    Divides,

    /// <summary>Something else, as dividing by <c>len(x) - 1</c> does.</summary>
    Other,
}

/// <summary>
/// Finds where measures use the number of rows. A trace shows only a constant, and in a batch of two <c>losses.sum() / 2</c> looks like
/// <c>losses.sum() / len(x)</c>. So it compares each constant with that in a trace at twice the rows.
/// </summary>
/// <param name="trace">The current trace.</param>
/// <param name="nodes">Those of the measures.</param>
/// <param name="rows">How many examples there are.</param>
/// <param name="traceDoubled">Traces the measures on twice as many; null if they do not take so many.</param>
internal sealed class RowCountUses(Trace trace, Node[] nodes, int rows, Func<Trace?> traceDoubled)
{
    /// <summary>A constant may have been rounded to float32.</summary>
    private const double Tolerance = 1e-6;

    private readonly Arithmetic _own = new(trace, nodes);
    private readonly Lazy<Arithmetic?> _doubled = new(() => traceDoubled() is { } other ? new(other, other.Nodes) : null);

    /// <param name="node">One of the measures'.</param>
    /// <param name="place">An input of it that does not depend on the examples.</param>
    /// <param name="meetsSum">Whether another is a sum across the rows.</param>
    public RowCountUse Of(Node node, int place, bool meetsSum)
    {
        int id = node.Inputs[place];
        if (!Arithmetic.Combines(node) || !_own.IsNumber(id) || !(meetsSum || trace.Specs[node.Outputs[0]].DType.IsFloat()))
        {
            return RowCountUse.None;
        }

        double? factor = _own.FactorOf(node, place);
        if (_doubled.Value is not { } doubled || _own.CounterpartIn(doubled, node) is not { } twin)
        {
            return meetsSum && IsMultipleOfRows(1 / factor) ? RowCountUse.Divides : RowCountUse.None;
        }

        // In a batch of one, an array with a row for each example looks like a number.
        if (!doubled.IsNumber(twin.Inputs[place]))
        {
            return RowCountUse.None;
        }

        double? growth = doubled.FactorOf(twin, place) / factor;
        return IsNear(growth, 2) ? RowCountUse.Multiplies
            : IsNear(growth, 0.5) ? RowCountUse.Divides
            : _own.Ingredients(id, []).SequenceEqual(doubled.Ingredients(twin.Inputs[place], [])) ? RowCountUse.None
            : RowCountUse.Other;
    }

    private static bool IsNear(double? actual, double expected) => actual is { } value && Math.Abs(value - expected) < Tolerance * expected;

    private bool IsMultipleOfRows(double? number) => number is { } value && IsNear(value / rows, Math.Round(value / rows));

    /// <summary>The nodes of one trace of the measures, and the constants that they read.</summary>
    private sealed class Arithmetic(Trace trace, IReadOnlyList<Node> nodes)
    {
        private readonly List<Node> _combining = [.. nodes.Where(Combines)];
        private readonly Dictionary<int, Node> _producers = nodes.SelectMany(node => node.Outputs, (node, id) => (id, node)).ToDictionary();

        /// <summary>Only these nodes are lined up, since views come and go with the shapes.</summary>
        public static bool Combines(Node node) => node is { Op.IsPointwise: true, Inputs.Length: > 1 };

        public bool IsNumber(int id) => trace.Specs[id].Shape.Size == 1;

        public Node? CounterpartIn(Arithmetic other, Node node) =>
            _combining.Select(own => own.Op).SequenceEqual(other._combining.Select(their => their.Op))
                ? other._combining[_combining.IndexOf(node)]
                : null;

        /// <summary>The magnitude by which a product or a quotient scales its other input, if that is known.</summary>
        public double? FactorOf(Node node, int place) => NumberOf(node.Inputs[place]) is not { } number ? null
            : node.Op == ArithmeticOps.Multiply ? Math.Abs(number)
            : node.Op == ArithmeticOps.Divide && place == 1 ? 1 / Math.Abs(number)
            : null;

        /// <summary>The sizes and the numbers from which a constant is computed.</summary>
        public List<double?> Ingredients(int id, HashSet<int> seen) =>
            NumberOf(id) is { } number ? [number]
            : _producers.TryGetValue(id, out Node? producer) && seen.Add(id)
                ? [trace.Specs[id].Shape.Size, .. producer.Inputs.SelectMany(input => Ingredients(input, seen))]
                : [trace.Specs[id].Shape.Size];

        private double? NumberOf(int id) => !_producers.TryGetValue(id, out Node? producer) ? trace.NumberOf(id)?.Real
            : producer.Op == ConversionOps.AsType || producer.Op == ConversionOps.Copy ? NumberOf(producer.Inputs[0])
            : null;
    }
}
