using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Records the measures again as they would be if each example were repeated as often as its weight says. Only the sums and means
/// across examples change, and what follows from them. The nodes that they replace are pruned when the graph is compiled.
/// </summary>
internal sealed class RowWeighting
{
    private readonly RowAnalysis _analysis;
    private readonly NDarray _weights;
    private readonly Dictionary<int, Value> _weighted = [];

    public RowWeighting(RowAnalysis analysis, NDarray weights)
    {
        _analysis = analysis;
        _weights = weights;
        Array.ForEach(analysis.Nodes, Record);
    }

    /// <summary>The weighted form of a value of the measures.</summary>
    public Value Of(Value value) => _weighted.GetValueOrDefault(_analysis.Trace.IdOf(value), value);

    /// <summary>The weighted form of what a mean was divided by. A plain number counts rows, or elements of them.</summary>
    public NDarray OfCount(NDarray count, DType dtype) =>
        count.Value.Symbol is null ? count.AsType(dtype) * MeanWeight(dtype) : NDarray.Of(Of(count.Value));

    private NDarray MeanWeight(DType dtype) => _weights.AsType(dtype).Mean();

    private Value ValueOf(int id) => _weighted.GetValueOrDefault(id) ?? _analysis.StandIn(id);

    private void Record(Node node)
    {
        if (_analysis.AddsRows(node))
        {
            _weighted[node.Outputs[0]] = AddUp(node).Value;
        }
        else if (_analysis.RowCountUseOf(node) is (RowCountUse.Multiplies or RowCountUse.Divides) and var use)
        {
            NDarray plain = NDarray.Of(Engine.Apply(node.Op, node.Attributes, InputsOf(node))[0]);
            NDarray meanWeight = MeanWeight(plain.DType);
            _weighted[node.Outputs[0]] = (use == RowCountUse.Multiplies ? plain * meanWeight : plain / meanWeight).Value;
        }
        else if (node.Inputs.Any(_weighted.ContainsKey))
        {
            foreach (var (id, output) in node.Outputs.Zip(Engine.Apply(node.Op, node.Attributes, InputsOf(node))))
            {
                _weighted[id] = output;
            }
        }
    }

    /// <summary>A count is no longer whole once it is weighted, and the integers that it meets must follow it.</summary>
    private Value[] InputsOf(Node node)
    {
        Value[] inputs = Array.ConvertAll(node.Inputs, ValueOf);
        bool hasCount = node.Inputs.Zip(inputs).Any(input => _analysis.Trace.Specs[input.First].DType != input.Second.DType);
        return hasCount ? Array.ConvertAll(inputs, input => input.DType.IsInteger() ? (Value)input.AsType(DType.Float64) : input) : inputs;
    }

    private NDarray AddUp(Node node)
    {
        NDarray x = NDarray.Of(ValueOf(node.Inputs[0]));
        x = x.AsType(Promotion.Mean(x.DType));
        NDarray weights = _analysis[node.Inputs[0]].Rows!.Value.Spread(_weights.AsType(x.DType), x.Shape);

        // An example of no weight adds nothing, even if its loss is infinite.
        NDarray total = NDarray.Apply(node.Op, node.Attributes, (ND.Where(ND.Equal(weights, 0), 0, x) * weights).Value);
        return node.Op == ReductionOps.Mean ? total / MeanWeight(x.DType) : total;
    }
}
