using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>The optimizers' updates. Those of one optimizer are the same program, and so are batched into few launches.</summary>
internal static class OptimizerLowerings
{
    /// <summary>The elements of one work-item, which share the cost of reading the settings.</summary>
    private const int Items = 8;

    private static readonly DeviceKernel Update = new DeviceKernel("update.cl", "update") { IsBatchable = true }.With("ITEMS", Items);

    public static void AddTo(LoweringTable table)
    {
        Op[] ops =
        [
            OptimizerOps.Momentum, OptimizerOps.Adam, OptimizerOps.AmsGrad, OptimizerOps.Adamax, OptimizerOps.Adagrad,
            OptimizerOps.Adadelta, OptimizerOps.RmsProp,
        ];
        Array.ForEach(ops, op => table.AddForAnyDevice(op, By(op)));
    }

    private static Lowering By(Op op) => (e, x, y, a) =>
    {
        var (factor, settings, parameter, gradient, state) = (x[0], x[1], x[2], x[3], x[4..]);
        if (!e.ComputesIn(parameter.DType) || !Array.TrueForAll(op.Overwrites(a), input => x[input].Layout.IsContiguous))
        {
            return op.Lower(e, x, y, a);
        }

        long count = parameter.Shape.Size;
        e.Launch(
            Update.Of(parameter.DType).With("RULE", op.Name).With("IS_F64", parameter.DType == DType.Float64), Kernel.CeilDiv(count, Items),
            parameter, StateAt(0), StateAt(1), StateAt(2), e.Arrange(gradient), factor, e.Arrange(settings), count);
        return [];

        Operand? StateAt(int place) => place < state.Length ? state[place] : null;
    };
}
