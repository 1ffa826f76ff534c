using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

internal static class LayerNormLowerings
{
    private static readonly DeviceKernel Normalize = new("layer_norm.cl", "layer_norm");
    private static readonly DeviceKernel InputGradient = new("layer_norm.cl", "layer_norm_input_gradient");
    private static readonly DeviceKernel ParameterGradients = new("layer_norm.cl", "layer_norm_parameter_gradients");

    public static void AddTo(LoweringTable table)
    {
        table.Add(LayerNormOps.LayerNorm, Forward);
        table.Add(LayerNormOps.LayerNormBackward, Backward);
    }

    private static Operand[] Forward(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        long length = LayerNormOp.Unit(x[0].Shape, a).Size;
        var rows = Lines.Of(e.Limits, y[1].Shape[0], length, 1);
        Operand result = e.Temp(y[0]), statistics = e.Temp(y[1]);
        e.Launch(
            Normalize.Of(result.DType), rows.Grid,
            result, statistics, e.Arrange(x[0]), Optional(e, x, 1), Optional(e, x, 2), rows.Numbers, length, a.Real("eps"));
        return [result, statistics];
    }

    private static Operand[] Backward(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (dtype, unit) = (y[1].DType, y[1].Shape);
        Operand g = e.Arrange(x[0]), input = e.Arrange(x[1]), statistics = e.Arrange(x[2]), result = e.Temp(y[0]);
        var rows = Lines.Of(e.Limits, statistics.Shape[0], unit.Size, 1);
        e.Launch(InputGradient.Of(dtype), rows.Grid, result, g, input, statistics, Optional(e, x, 3), rows.Numbers, unit.Size);
        if (x.Length == 3)
        {
            // There are no parameters, so nothing reads their gradients.
            Operand unread = e.Constant(dtype, 0).BroadcastTo(unit);
            return [result, unread, unread];
        }

        var columns = Lines.OfColumnPieces(e.Limits, rows.Count, unit.Size);
        Operand pieces = e.Temp(dtype, columns.Pieces, 2, unit.Size);
        e.Launch(ParameterGradients.Of(dtype), columns.Grid, pieces, g, input, statistics, columns.Numbers, unit.Size);
        Operand sums = columns.Pieces == 1 ? pieces.View(pieces.Shape[1..]) : e.Sum(pieces, 0);
        return [result, sums.Slice(0, 0, 1).View(unit), sums.Slice(0, 1, 1).View(unit)];
    }

    private static Operand? Optional(GpuEmitter e, Operand[] x, int index) => index < x.Length ? e.Arrange(x[index]) : null;
}
