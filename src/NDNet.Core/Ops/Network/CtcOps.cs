using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class CtcOps
{
    public static readonly Op CtcLoss = new CtcLossOp();
    public static readonly Op CtcLossBackward = new CtcLossBackwardOp();
}

/// <summary>
/// Inputs: (N, T, C) log-probabilities; int64 labels, as (N, S) or end to end; int64 numbers of steps, and of labels, for each row.
/// Attribute: blank. Outputs: each row's loss, and the share of its alignments that has each class at each step.
/// </summary>
internal sealed class CtcLossOp() : Op("ctc_loss", 4)
{
    public static CtcProblem ProblemOf(Shape scores, Shape labels, Attributes a) =>
        new(scores[0], scores[1], scores[2], labels[^1], labels.Count == 1, a.Whole("blank"));

    /// <summary>It reads the input only to depend on it, so that a second derivative is an error and not zero.</summary>
    public override void Gradient(Backward b) => b.Give(0, () => b.Grad.Apply(CtcOps.CtcLossBackward, b.Output(1), b.X));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape scores = x[0].Shape, labels = x[1].Shape;
        Require(scores.Count == 3, $"expected log-probabilities of shape (N, T, C), got {scores}.");
        Require(
            x[1].DType == DType.Int64 && (labels.Count == 1 || (labels.Count == 2 && labels[0] == scores[0])),
            $"expected int64 targets of shape ({scores[0]}, S), or all of them in one vector, got {x[1]}.");
        var lengths = new Spec(DType.Int64, [scores[0]]);
        Require(x[2] == lengths && x[3] == lengths, $"expected lengths of {lengths}, got {x[2]} and {x[3]}.");
        Require((ulong)a.Whole("blank") < (ulong)scores[2], $"blank must be one of the {scores[2]} classes, got {a.Whole("blank")}.");
        return [new(Common(x.AsSpan(0, 1), Domain.Float), [scores[0]]), x[0]];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        CtcProblem problem = ProblemOf(x[0].Shape, x[1].Shape, a);
        Operand losses = e.Temp(y[0]), posteriors = e.Fill(e.Temp(y[1]), 0);
        Operand lattices = e.Temp(DType.Float64, problem.Lines, problem.Columns);
        e.Run(new CtcKernel<T>(problem), losses, posteriors, lattices, e.Arrange(x[0]), e.Arrange(x[1]), e.Arrange(x[2]), e.Arrange(x[3]));
        return [losses, posteriors];
    }
}

/// <summary>Inputs: the losses' gradient, the posteriors, the log-probabilities.</summary>
internal sealed class CtcLossBackwardOp() : Op("ctc_loss_backward", 3, stored: false)
{
    public override string Title => "ctc_loss's gradient";

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Apply(ArithmeticOps.Multiply, x[1], e.Apply(ArithmeticOps.Negative, x[0].View([x[0].Shape[0], 1, 1])))];

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[1]];
}
