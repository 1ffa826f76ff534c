using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class SequenceOps
{
    public static readonly Op SequenceMask = new SequenceMaskOp();

    /// <summary>Mark, in a file, where a stateful layer takes up its state and where it leaves the next. Attribute: key.</summary>
    public static readonly Op CarryIn = new AliasOp("carry_in", differentiable: false);
    public static readonly Op CarryOut = new AliasOp("carry_out", differentiable: false);
}

/// <summary>
/// Inputs: a (batch, time, …) array, of which only the shape counts, and int64 lengths. Results: the lengths, once checked,
/// and a bool (batch, time) mask of the steps within them.
/// </summary>
internal sealed class SequenceMaskOp() : Op("sequence_mask", 2)
{
    public override string Title => "lengths";

    public override int Results => 2;

    public override bool IsDifferentiable => false;

    /// <summary>The checked lengths, and the mask as (time, batch).</summary>
    public static (Operand Lengths, Operand Mask) Emit(Emitter e, Operand lengths, int steps)
    {
        Operand given = e.Arrange(lengths), checkedLengths = e.Temp(given.Spec), mask = e.Temp(DType.Bool, steps, given.Shape[0]);
        e.Run(new LengthsKernel(steps, given.Shape[0]), checkedLengths, mask, given);
        return (checkedLengths, mask);
    }

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (lengths, mask) = Emit(e, x[1], x[0].Shape[1]);
        return [lengths, mask.Permute(1, 0)];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(
            x[0].Rank >= 2 && x[1] == new Spec(DType.Int64, [x[0].Shape[0]]),
            $"expected one int64 for each row of the (batch, time, ...) input of shape {x[0].Shape}, got {x[1]}.");
        return [x[1], new(DType.Bool, x[0].Shape[..2])];
    }
}
