using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class RandomOps
{
    public static readonly Op RandomUniform = new RandomFloatOp("random_uniform", normal: false);
    public static readonly Op RandomNormal = new RandomFloatOp("random_normal", normal: true);
    public static readonly Op RandomIntegers = new RandomIntegersOp();
    public static readonly Op RandomPermutation = new RandomPermutationOp();
}

/// <summary>An op without inputs that fills its result from one draw.</summary>
internal abstract class RandomOp(string name) : Op(name, 0)
{
    public sealed override bool IsRandom => true;

    protected static Operand[] Sample(Emitter e, Spec spec, Kernel kernel)
    {
        Operand draw = e.Temp(DType.UInt64, Draw.Words), result = e.Temp(spec);
        e.Run(new DrawKernel(), draw);
        e.Run(kernel, result, draw);
        return [result];
    }
}

/// <summary>Uniform in [0, 1), or standard normal. Attributes: shape, dtype.</summary>
internal sealed class RandomFloatOp(string name, bool normal) : RandomOp(name)
{
    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var spec = new Spec(a.DType("dtype"), a.Shape("shape"));
        _ = Common([spec], Domain.Float);
        return [spec];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        Sample(e, y[0], normal ? new NormalKernel<T>(y[0].Shape.Size) : new UniformKernel<T>(y[0].Shape.Size));
}

/// <summary>Attributes: shape, low, and high, which is left out.</summary>
internal sealed class RandomIntegersOp() : RandomOp("random_integers")
{
    public override string Title => "integers";

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        Sample(e, y[0], new IntegersKernel(y[0].Shape.Size, a.Whole("low"), a.Whole("high")));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(a.Whole("low") < a.Whole("high"), $"low must be below high, got {a.Whole("low")} and {a.Whole("high")}.");
        return [new(DType.Int64, a.Shape("shape"))];
    }
}

/// <summary>Attribute: count.</summary>
internal sealed class RandomPermutationOp() : RandomOp("random_permutation")
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        Sample(e, y[0], new PermutationKernel(y[0].Shape.Size));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [new(DType.Int64, Shape.From([a.Whole("count")]))];
}
