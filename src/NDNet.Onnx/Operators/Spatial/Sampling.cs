using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Arithmetic on places in an array, which are floats that count cells.</summary>
internal static class Sampling
{
    public static Tensor Floor(this Tensor places) => places.Map(ViewOps.Detach).Map(FloatOps.Floor);

    public static Tensor Ceiling(this Tensor places) => places.Map(ViewOps.Detach).Map(FloatOps.Ceil);

    /// <summary>Integers as floats that are wide enough for them.</summary>
    public static Tensor AsFloats(this Tensor x) => x.DType.IsFloat() ? x : x.Cast(x.DType.Size() <= 2 ? DType.Float32 : DType.Float64);

    /// <summary>A length as a float32 without axes.</summary>
    public static Tensor Float32(this GraphBuilder builder, Expr length) => builder.Integer(length).Cast(DType.Float32);

    /// <summary>The whole part of a float without axes.</summary>
    public static Expr Truncated(this Tensor number) => number.Cast(DType.Int64).Items()[0];

    /// <summary>Whether each whole place is a cell of an axis.</summary>
    public static Tensor IsIn(this Tensor cells, Expr length) => (cells >= cells.Like(0)) & (cells < cells.LikeInteger(length));

    /// <summary>The index of the cell of an axis that is nearest to each whole place. For a NaN it is 0.</summary>
    public static Tensor CellIn(this Tensor cells, Expr length) =>
        Tensor.Where(cells > cells.Like(0), cells.Map(ArithmeticOps.Minimum, cells.LikeInteger(length)), cells.Like(0))
            .Cast(DType.Int64).Map(ArithmeticOps.Minimum, cells.Builder.Integer(length - 1));

    /// <summary>Keys' cubic kernel with the parameter a, at distances that are not negative.</summary>
    public static Tensor CubicWeights(Tensor distances, double a)
    {
        Tensor d = distances.Map(ArithmeticOps.Minimum, distances.Like(2));
        return Tensor.Where(d <= d.Like(1), (((d * (a + 2)) - (a + 3)) * d * d) + 1, (((((d - 5) * d) + 8) * d) - 4) * a);
    }
}
