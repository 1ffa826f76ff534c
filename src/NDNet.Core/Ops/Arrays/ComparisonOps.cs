using NDNet.Kernels;

namespace NDNet.Ops;

internal static class ComparisonOps
{
    public static readonly ElementwiseOp Equal = new ComparisonOp<Functions.Equal>("equal");

    public static readonly ElementwiseOp NotEqual = new ComparisonOp<Functions.NotEqual>("not_equal");

    public static readonly ElementwiseOp Less = new ComparisonOp<Functions.Less>("less");

    public static readonly ElementwiseOp LessEqual = new ComparisonOp<Functions.LessEqual>("less_equal");
}
