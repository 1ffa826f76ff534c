using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>What a step does between its backward pass and its update. What follows Σg² joins that kernel.</summary>
internal static class StepLowerings
{
    private const string Scalars = "scalars.cl";

    /// <summary>How many numbers one step packs, which any device has the arguments for.</summary>
    private const int PackedTogether = 8;

    public static void AddTo(LoweringTable table)
    {
        table.AddForAnyDevice(StepOps.SquareSum, SquareSum);
        table.AddForAnyDevice(StepOps.ClipFactor, ClipFactor);
        table.AddForAnyDevice(StepOps.AllFinite, AllFinite);
        table.AddForAnyDevice(StepOps.PackScalars, PackScalars);
    }

    /// <summary>Without float64 it folds the root of the sum, since the square of a finite float32 may overflow.</summary>
    private static Operand[] SquareSum(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand[] arrays = Array.FindAll(x, array => array.Shape.Size > 0);
        if (arrays.Length == 0 || !Array.TrueForAll(arrays, array => e.ComputesIn(array.DType)))
        {
            return StepOps.SquareSum.Lower(e, x, y, a);
        }

        Fold total = e.Limits.HasFloat64 ? Fold.Sum(DType.Float64) : new(DType.Float32, "hypot(a, b)", 0);
        Fold ofElements = e.Limits.HasFloat64 ? total with { Term = "x * x" } : total;
        FoldedBlock[] blocks = Array.ConvertAll(arrays, array => FoldedBlock.Of(e.Limits, 1, array.Shape.Size, 1));
        Operand pieces = e.Temp(total.DType, blocks.Sum(block => block.Pieces));
        long start = 0;
        foreach (var (array, block) in arrays.Zip(blocks))
        {
            ofElements.Pieces(e, pieces.Slice(0, start, block.Pieces), e.Arrange(array), block);
            start += block.Pieces;
        }

        Operand result = total.All(e, pieces, FoldedBlock.Of(e.Limits, 1, start, 1)).View([]);
        return [e.Limits.HasFloat64 ? result : e.Map(new Formula("square_of($0)", Scalars), y[0], result)];
    }

    private static Operand[] ClipFactor(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand limit = e.Constant(e.Wide, a.Real("limit")), sign = e.Constant(e.Wide, a.Real("sign"));
        return [e.Map(new Formula("clip_factor($0, $1, $2)", Scalars), y[0], x[0], limit, sign)];
    }

    private static Operand[] AllFinite(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        return [x.Select(number => IsFinite(number.View([]))).Aggregate((all, next) => e.Apply(BitwiseOps.BitwiseAnd, all, next))];

        Operand IsFinite(Operand number) =>
            e.ComputesIn(number.DType) ? e.Apply(FloatOps.IsFinite, number) : e.Map(new Formula("is_finite($0)", Scalars), y[0], number);
    }

    private static Operand[] PackScalars(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand packed = e.Temp(y[0]);
        foreach (var chunk in x.Index().Chunk(PackedTogether))
        {
            e.Assign([.. chunk.Select(each => new Assignment(packed.Slice(0, each.Index, 1).View([]), AsFloat64(each.Item.View([]))))]);
        }

        return [packed];

        Expression AsFloat64(Operand number)
        {
            Formula conversion = e.Limits.HasFloat64 || number.DType == DType.Float64 ? "$0"
                : number.DType.IsInteger() ? new Formula("f64_from_whole($0 < 0 ? magnitude_i64($0) : (u64)$0, $0 < 0)", Scalars)
                : "f64_from_wide($0)";
            return new Call(conversion, DType.Float64, [e.Read(number, [])], origin: null);
        }
    }
}
