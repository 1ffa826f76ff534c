using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>A function of broadcast inputs of one dtype. It has one gradient rule for each input, or none at all.</summary>
internal abstract class ElementwiseOp(string name, int inputs, Domain domain, Func<Backward, Term>[] gradients, bool stored = true)
    : Op(name, inputs, stored)
{
    public Domain Domain { get; } = domain;

    public override bool IsPointwise => true;

    public override bool IsDifferentiable => gradients.Length > 0;

    public override void Gradient(Backward b)
    {
        for (int input = 0; input < gradients.Length; input++)
        {
            b.Give(input, () => gradients[input](b));
        }
    }

    protected static Shape Broadcast(Spec[] x) => x.Aggregate(x[0].Shape, (shape, spec) => Axes.Broadcast(shape, spec.Shape));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [new(Result(Common(x, Domain)), Broadcast(x))];

    protected virtual DType Result(DType input) => input;
}

internal sealed class UnaryOp<TFunction>(string name, Domain domain, params Func<Backward, Term>[] gradients)
    : ElementwiseOp(name, 1, domain, gradients)
    where TFunction : IUnary
{
    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(RowLoops.Unary<T, TFunction>(), y[0], x)];
}

internal sealed class BinaryOp<TFunction>(string name, Domain domain, Func<Backward, Term>[] gradients, bool stored = true)
    : ElementwiseOp(name, 2, domain, gradients, stored)
    where TFunction : IBinary
{
    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(
            x[0].DType == DType.Bool ? RowLoops.Binary<byte, Functions.OfBools<TFunction>>() : RowLoops.Binary<T, TFunction>(),
            y[0], x)];
}

internal sealed class IntegerBinaryOp<TFunction>(string name) : ElementwiseOp(name, 2, Domain.Integer, [])
    where TFunction : IIntegerBinary
{
    protected override Operand[] LowerInteger<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(RowLoops.IntegerBinary<T, TFunction>(), y[0], x)];
}

/// <summary>A function with one scalar form for floats and another for integers.</summary>
internal class TwoFormOp<TFunction>(string name, Func<Backward, Term>[] gradients) : ElementwiseOp(name, 2, Domain.Number, gradients)
    where TFunction : IScalarBinary, IIntegerBinary
{
    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(RowLoops.ScalarBinary<T, TFunction>(), y[0], x)];

    protected override Operand[] LowerInteger<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(RowLoops.IntegerBinary<T, TFunction>(), y[0], x)];
}

internal sealed class PredicateOp<TFunction>(string name) : ElementwiseOp(name, 1, Domain.All, [])
    where TFunction : IUnary
{
    protected override DType Result(DType input) => DType.Bool;

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(RowLoops.Test<T, TFunction>(), y[0], x)];
}

internal sealed class ScalarBinaryOp<TFunction>(string name, Func<Backward, Term>[] gradients)
    : ElementwiseOp(name, 2, Domain.Float, gradients)
    where TFunction : IScalarBinary
{
    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(RowLoops.ScalarBinary<T, TFunction>(), y[0], x)];
}

internal sealed class ComparisonOp<TFunction>(string name) : ElementwiseOp(name, 2, Domain.All, [])
    where TFunction : IBinary
{
    protected override DType Result(DType input) => DType.Bool;

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(
            x[0].DType == DType.Bool ? RowLoops.Compare<byte, Functions.OfBools<TFunction>>() : RowLoops.Compare<T, TFunction>(),
            y[0], x)];
}

/// <summary>f(ca·a, cb·b) in one pass, for the inputs a, b and the scalars ca, cb.</summary>
internal sealed class ScaledOp<TFunction>(string name, Func<Backward, Term>[] gradients)
    : ElementwiseOp(name, 4, Domain.Number, gradients)
    where TFunction : IBinary
{
    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[2].Rank == 0 && x[3].Rank == 0, $"the coefficients must be scalars, got shapes {x[2].Shape} and {x[3].Shape}.");
        return base.Infer(x, a);
    }

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(RowLoops.Scaled<T, TFunction>(), y[0], x)];
}
