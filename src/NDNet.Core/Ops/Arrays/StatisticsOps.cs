using NDNet.Storage;

namespace NDNet.Ops;

internal static class StatisticsOps
{
    public static readonly Op Var = new VarianceOp("var", root: false);
    public static readonly Op Std = new VarianceOp("std", root: true);
    public static readonly Op LogSumExp = new LogSumExpOp();
}

/// <summary>
/// The variance, or its root. Attributes: those of a reduction, and correction. The mean is taken away twice, since the
/// rounding of a large mean can be as large as the deviations themselves.
/// </summary>
internal sealed class VarianceOp(string name, bool root) : Op(name, 1)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand squares = e.Apply(ReductionOps.Sum, a, e.Apply(ArithmeticOps.Square, Centred(Centred(x[0]))));
        Operand variance = e.Apply(ArithmeticOps.Divide, squares, e.Constant(y[0].DType, Freedom(x[0].Shape, a)));
        return [root ? e.Apply(ArithmeticOps.Sqrt, variance) : variance];

        Operand Centred(Operand values) =>
            e.Apply(ArithmeticOps.Subtract, values, e.Apply(ReductionOps.Mean, a.With("keepdims", true), values));
    }

    /// <summary>Where all elements are equal the root has no slope, and gets a gradient of zero, as in PyTorch.</summary>
    public override void Gradient(Backward b) => b.Give(0, () =>
    {
        Term scale = root ? (b.Grad / b.Y).Where(b.Y.Apply(ComparisonOps.NotEqual, b.Y.Constant(0))) : b.Grad * 2;
        return Centred(Centred(b.X)) * ReductionAxes.Spread(b, scale / Freedom(b.X.Shape, b.Attributes));

        Term Centred(Term values) => values - values.Apply(ReductionOps.Mean, b.Attributes.With("keepdims", true));
    });

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        _ = a.Real("correction");
        return [new(Common(x, Domain.Float), new ReductionAxes(x[0].Shape, a).Result)];
    }

    private static double Freedom(Shape input, Attributes a) =>
        new ReductionAxes(input, a).Count - a.Real("correction") is > 0 and var degrees ? degrees : double.NaN;
}

/// <summary>log Σ exp x, with the largest element taken out so that nothing overflows.</summary>
internal sealed class LogSumExpOp() : Op("logsumexp", 1)
{
    /// <summary>The softmax. If the largest element is infinite, those equal to it share the gradient.</summary>
    public override void Gradient(Backward b) => b.Give(0, () =>
    {
        if (b.Inputs[0].Shape.Size == 0)
        {
            return ReductionAxes.Spread(b, b.Grad);
        }

        Term largest = b.X.Apply(ViewOps.Detach).Apply(ReductionOps.Max, b.Attributes.With("keepdims", true)), gap = b.X - largest;
        Term infiniteTie = b.X.Apply(ComparisonOps.Equal, largest) * gap.Apply(ComparisonOps.NotEqual, gap);
        Term weights = infiniteTie.Apply(ConversionOps.Where, gap.Constant(0), gap).Apply(ExponentialOps.Exp);
        return weights * ReductionAxes.Spread(b, b.Grad / weights.Apply(ReductionOps.Sum, b.Attributes));
    });

    protected override Spec[] Infer(Spec[] x, Attributes a) => [new(Common(x, Domain.Float), new ReductionAxes(x[0].Shape, a).Result)];

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        if (x[0].Shape.Size == 0)
        {
            return [e.Fill(e.Temp(y[0]), double.NegativeInfinity)];
        }

        // A finite shift avoids ∞ − ∞.
        double limit = double.CreateTruncating(T.MaxValue);
        Operand shift = e.Apply(ReductionOps.Max, a.With("keepdims", true), x);
        shift = e.Apply(
            ArithmeticOps.Maximum, e.Apply(ArithmeticOps.Minimum, shift, e.Constant(y[0].DType, limit)), e.Constant(y[0].DType, -limit));
        Operand total = e.Apply(ReductionOps.Sum, a, e.Apply(ExponentialOps.Exp, e.Apply(ArithmeticOps.Subtract, x[0], shift)));
        return [e.Apply(ArithmeticOps.Add, e.Apply(ExponentialOps.Log, total), shift.View(y[0].Shape))];
    }
}
