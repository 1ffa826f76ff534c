using System.Globalization;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// RNN, LSTM and GRU. One product projects the inputs of all steps, one kernel has a step's recurrent product and its cell, and the
/// weights' gradients are products over the whole sequence.
/// </summary>
internal static class RecurrentLowerings
{
    private static readonly DeviceKernel ForwardKernel = new("recurrent_forward.cl", "recurrent_forward");
    private static readonly DeviceKernel BackwardKernel = new("recurrent_backward.cl", "recurrent_backward");
    private static readonly DeviceKernel TruncatedKernel = new("recurrent_backward.cl", "truncated_backward");

    public static void AddTo(LoweringTable table) => table.Add(op => op switch
    {
        RecurrentOp forward => (e, x, y, a) => Forward(e, forward.RecurrenceOf(x, a), x, y),
        RecurrentBackwardOp backward => (e, x, y, a) => backward.LowerWith(e, x, y, a, (r, given, saved) => Walk(e, r, x, given, saved)),
        _ => null,
    });

    private static Operand[] Forward(GpuEmitter e, Recurrence r, Operand[] x, Spec[] y)
    {
        DType dtype = y[0].DType;
        Operand? lengths = Limits(e, r, x)?.Lengths;
        Operand projected = MatrixProduct.Emit(e, x[0], x[1].Permute(1, 0)), weight = e.Arrange(r.Diagonal ? x[2] : x[2].Permute(1, 0));
        Operand[] initial = r.State is { } state
            ? x[state..(state + r.States)]
            : [.. Enumerable.Repeat(e.Constant(dtype, 0).BroadcastTo(y[1].Shape), r.States)];
        Operand[] results = Array.ConvertAll(y, spec => e.Temp(spec));
        int gates = 1 + r.States;
        StepSchedule.For(e.Limits, r, dtype).Run(
            e, ForCell(ForwardKernel, r, dtype), r, Turns(r),
            results[0], results[1..gates], results[gates], results[(gates + 1)..], projected, weight,
            Optional(e, x, r.Bias), Optional(e, x, r.Bias + 1), Optional(e, x, r.Peepholes), initial, Strides(initial), lengths);
        return results;
    }

    /// <inheritdoc cref="RecurrentBackwardOp.Walker"/>
    private static (Operand, Operand[], Operand?) Walk(GpuEmitter e, Recurrence r, Operand[] x, Operand[] given, Operand[] saved)
    {
        var limits = Limits(e, r, x);
        Operand deltas = e.Temp(saved[0].Spec), weight = e.Arrange(x[2]);
        Operand? mask = limits?.Mask.View([r.Steps, r.Batch, 1]);
        DType dtype = deltas.DType;
        var schedule = StepSchedule.For(e.Limits, r, dtype, products: r.Ages ?? 1);
        long turns = Turns(r) + (r.State is null ? 0 : 1);
        if (r.Ages is { } ages)
        {
            Operand ring = e.Temp(dtype, ages, r.Batch, r.Hidden), ringDeltas = e.Temp(dtype, 2, ages, r.Batch, r.Hidden);
            schedule.Run(
                e, ForCell(TruncatedKernel, r, dtype), r, turns,
                deltas, ring, ringDeltas, ages, saved[0], saved[1], weight,
                given[0], Strides(given[0]), given[1], Strides(given[1]), limits?.Lengths);
            return (deltas, r.State is null ? [] : [e.Sum(ring, 0)], mask);
        }

        Operand[] carried = Array.ConvertAll(given[1..], gradient => e.Temp(gradient.Spec));
        schedule.Run(
            e, ForCell(BackwardKernel, r, dtype), r, turns,
            deltas, carried, saved[0], saved[1..], weight, Optional(e, x, r.Peepholes),
            given[0], Strides(given[0]), given[1..], Strides(given[1..]), limits?.Lengths);
        return (deltas, carried, mask);
    }

    private static long Turns(Recurrence r) => r is { Kind: CellKind.Gru, ResetAfter: false } ? 2L * r.Steps : r.Steps;

    private static (Operand Lengths, Operand Mask)? Limits(GpuEmitter e, Recurrence r, Operand[] x) =>
        r.Lengths is { } at ? SequenceLowerings.Check(e, x[at], r.Steps) : null;

    private static Operand? Optional(GpuEmitter e, Operand[] x, int? position) => position is { } at ? e.Arrange(x[at]) : null;

    private static long[] Strides(params Operand[] arrays) => [.. arrays.SelectMany(array => array.Layout.Strides)];

    /// <summary>Gives a kernel what cells.cl needs.</summary>
    private static DeviceKernel ForCell(DeviceKernel kernel, Recurrence r, DType dtype)
    {
        string cell = r.Kind switch
        {
            CellKind.Rnn => "RNN",
            CellKind.Lstm => "LSTM",
            _ => r.ResetAfter ? "GRU_RESET_AFTER" : "GRU_RESET_BEFORE",
        };
        bool keepsValues = r.Gate.For<float>().ForgetsInput && r.Squash.For<float>().ForgetsInput;
        kernel = kernel.Of(dtype).With("CELL", cell).With("DIAGONAL", r.Diagonal).With("KEEPS_VALUES", keepsValues);
        return WithActivation(WithActivation(kernel, "GATE", r.Gate), "SQUASH", r.Squash);
    }

    private static DeviceKernel WithActivation(DeviceKernel kernel, string role, NamedActivation activation) => kernel
        .With($"{role}_VALUE", $"{activation.Name}_value")
        .With($"{role}_SLOPE", $"{activation.Name}_slope")
        .With($"{role}_A", activation.Settings.A.ToString(CultureInfo.InvariantCulture))
        .With($"{role}_B", activation.Settings.B.ToString(CultureInfo.InvariantCulture));
}
