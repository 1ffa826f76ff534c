using NDNet.Kernels;

namespace NDNet.Ops;

internal static class BitwiseOps
{
    public static readonly ElementwiseOp BitwiseAnd = new BinaryOp<Functions.And>("bitwise_and", Domain.Bool | Domain.Integer, []);

    public static readonly ElementwiseOp BitwiseOr = new BinaryOp<Functions.Or>("bitwise_or", Domain.Bool | Domain.Integer, []);

    public static readonly ElementwiseOp BitwiseXor = new BinaryOp<Functions.Xor>("bitwise_xor", Domain.Bool | Domain.Integer, []);

    public static readonly ElementwiseOp BitwiseInvert = new UnaryOp<Functions.Invert>("bitwise_invert", Domain.Integer);

    public static readonly ElementwiseOp BitwiseLeftShift = new IntegerBinaryOp<Functions.LeftShift>("bitwise_left_shift");

    public static readonly ElementwiseOp BitwiseRightShift = new IntegerBinaryOp<Functions.RightShift>("bitwise_right_shift");
}
