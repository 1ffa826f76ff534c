using NDNet.Ops;

namespace NDNet.Gpu;

internal static class ElementwiseLowerings
{
    public static void AddTo(LoweringTable table) => table.Add(ArithmeticOps.Negative, (e, x, y, _) => [e.Map(new Formula("-$0"), y[0], x)]);
}
