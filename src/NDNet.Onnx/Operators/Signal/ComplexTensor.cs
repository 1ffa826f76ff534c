using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Complex numbers as two float64 tensors. Real ones have no imaginary part.</summary>
internal sealed class ComplexTensor(Tensor real, Tensor? imaginary)
{
    public Tensor Real => real;

    public Tensor Imaginary => imaginary ?? real.Like(0).BroadcastTo(real.Shape);

    public Expr Length => real.Shape[^1];

    public ComplexTensor Conjugate => new(real, imaginary is null ? null : -imaginary);

    /// <summary>The second must have an imaginary part.</summary>
    public static ComplexTensor operator *(ComplexTensor a, ComplexTensor b) => a.Product(b, (x, y) => x * y);

    /// <summary>exp(−2πi·turns / period). The integers are reduced first, so a large one loses no accuracy.</summary>
    public static ComplexTensor Roots(Tensor turns, Expr period)
    {
        Tensor whole = turns.LikeInteger(period);
        Tensor angles = turns.Map(ArithmeticOps.Remainder, whole).Cast(DType.Float64) / whole.Cast(DType.Float64) * -Math.Tau;
        return new(angles.Map(TrigonometricOps.Cos), angles.Map(TrigonometricOps.Sin));
    }

    /// <summary>Applies a function that is linear over the reals to both parts.</summary>
    public ComplexTensor Map(Func<Tensor, Tensor> function) => new(function(real), imaginary is null ? null : function(imaginary));

    public ComplexTensor MatMul(ComplexTensor other) => Product(other, (x, y) => x.MatMul(y));

    /// <summary>Cuts the last axis to a length, or fills it up with zeros.</summary>
    public ComplexTensor Resize(Expr length) =>
        Map(part => part.Pad(-1, 0, Expr.Max(length - Length, 0), part.Like(0)).Narrow(-1, 0, length));

    private ComplexTensor Product(ComplexTensor other, Func<Tensor, Tensor, Tensor> times) => imaginary is null
        ? new(times(real, other.Real), times(real, other.Imaginary))
        : new(times(real, other.Real) - times(imaginary, other.Imaginary), times(real, other.Imaginary) + times(imaginary, other.Real));
}
