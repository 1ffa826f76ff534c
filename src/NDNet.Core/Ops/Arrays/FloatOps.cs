using NDNet.Kernels;

namespace NDNet.Ops;

internal static class FloatOps
{
    public static readonly ElementwiseOp Ceil = new UnaryOp<Functions.Ceil>("ceil", Domain.All, ArithmeticOps.Flat);

    public static readonly ElementwiseOp Floor = new UnaryOp<Functions.Floor>("floor", Domain.All, ArithmeticOps.Flat);

    public static readonly ElementwiseOp Trunc = new UnaryOp<Functions.Trunc>("trunc", Domain.All, ArithmeticOps.Flat);

    public static readonly ElementwiseOp Round = new UnaryOp<Functions.RoundToEven>("round", Domain.All, ArithmeticOps.Flat);

    public static readonly ElementwiseOp IsNaN = new PredicateOp<Functions.IsNaN>("isnan");

    public static readonly ElementwiseOp IsInf = new PredicateOp<Functions.IsInf>("isinf");

    public static readonly ElementwiseOp IsFinite = new PredicateOp<Functions.IsFinite>("isfinite");

    public static readonly ElementwiseOp SignBit = new PredicateOp<Functions.SignBit>("signbit");

    public static readonly ElementwiseOp CopySign = new BinaryOp<Functions.CopySign>(
        "copysign", Domain.Float, [b => b.Grad * b.X.Apply(ArithmeticOps.Sign) * b.Y.Apply(ArithmeticOps.Sign), ArithmeticOps.Flat]);

    public static readonly ElementwiseOp NextAfter = new ScalarBinaryOp<Functions.NextAfter>(
        "nextafter", [b => b.Grad, ArithmeticOps.Flat]);
}
