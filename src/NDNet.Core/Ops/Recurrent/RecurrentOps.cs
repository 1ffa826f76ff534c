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

    public Recurrence RecurrenceOf(Operand[] x, Attributes a) => new(kind, Array.ConvertAll(x, operand => operand.Spec), a);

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
        Recurrence r = RecurrenceOf(x, a);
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
