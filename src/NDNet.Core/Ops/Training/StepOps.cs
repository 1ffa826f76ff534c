using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>What a training step does between its backward pass and its update.</summary>
internal static class StepOps
{
    public static readonly Op Materialize = new MaterializeOp();
    public static readonly Op SquareSum = new SquareSumOp();
    public static readonly Op ClipFactor = new ClipFactorOp();
    public static readonly Op AllFinite = new AllFiniteOp();
    public static readonly Op PackScalars = new PackScalarsOp();
}

/// <summary>An op on any number of inputs, which is never stored or differentiated.</summary>
internal abstract class SummaryOp(string name) : Op(name, new Arity(1, int.MaxValue), stored: false)
{
    public sealed override bool IsDifferentiable => false;

    protected static void RequireScalars(Spec[] x)
    {
        foreach (Spec spec in x)
        {
            Require(spec.Shape.Size == 1, $"expected single numbers, got {spec}.");
        }
    }

    /// <summary>Runs a kernel on single numbers, of which it first converts those that no <see cref="ScalarKind"/> describes.</summary>
    protected static Operand[] RunOnScalars(Emitter e, Operand[] x, Spec result, Func<ScalarKind[], Kernel> create)
    {
        var toDouble = new Attributes(("dtype", DType.Float64));
        Operand[] scalars = Array.ConvertAll(
            x, scalar => KindOf(scalar.DType) is null ? e.Apply(ConversionOps.AsType, toDouble, scalar) : scalar);
        Operand output = e.Temp(result);
        e.Run(create(Array.ConvertAll(scalars, scalar => KindOf(scalar.DType)!.Value)), [output, .. scalars]);
        return [output];
    }

    private static ScalarKind? KindOf(DType dtype) => dtype switch
    {
        DType.Float32 => ScalarKind.Float32,
        DType.Float64 => ScalarKind.Float64,
        DType.Int64 => ScalarKind.Int64,
        DType.Bool => ScalarKind.Bool,
        _ => null,
    };
}

/// <summary>
/// Σx² over all elements of all the inputs, which may differ in shape and dtype, as a float64. It is not finite if any element
/// is not.
/// </summary>
internal sealed class SquareSumOp() : SummaryOp("square_sum")
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand[] arrays = Array.FindAll(x, array => array.Shape.Size > 0);
        if (arrays.Length == 0)
        {
            return [e.Constant(DType.Float64, 0.0)];
        }

        long[] chunks = Array.ConvertAll(arrays, array => SquareSumKernel<float>.Chunks(array.Shape.Size));
        Operand partialSums = e.Temp(DType.Float64, chunks.Sum());
        long start = 0;
        for (int i = 0; i < arrays.Length; i++)
        {
            long count = arrays[i].Shape.Size;
            Kernel kernel = arrays[i].DType == DType.Float32 ? new SquareSumKernel<float>(count) : new SquareSumKernel<double>(count);
            e.Run(kernel, partialSums.Slice(0, start, chunks[i]), e.Arrange(arrays[i]));
            start += chunks[i];
        }

        Operand total = e.Temp(y[0]);
        e.Run(new GroupedSumKernel(chunks), total, partialSums);
        return [total];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        foreach (Spec spec in x)
        {
            _ = Common([spec], Domain.Float);
        }

        return [new(DType.Float64, [])];
    }
}

/// <summary>
/// The factor that scales gradients down to a norm, from their float64 Σg²: sign·min(1, limit / (√Σg² + 1e-6)). Attributes: limit
/// and sign.
/// </summary>
internal sealed class ClipFactorOp() : Op("clip_factor", 1, stored: false)
{
    public override bool IsDifferentiable => false;

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand factor = e.Temp(y[0]);
        e.Run(new ClipFactorKernel(a.Real("limit"), a.Real("sign")), factor, x[0]);
        return [factor];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0] == new Spec(DType.Float64, []), $"expected a single float64, got {x[0]}.");
        return [x[0]];
    }
}

/// <summary>Whether all the inputs, which are single numbers of any dtypes, are finite.</summary>
internal sealed class AllFiniteOp() : SummaryOp("all_finite")
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        RunOnScalars(e, x, y[0], kinds => new AllFiniteKernel(kinds));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        RequireScalars(x);
        return [new(DType.Bool, [])];
    }
}

/// <summary>Single numbers of any dtypes as one float64 vector, which the host can read at once.</summary>
internal sealed class PackScalarsOp() : SummaryOp("pack_scalars")
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        RunOnScalars(e, x, y[0], kinds => new PackScalarsKernel(kinds));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        RequireScalars(x);
        return [new(DType.Float64, [x.Length])];
    }
}

/// <summary>
/// The input in row-major memory of the plan's own, copied only if it lies otherwise. Several readers then share one copy, and
/// a commit that overwrites a source cannot change what they read.
/// </summary>
internal sealed class MaterializeOp() : Op("materialize", 1, stored: false)
{
    public override bool IsDifferentiable => false;

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Slots[x[0].Slot] == Emitter.External ? e.Clone(x[0]) : e.Arrange(x[0])];

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[0]];
}
