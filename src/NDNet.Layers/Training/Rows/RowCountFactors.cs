using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Finds where measures multiply or divide by the number of rows. A trace shows only a number, and in a batch of two
/// <c>losses.sum() / 2</c> looks like <c>losses.sum() / len(x)</c>. So when in doubt, it asks for a trace at twice the rows.
/// </summary>
/// <param name="trace">The current trace.</param>
/// <param name="nodes">Those of the measures.</param>
/// <param name="rows">How many examples there are.</param>
/// <param name="traceDoubled">Traces the measures on twice as many; null if they do not take so many.</param>
internal sealed class RowCountFactors(Trace trace, Node[] nodes, int rows, Func<Trace?> traceDoubled)
{
    /// <summary>A factor may have been rounded to float32.</summary>
    private const double Tolerance = 1e-6;

    private readonly Dictionary<int, double> _factors = FactorsOf(trace, nodes).ToDictionary();
    private Dictionary<int, double>? _doubled;

    /// <summary>1 if the node multiplies by the number of rows, −1 if it divides by it, and otherwise 0.</summary>
    /// <param name="node">One of the measures'.</param>
    /// <param name="scalesSum">Whether it reads a sum across the rows, so that any factor is in doubt.</param>
    public int PowerOf(Node node, bool scalesSum)
    {
        if (node.Outputs is not [var id] || !_factors.TryGetValue(id, out double factor))
        {
            return 0;
        }

        int apparent = IsMultipleOfRows(1 / factor) ? -1 : IsMultipleOfRows(factor) ? 1 : 0;
        if (apparent == 0 && !scalesSum)
        {
            return 0;
        }

        _doubled ??= DoubledFactors();
        if (!_doubled.TryGetValue(id, out double doubled))
        {
            return scalesSum && apparent < 0 ? -1 : 0;
        }

        return IsNear(doubled / factor, 2) ? 1 : IsNear(factor / doubled, 2) ? -1 : 0;
    }

    /// <summary>For each product with a literal and each quotient by one: its output, and what it multiplies by.</summary>
    private static IEnumerable<(int Id, double Factor)> FactorsOf(Trace trace, IEnumerable<Node> nodes)
    {
        foreach (Node node in nodes)
        {
            double? factor = node.Op == ArithmeticOps.Divide ? 1 / trace.NumberOf(node.Inputs[1])?.Real
                : node.Op == ArithmeticOps.Multiply ? (trace.NumberOf(node.Inputs[0]) ?? trace.NumberOf(node.Inputs[1]))?.Real
                : null;
            if (factor is { } number && trace.Specs[node.Outputs[0]].DType.IsFloat())
            {
                yield return (node.Outputs[0], Math.Abs(number));
            }
        }
    }

    private static bool IsNear(double actual, double expected) => Math.Abs(actual - expected) < Tolerance * expected;

    private bool IsMultipleOfRows(double number) => IsNear(number / rows, Math.Round(number / rows));

    /// <summary>Empty if the two traces do not line up.</summary>
    private Dictionary<int, double> DoubledFactors()
    {
        double[] doubled = traceDoubled() is { } other ? [.. FactorsOf(other, other.Nodes).Select(entry => entry.Factor)] : [];
        return doubled.Length == _factors.Count ? _factors.Keys.Order().Zip(doubled).ToDictionary() : [];
    }
}
