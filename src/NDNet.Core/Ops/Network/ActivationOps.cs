using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class ActivationOps
{
    /// <summary>The settings with which SELU keeps a mean of 0 and a variance of 1.</summary>
    public const double SeluAlpha = 1.6732632423543772, SeluGamma = 1.0507009873554805;

    public static readonly ElementwiseOp Relu = new UnaryOp<Functions.Relu>("relu", Domain.Number, b => WherePositive(b.Grad, b.Y));

    public static readonly ElementwiseOp ReluBackward = new BinaryOp<Functions.ReluGradient>(
        "relu_backward", Domain.Float, [b => WherePositive(b.Grad, b.Input(1)), b => b.Grad * 0], stored: false);

    public static readonly ElementwiseOp Sigmoid = new UnaryOp<Functions.Sigmoid>(
        "sigmoid", Domain.Float, b => b.Grad * (b.Y * (1 - b.Y)));

    public static readonly ElementwiseOp Erf = new UnaryOp<Functions.Erf>(
        "erf", Domain.Float, b => b.Grad * ((-(b.X * b.X)).Apply(ExponentialOps.Exp) * (2 / Math.Sqrt(Math.PI))));

    public static readonly ActivationOp<Functions.ClippedRelu> ClippedRelu = new(
        "clipped_relu", new("slope", 0), new("cut", 20, IsLimit: true));

    public static readonly ActivationOp<Functions.LeakyRelu> LeakyRelu = new("leaky_relu", new("negative_slope", 0.01));
    public static readonly ActivationOp<Functions.Elu> Elu = new("elu", new("alpha", 1), new(null, 1), Curvatures.Elu);

    public static readonly ActivationOp<Functions.Elu> Selu = new(
        "selu", new("alpha", SeluAlpha), new("gamma", SeluGamma), Curvatures.Elu);

    public static readonly ActivationOp<Functions.Gelu> Gelu = new("gelu", curvature: (x, _, _) => Curvatures.Gelu(x));
    public static readonly ActivationOp<Functions.GeluTanh> GeluTanh = new("gelu_tanh", curvature: (x, _, _) => Curvatures.GeluTanh(x));
    public static readonly ActivationOp<Functions.Silu> Silu = new("silu", curvature: (x, _, _) => Curvatures.Silu(x));
    public static readonly ActivationOp<Functions.HardSigmoid> HardSigmoid = new("hard_sigmoid", new("alpha", 1.0 / 6), new("beta", 0.5));
    public static readonly ActivationOp<Functions.HardSwish> HardSwish = new("hard_swish", curvature: (x, _, _) => Curvatures.HardSwish(x));

    public static readonly ActivationOp<Functions.Softplus> Softplus = new(
        "softplus", new("beta", 1, IsDivisor: true), new("threshold", 20, IsLimit: true), Curvatures.Softplus);

    public static readonly Op Softmax = new SoftmaxOp("softmax", log: false);
    public static readonly Op LogSoftmax = new SoftmaxOp("log_softmax", log: true);

    private static Term WherePositive(Term gradient, Term y) => gradient.Apply(ReluBackward, y);
}

/// <summary>An op that can apply a ReLU to its result while that is still in registers.</summary>
internal interface ITakesRelu
{
    /// <summary>The op with the same inputs and outputs that does so, or null if this is it.</summary>
    Op? WithRelu { get; }
}

/// <summary>Attribute: axis.</summary>
internal sealed class SoftmaxOp(string name, bool log) : Op(name, 1)
{
    public override void Gradient(Backward b)
    {
        int[] axis = [(int)b.Attributes.Whole("axis")];
        b.Give(0, () => log
            ? b.Grad - b.Y.Apply(ExponentialOps.Exp) * b.Grad.Sum(axis, keepDims: true)
            : b.Y * (b.Grad - (b.Grad * b.Y).Sum(axis, keepDims: true)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        _ = Axes.Resolve(a.Whole("axis"), x[0].Rank);
        return [new(Common(x, Domain.Float), x[0].Shape)];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), x[0].Rank), length = x[0].Shape[axis];
        int[] order = Axes.EndingWith(axis, x[0].Rank);
        Operand rows = e.Arrange(x[0], order), result = e.Temp(y[0], order);
        e.Run(new SoftmaxKernel<T>(y[0].Shape.Size / length, length, log), result, rows);
        return [result];
    }
}
