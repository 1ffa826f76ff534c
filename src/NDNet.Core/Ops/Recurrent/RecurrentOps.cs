using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class RecurrentOps
{
    public static readonly Op Rnn = new RecurrentOp("rnn", CellKind.Rnn);
    public static readonly Op Lstm = new RecurrentOp("lstm", CellKind.Lstm);
    public static readonly Op Gru = new RecurrentOp("gru", CellKind.Gru);
}

/// <summary>
/// One direction of one recurrent layer over a whole sequence, with the inputs of <see cref="Recurrence"/>. Results: the
/// outputs, of shape (batch, time, hidden), and the final h and, for an LSTM, c. Then come the gates and each state's history.
/// </summary>
internal sealed class RecurrentOp(string name, CellKind kind) : Op(name, new Arity(3, 9))
{
    private readonly Op _backward = new RecurrentBackwardOp(name + "_backward", kind);

    public override string Title => Name.ToUpperInvariant();

    public override int Results => kind == CellKind.Lstm ? 3 : 2;

    public override bool IsSerial(Spec[] y) =>
        y[0].Shape is [1, var steps, var hidden] && (double)steps * hidden * (hidden + 64) >= 1 << 16;

    /// <summary>The results, and then what the backward pass needs.</summary>
    public static Spec[] Outputs(Recurrence r, DType dtype) =>
    [
        new(dtype, [r.Batch, r.Steps, r.Hidden]), .. Enumerable.Repeat(new Spec(dtype, [r.Batch, r.Hidden]), r.States),
        new(dtype, [r.Steps, r.Batch, r.Width]),
        .. Enumerable.Repeat(new Spec(dtype, Shape.From([r.Steps + 1L, r.Batch, r.Hidden])), r.States),
    ];

    public override void Gradient(Backward b)
    {
        var r = new Recurrence(kind, b.Inputs, b.Attributes);
        Spec[] outputs = Outputs(r, b.Inputs[0].DType);

        // The histories hold the initial state, so that may have changed since, as a stateful layer's has; nor are biases read.
        Term[] inputs = [.. b.Inputs.Select((spec, i) => i < 3 || i == r.Peepholes || i == r.Lengths ? b.Input(i) : Zeros(spec))];
        Term[] gradients = inputs[0].ApplyAll(
            _backward,
            b.Attributes.With("input_gradient", b.Needs(0)),
            [.. inputs[1..], .. outputs.Select((spec, i) => i >= Results ? b.Output(i) : b.GradOf(i) ?? Zeros(spec))]);
        b.GiveAll(gradients);

        Term Zeros(Spec spec) => b.X.Constant(0).BroadcastTo(spec.Shape);
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var r = new Recurrence(kind, x, a);
        return Outputs(r, Common(x.AsSpan(0, r.Lengths ?? x.Length), Domain.Float));
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var r = new Recurrence(kind, Array.ConvertAll(x, operand => operand.Spec), a);
        var limits = r.Limits(e, x);
        Operand gates = Project<T>(e, r, x, e.Temp(y[Results]));
        Operand[] histories = Array.ConvertAll(y[(Results + 1)..], spec => e.Temp(spec));
        foreach (var (i, history) in histories.Index())
        {
            e.Copy(r.Initial(history), r.State is { } state ? x[state + i] : e.Constant(history.DType, 0));
        }

        var products = r.Products<T>(e, x[2], backward: false);
        Stage<T>[] stages = r.Stages(Array.ConvertAll(products, product => product.Stage), backward: false);
        r.Run(e, sequence => new TimeLoop<T>(sequence, stages, backward: false),
        [
            (LoopOperand.Gates, gates), (LoopOperand.H, histories[0]), (LoopOperand.C, r.States > 1 ? histories[1] : null),
            (LoopOperand.Peepholes, r.Peepholes is { } at ? e.Arrange(x[at]) : null), (LoopOperand.Lengths, limits?.Lengths),
            .. products.Select(product => (product.Stage.Weight, (Operand?)product.Weight)),
        ]);

        // Results are copies wherever they could be written to, since the gradient reads the histories.
        Operand outputs = Recurrence.Masked(e, r.Before(histories[0], before: false), limits?.Mask).Permute(1, 0, 2);
        return
        [
            outputs.Slot == histories[0].Slot && outputs.Layout.IsContiguous ? e.Clone(outputs) : outputs,
            .. histories.Select(history => e.Clone(r.Initial(history, initial: false))), gates, .. histories,
        ];
    }

    /// <summary>One product for all the steps' inputs, with every bias that can be added in advance.</summary>
    private static Operand Project<T>(Emitter e, Recurrence r, Operand[] x, Operand gates)
        where T : unmanaged, System.Numerics.IFloatingPointIeee754<T>
    {
        bool apart = r.Kind == CellKind.Gru && r.ResetAfter;
        Operand[] bias = r.Bias is { } at
            ? [e.Once("joined biases", new(("apart", apart)), [x[at], x[at + 1]], () => Joined(x[at], x[at + 1]))]
            : [];
        if (apart)
        {
            e.Copy(r.Blocks(gates, 3), r.Bias is { } first ? r.Blocks(x[first + 1], 2) : e.Constant(gates.DType, 0));
        }

        Operand rows = r.Flat(e.Arrange(x[0].Permute(1, 0, 2))), weight = x[1].Permute(1, 0);
        Product product = Products.Of(rows, weight) with { CRows = new(gates.Stride(1)), Beta = bias.Length };
        Products.Emit<T>(e, product, [gates, rows, weight, .. bias]);
        return gates;

        Operand Joined(Operand ofInput, Operand ofState)
        {
            Operand sum = e.Arrange(e.Apply(ArithmeticOps.Add, ofInput, ofState));
            if (apart)
            {
                e.Copy(r.Blocks(sum, 2), r.Blocks(ofInput, 2));
            }

            return sum;
        }
    }
}

/// <summary>
/// Inputs: those of the forward op, its results' gradients, and its other outputs. Outputs: the gradient of each float input;
/// x's is left out, as zeros, unless the attribute input_gradient is true.
/// </summary>
internal sealed class RecurrentBackwardOp(string name, CellKind kind) : Op(name, new Arity(7, 15), stored: false)
{
    private int Extra => kind == CellKind.Lstm ? 6 : 4;

    public override int Results => 3;

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var r = new Recurrence(kind, x[..^Extra], a);
        Spec[] floats = x[..(r.Lengths ?? x.Length - Extra)];
        Spec[] outputs = RecurrentOp.Outputs(r, Common(floats, Domain.Float));
        Require(x.AsSpan(^Extra).SequenceEqual(outputs), $"the gradients do not match the outputs.");
        return floats;
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var r = new Recurrence(kind, Array.ConvertAll(x[..^Extra], operand => operand.Spec), a);
        if (r.Batch == 0)
        {
            return Array.ConvertAll(y, spec => e.Fill(e.Temp(spec), 0));
        }

        var limits = r.Limits(e, x);
        Operand[] given = x[^Extra..], saved = Array.ConvertAll(given[(r.States + 1)..], operand => e.Arrange(operand));
        var (deltas, states) = Walk<T>(e, r, x, given, saved, limits?.Lengths);

        // The weights' gradients are products over all steps at once.
        Operand d = r.Flat(deltas), projected = r.Blocks(d, 0, r.Gates), before = r.Flat(r.Before(saved[1]));
        Operand input = r.Flat(Recurrence.Masked(e, x[0].Permute(1, 0, 2), limits?.Mask));
        List<Operand> gradients =
        [
            a.Flag("input_gradient")
                ? e.Apply(MatMulOps.MatMul, projected, x[1]).View([r.Steps, r.Batch, x[0].Shape[2]]).Permute(1, 0, 2)
                : e.Constant(d.DType, 0).BroadcastTo(y[0].Shape),
            e.Apply(MatMulOps.MatMul, input.Permute(1, 0), projected).Permute(1, 0),
            Join(r.Links.Select(link => Outer(link, link.From.Operand == LoopOperand.H ? before : r.Blocks(r.Flat(saved[0]), 3)))),
        ];
        if (r.Bias is not null)
        {
            Operand sums = Total(d);
            gradients.AddRange(r.Blocks(sums, 0, r.Gates), Join(r.Links.Select(link => Served(sums, link))));
        }

        if (r.Peepholes is not null)
        {
            // The gates i and f peep at the cell before the step, and o at the cell after it.
            int[] gates = [0, 1, 3];
            gradients.Add(Join(
                gates.Select(gate => Total(e.Apply(ArithmeticOps.Multiply, r.Blocks(d, gate), r.Flat(r.Before(saved[2], gate < 3)))))));
        }

        return [.. gradients, .. r.State is null ? [] : states];

        Operand Served(Operand gates, Link link) => r.Blocks(gates, link.To.Column / r.Hidden, link.Blocks);

        Operand Outer(Link link, Operand from) => r.Diagonal
            ? Join(Enumerable.Range(0, link.Blocks)
                .Select(block => Total(e.Apply(ArithmeticOps.Multiply, r.Blocks(Served(d, link), block), from))))
            : e.Apply(MatMulOps.MatMul, Served(d, link).Permute(1, 0), from);

        Operand Total(Operand rows) => e.Sum(rows, 0);

        Operand Join(IEnumerable<Operand> parts) => e.Apply(SlicingOps.Concat, new Attributes(("axis", 0)), [.. parts]);
    }

    /// <summary>Goes back through time. Returns the gradient of the gates, and that of each initial state.</summary>
    private static (Operand Deltas, Operand[] States) Walk<T>(
        Emitter e, Recurrence r, Operand[] x, Operand[] given, Operand[] saved, Operand? lengths)
        where T : unmanaged, System.Numerics.IFloatingPointIeee754<T>
    {
        Operand deltas = e.Temp(saved[0].Spec);
        Operand[] carried = Array.ConvertAll(given[1..(r.States + 1)], gradient => e.Clone(gradient));
        var products = r.Products<T>(e, x[2], backward: true, r.Ages ?? 1);
        Stage<T>[] stages = r.Stages(Array.ConvertAll(products, product => product.Stage), backward: true);
        if (r.Ages is { } count)
        {
            Operand ring = e.Pad(carried[0].View([r.Batch, 1, r.Hidden]), [0, 0, 0], [0, count - 1, 0]);
            carried = [ring, e.Temp(ring.Spec)];
        }

        r.Run(e, Loop,
        [
            (LoopOperand.Gates, saved[0]), (LoopOperand.H, saved[1]), (LoopOperand.C, r.States > 1 ? saved[2] : null),
            (LoopOperand.Peepholes, r.Peepholes is { } at ? e.Arrange(x[at]) : null), (LoopOperand.Lengths, lengths),
            (LoopOperand.DGates, deltas), (LoopOperand.DY, e.Arrange(given[0].Permute(1, 0, 2))),
            (LoopOperand.DH, carried[0]), (LoopOperand.DC, carried.Length > 1 ? carried[1] : null),
            .. products.Select(product => (product.Stage.Weight, (Operand?)product.Weight)),
        ]);
        return (deltas, r.Ages is null ? carried : [e.Sum(carried[0], 1)]);

        TimeLoop<T> Loop(Sequence sequence) => r.Ages is { } ages
            ? new TruncatedLoop<T>(sequence, stages[0].Pass!, stages[1].Product!, ages)
            : new TimeLoop<T>(sequence, stages, backward: true);
    }
}
