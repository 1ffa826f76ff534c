using System.Numerics;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>What the losses need: softmax, the check of a cross-entropy's labels, and CTC.</summary>
internal static class LossLowerings
{
    private static readonly DeviceKernel SoftmaxKernel = new("softmax.cl", "softmax");
    private static readonly DeviceKernel CtcKernel = new("ctc.cl", "ctc");

    public static void AddTo(LoweringTable table)
    {
        table.Add(ActivationOps.Softmax, (e, x, _, a) => [Softmax(e, x[0], a, log: false)]);
        table.Add(ActivationOps.LogSoftmax, (e, x, _, a) => [Softmax(e, x[0], a, log: true)]);
        table.Add(CtcOps.CtcLoss, Ctc);
        table.AddComposite(CtcOps.CtcLossBackward);
        table.Add(LabelOps.ClassLabels, ClassLabels);
        table.Add(LabelOps.CheckFits, (e, x, _, a) => [Bounds.CheckLabels(e, x[0], a.Whole("count"), at => CheckFitsOp.OutOfRange(at, a))]);
    }

    /// <summary>Works along any axis, in the order in which the input lies.</summary>
    private static Operand Softmax(GpuEmitter e, Operand x, Attributes a, bool log)
    {
        int axis = Axes.Resolve(a.Whole("axis"), x.Rank);
        int[] order = x.Layout.Order();
        Operand input = e.Arrange(x, order), result = e.Temp(x.Spec, order);
        long length = x.Shape[axis], inner = result.Layout.Strides[axis];
        var lines = Lines.Of(e.Limits, x.Shape.Size / length / inner, length, inner);
        e.Launch(SoftmaxKernel.Of(x.DType), lines.Grid, result, input, lines.Numbers, log);
        return result;
    }

    /// <summary>A group for each row, with about as many work-items as the row has states.</summary>
    private static Operand[] Ctc(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        CtcProblem problem = CtcLossOp.ProblemOf(x[0].Shape, x[1].Shape, a);
        Operand losses = e.Temp(y[0]), posteriors = e.Fill(e.Temp(y[1]), 0), lattices = e.Temp(e.Wide, problem.Lines, problem.Columns);
        long states = Math.Max(problem.Columns / problem.Rows, DeviceLimits.CoalescedRun);
        var grid = new WorkGrid(problem.Rows, (int)BitOperations.RoundUpToPowerOf2((uint)Math.Min(states, e.Limits.GroupSize)));
        e.Launch(
            CtcKernel.Of(x[0].DType), grid, losses, posteriors, lattices,
            e.Arrange(x[0]), e.Arrange(x[1]), e.Arrange(x[2]), e.Arrange(x[3]),
            problem.Rows, problem.Steps, problem.Classes, problem.Labels, problem.IsConcatenated, problem.Blank, problem.Lines,
            new Refusal(problem.BadSteps), new Refusal(problem.BadLength), new Refusal(problem.BadLabel));
        return [losses, posteriors];
    }

    private static Operand[] ClassLabels(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        long classes = a.Whole("classes");
        return [Bounds.CheckLabels(e, x[0], classes, label => ClassLabelsOp.OutOfRange(label, classes))];
    }
}
