using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// Inputs: those of the forward op, its results' gradients, and its other outputs. Outputs: the gradient of each float input;
/// x's is left out, as zeros, unless the attribute input_gradient is true.
/// </summary>
internal sealed class RecurrentBackwardOp(string name, CellKind kind) : Op(name, new Arity(7, 15), stored: false)
{
    /// <summary>Goes back through time.</summary>
    /// <param name="r">The layer.</param>
    /// <param name="given">The gradients of its results.</param>
    /// <param name="saved">Its gates and histories, which are contiguous.</param>
    /// <returns>The gradient of the gates, that of each initial state, and the mask of <see cref="Recurrence.Limits"/>.</returns>
    public delegate (Operand Deltas, Operand[] States, Operand? Mask) Walker(Recurrence r, Operand[] given, Operand[] saved);

    private int Extra => kind == CellKind.Lstm ? 6 : 4;

    public override int Results => 3;

    /// <summary>For any device, since all but the walk is made of other ops.</summary>
    public Operand[] LowerWith(Emitter e, Operand[] x, Spec[] y, Attributes a, Walker walk)
    {
        var r = new Recurrence(kind, Array.ConvertAll(x[..^Extra], operand => operand.Spec), a);
        if (r.Batch == 0)
        {
            return Array.ConvertAll(y, spec => e.Fill(e.Temp(spec), 0));
        }

        Operand[] given = x[^Extra..], saved = Array.ConvertAll(given[(r.States + 1)..], operand => e.Arrange(operand));
        var (deltas, states, mask) = walk(r, given[..(r.States + 1)], saved);

        // The weights' gradients are products over all steps at once.
        Operand d = r.Flat(deltas), projected = r.Blocks(d, 0, r.Gates), before = r.Flat(r.Before(saved[1]));
        Operand input = r.Flat(Recurrence.Masked(e, x[0].Permute(1, 0, 2), mask));
        List<Operand> gradients =
        [
            a.Flag("input_gradient")
                ? e.Apply(MatMulOps.MatMul, projected, x[1]).View([r.Steps, r.Batch, x[0].Shape[2]]).Permute(1, 0, 2)
                : e.Constant(d.DType, 0).BroadcastTo(y[0].Shape),
            e.Apply(MatMulOps.MatMul, input.Permute(1, 0), projected).Permute(1, 0),
            r.Links is [var only] ? Outer(only) : Join(r.Links.Select(Outer)),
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

        Operand Outer(Link link)
        {
            Operand from = link.From.Operand == LoopOperand.H ? before : r.Blocks(r.Flat(saved[0]), 3);
            return r.Diagonal
                ? Join(Enumerable.Range(0, link.Blocks)
                    .Select(block => Total(e.Apply(ArithmeticOps.Multiply, r.Blocks(Served(d, link), block), from))))
                : e.Apply(MatMulOps.MatMul, Served(d, link).Permute(1, 0), from);
        }

        Operand Total(Operand rows) => e.Sum(rows, 0);

        Operand Join(IEnumerable<Operand> parts) => e.Apply(SlicingOps.Concat, new Attributes(("axis", 0)), [.. parts]);
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var r = new Recurrence(kind, x[..^Extra], a);
        Spec[] floats = x[..(r.Lengths ?? x.Length - Extra)];
        Spec[] outputs = RecurrentOp.Outputs(r, Common(floats, Domain.Float));
        Require(x.AsSpan(^Extra).SequenceEqual(outputs), $"the gradients do not match the outputs.");
        return floats;
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        LowerWith(e, x, y, a, (r, given, saved) => Walk<T>(e, r, x, given, saved));

    /// <summary>The processor's <see cref="Walker"/>.</summary>
    private static (Operand, Operand[], Operand?) Walk<T>(Emitter e, Recurrence r, Operand[] x, Operand[] given, Operand[] saved)
        where T : unmanaged, System.Numerics.IFloatingPointIeee754<T>
    {
        var limits = r.Limits(e, x);
        Operand deltas = e.Temp(saved[0].Spec);
        Operand[] carried = Array.ConvertAll(given[1..], gradient => e.Clone(gradient));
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
            (LoopOperand.Peepholes, r.Peepholes is { } at ? e.Arrange(x[at]) : null), (LoopOperand.Lengths, limits?.Lengths),
            (LoopOperand.DGates, deltas), (LoopOperand.DY, e.Arrange(given[0].Permute(1, 0, 2))),
            (LoopOperand.DH, carried[0]), (LoopOperand.DC, carried.Length > 1 ? carried[1] : null),
            .. products.Select(product => (product.Stage.Weight, (Operand?)product.Weight)),
        ]);
        return (deltas, r.Ages is null ? carried : [e.Sum(carried[0], 1)], limits?.Mask);

        TimeLoop<T> Loop(Sequence sequence) => r.Ages is { } ages
            ? new TruncatedLoop<T>(sequence, stages[0].Pass!, stages[1].Product!, ages)
            : new TimeLoop<T>(sequence, stages, backward: true);
    }
}
