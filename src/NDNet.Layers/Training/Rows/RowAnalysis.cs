using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>How a value depends on the examples of a batch, and so whether it can be put together from the batch's parts.</summary>
internal enum BatchForm
{
    /// <summary>It does not depend on them.</summary>
    Constant,

    /// <summary>Each element depends on one example.</summary>
    PerRow,

    Sum,

    Mean,

    /// <summary>In some other way, as the root of a mean does.</summary>
    Other,
}

/// <summary>What <see cref="RowAnalysis"/> knows of a value.</summary>
internal sealed record RowFacts(BatchForm Form)
{
    /// <summary>Set if it has elements for each example.</summary>
    public RowAxis? Rows { get; init; }

    /// <summary>For a mean, or each of a sum of means: the value that it was divided by, or null if that goes by the rows.</summary>
    public int?[] Counts { get; init; } = [null];

    /// <summary>Whether a gradient may pass through it to the model.</summary>
    public bool Learns { get; init; }

    /// <summary>Why it cannot be weighted, as a clause that starts with "it".</summary>
    public string? Obstacle { get; init; }
}

/// <summary>
/// Follows the examples of a batch through the trace of a loss and its metrics, to find the sums and means that go across them.
/// That is all that sample weights and gradient accumulation need to know, so they serve a user's loss as they do a built-in one.
/// </summary>
internal sealed class RowAnalysis
{
    private static readonly RowFacts Constant = new(BatchForm.Constant);

    private readonly Dictionary<int, RowFacts> _facts = [];
    private readonly Dictionary<Node, RowCountUse> _uses = [];
    private readonly HashSet<int> _fromModel;
    private readonly RowCountUses _rowCount;
    private readonly int _rows;

    /// <param name="trace">The current trace.</param>
    /// <param name="firstNode">Where the model's nodes end, and the measures' begin.</param>
    /// <param name="batch">Stand-ins for all that the examples bring.</param>
    /// <param name="rows">How many examples there are.</param>
    /// <param name="traceDoubled">See <see cref="RowCountUses"/>.</param>
    public RowAnalysis(Trace trace, int firstNode, Batch batch, int rows, Func<Trace?> traceDoubled)
    {
        Trace = trace;
        Nodes = [.. trace.Nodes.Skip(firstNode)];
        _rows = rows;
        _rowCount = new(trace, Nodes, rows, traceDoubled);
        _fromModel = [.. batch.Values[..^batch.Targets].Select(trace.IdOf)];
        foreach (Node node in trace.Nodes.Take(firstNode).Where(node => node.Inputs.Any(_fromModel.Contains)))
        {
            _fromModel.UnionWith(node.Outputs);
        }

        foreach (Value target in batch.Values[^batch.Targets..])
        {
            _facts[trace.IdOf(target)] = Given(target.Spec) with { Learns = false };
        }

        Array.ForEach(Nodes, Follow);
    }

    public Trace Trace { get; }

    /// <summary>Those of the measures.</summary>
    public Node[] Nodes { get; }

    public RowFacts this[int id] => _facts.GetValueOrDefault(id) ?? (_fromModel.Contains(id) ? Given(Trace.Specs[id]) : Constant);

    public RowFacts this[Value value] => this[Trace.IdOf(value)];

    public Value StandIn(int id) => new(Trace.Specs[id], new(Trace, id));

    /// <summary>Whether it is a sum or a mean that goes across the examples.</summary>
    public bool AddsRows(Node node) => (node.Op == ReductionOps.Sum || node.Op == ReductionOps.Mean) && ReducesRows(node);

    public RowCountUse RowCountUseOf(Node node) => _uses.GetValueOrDefault(node);

    private static BatchForm LinearForm(Op op, RowFacts[] x)
    {
        if (op.IsView || op == ConversionOps.AsType || op == ConversionOps.Copy || op == ArithmeticOps.Negative
            || op == ReductionOps.Sum || op == ReductionOps.Mean)
        {
            return x[0].Form;
        }

        if (op == SlicingOps.Concat)
        {
            return Array.TrueForAll(x, part => part.Form == x[0].Form) ? x[0].Form : BatchForm.Other;
        }

        bool adds = op == ArithmeticOps.Add || op == ArithmeticOps.Subtract, multiplies = op == ArithmeticOps.Multiply;
        return x is not [var a, var b] ? BatchForm.Other : (a.Form, b.Form) switch
        {
            (BatchForm.Mean, BatchForm.Mean or BatchForm.Constant) or (BatchForm.Constant, BatchForm.Mean) when adds => BatchForm.Mean,
            (BatchForm.Sum, BatchForm.Sum) when adds => BatchForm.Sum,
            (_, BatchForm.Constant) when multiplies || op == ArithmeticOps.Divide => a.Form,
            (BatchForm.Constant, _) when multiplies => b.Form,
            _ => BatchForm.Other,
        };
    }

    private static RowFacts WithRowCount(RowFacts x, RowCountUse use) => (x, use) switch
    {
        ({ Form: BatchForm.Sum }, RowCountUse.Divides) => x with { Form = BatchForm.Mean },
        ({ Form: BatchForm.Mean, Counts: [null] }, RowCountUse.Multiplies) => x with { Form = BatchForm.Sum },
        (_, RowCountUse.Other) => x with { Form = BatchForm.Other, Obstacle = "it uses the number of rows, and not as a plain factor" },
        _ => x with { Form = BatchForm.Other },
    };

    /// <summary>An array that the batch or the model brings has the examples first.</summary>
    private RowFacts Given(Spec spec) => spec.Rank > 0 && spec.Shape[0] == _rows
        ? new(BatchForm.PerRow) { Rows = RowAxis.First, Learns = spec.DType.IsFloat() }
        : new(BatchForm.Mean)
        {
            Learns = spec.DType.IsFloat(),
            Obstacle = $"it takes an array of shape {spec.Shape} from the model, which does not have a row for each example",
        };

    private bool ReducesRows(Node node) => this[node.Inputs[0]].Rows is { } rows
        && (rows.Axis < 0 || new ReductionAxes(Trace.Specs[node.Inputs[0]].Shape, node.Attributes).Axes.Contains(rows.Axis));

    private void Follow(Node node)
    {
        RowFacts[] inputs = Array.ConvertAll(node.Inputs, id => this[id]);
        bool meetsSum = Array.Exists(inputs, input => input is { Form: BatchForm.Sum or BatchForm.Other, Rows: null });
        RowCountUse use = inputs.Select((input, place) => input.Form == BatchForm.Constant ? _rowCount.Of(node, place, meetsSum) : default)
            .FirstOrDefault(found => found != RowCountUse.None);
        if (use != RowCountUse.None)
        {
            _uses[node] = use;
            _facts[node.Outputs[0]] = WithRowCount(Array.Find(inputs, input => input.Form != BatchForm.Constant) ?? Constant, use);
            return;
        }

        if (Array.TrueForAll(inputs, input => input.Form == BatchForm.Constant))
        {
            return;
        }

        bool learns = node.Op.IsDifferentiable && Array.Exists(inputs, input => input.Learns);
        string? obstacle = inputs.Select(input => input.Obstacle).FirstOrDefault(reason => reason is not null);
        foreach (int id in node.Outputs)
        {
            RowFacts facts = Array.Exists(inputs, input => input.Rows is not null) ? OfRows(node, inputs, id) : OfTotals(node, inputs);
            _facts[id] = facts with { Learns = learns && Trace.Specs[id].DType.IsFloat(), Obstacle = obstacle ?? facts.Obstacle };
        }
    }

    /// <summary>An output of a node that reads examples.</summary>
    private RowFacts OfRows(Node node, RowFacts[] inputs, int output)
    {
        bool areSeparate = Array.TrueForAll(inputs, input => input.Form is BatchForm.Constant or BatchForm.PerRow);
        if (AddsRows(node))
        {
            return new(!areSeparate ? BatchForm.Other : node.Op == ReductionOps.Sum ? BatchForm.Sum : BatchForm.Mean);
        }

        // Repeating an example does not change these.
        if ((node.Op == ReductionOps.All || node.Op == ReductionOps.Any) && ReducesRows(node))
        {
            return new(BatchForm.Other);
        }

        Shape[] shapes = Array.ConvertAll(node.Inputs, id => Trace.Specs[id].Shape);
        return new RowFlow(node, shapes, Array.ConvertAll(inputs, input => input.Rows), Trace.Specs[output].Shape).Find(_rows) is { } rows
            ? new(areSeparate ? BatchForm.PerRow : BatchForm.Other) { Rows = rows }
            : new(BatchForm.Other) { Obstacle = $"it applies {node.Op.Title} across the rows" };
    }

    /// <summary>An output of a node that reads only what has been added up.</summary>
    private RowFacts OfTotals(Node node, RowFacts[] inputs)
    {
        if (node.Op == ArithmeticOps.Divide && inputs is [{ Form: BatchForm.Sum }, { Form: BatchForm.Sum, Learns: false }]
            && Trace.Specs[node.Inputs[1]].Rank == 0)
        {
            return new(BatchForm.Mean) { Counts = [node.Inputs[1]] };
        }

        BatchForm form = LinearForm(node.Op, inputs);
        return form == BatchForm.Mean
            ? new(form) { Counts = [.. inputs.Where(input => input.Form == form).SelectMany(input => input.Counts).Distinct()] }
            : new(form);
    }
}
