using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>A built-in layer that applies one function to each element, and gives floats.</summary>
public abstract class ActivationLayer : Layer
{
    private protected ActivationLayer(Op op, Attributes settings) => Configure(op, settings);

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{string.Join(", ", Function.Settings.Items.Select(item => FormattableString.Invariant($"{item.Name}={item.Value}")))}";

    private protected (Op Op, Attributes Settings) Function => Configuration<(Op, Attributes)>();

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x) => ND.Activate(Function.Op, Function.Settings, x);

    /// <summary>One of the op's numbers, by its place among them.</summary>
    private protected double Number(int index) => Function.Settings.Real(Function.Settings.Items[index].Name);

    private protected void SetNumber(int index, double value) =>
        Configure(Function.Op, new([.. Function.Settings.Items.Select((item, at) => at == index ? (item.Name, value) : item)]));

    private protected void Configure(Op op, Attributes settings)
    {
        // A wrong setting is refused here, not at the next call.
        _ = op.Check([new(DType.Float64, [])], settings);
        Configure((op, settings));
    }
}

/// <summary>min(max(x, 0) + slope·min(x, 0), cut).</summary>
/// <param name="slope">The slope below 0.</param>
/// <param name="cut">The largest output.</param>
public sealed class ClippedReLU(double slope = 0, double cut = 20)
    : ActivationLayer(ActivationOps.ClippedRelu, ActivationOps.ClippedRelu.With(slope, cut))
{
    /// <summary>The slope below 0.</summary>
    public double Slope
    {
        get => Number(0);
        set => SetNumber(0, value);
    }

    /// <summary>The largest output.</summary>
    public double Cut
    {
        get => Number(1);
        set => SetNumber(1, value);
    }
}

/// <summary>x above 0, else negativeSlope·x.</summary>
/// <param name="negativeSlope">The slope below 0.</param>
public sealed class LeakyReLU(double negativeSlope = 0.01)
    : ActivationLayer(ActivationOps.LeakyRelu, ActivationOps.LeakyRelu.With(negativeSlope))
{
    /// <summary>The slope below 0.</summary>
    public double NegativeSlope
    {
        get => Number(0);
        set => SetNumber(0, value);
    }
}

/// <summary>x above 0, else alpha·(eˣ − 1).</summary>
/// <param name="alpha">How far below 0 the output can go.</param>
public sealed class ELU(double alpha = 1)
    : ActivationLayer(ActivationOps.Elu, ActivationOps.Elu.With(alpha))
{
    /// <summary>How far below 0 the output can go.</summary>
    public double Alpha
    {
        get => Number(0);
        set => SetNumber(0, value);
    }
}

/// <summary>gamma·x above 0, else gamma·alpha·(eˣ − 1).</summary>
/// <param name="alpha">Scales the part below 0.</param>
/// <param name="gamma">Scales the whole.</param>
public sealed class SELU(double alpha = ActivationOps.SeluAlpha, double gamma = ActivationOps.SeluGamma)
    : ActivationLayer(ActivationOps.Selu, ActivationOps.Selu.With(alpha, gamma))
{
    /// <summary>Scales the part below 0.</summary>
    public double Alpha
    {
        get => Number(0);
        set => SetNumber(0, value);
    }

    /// <summary>Scales the whole.</summary>
    public double Gamma
    {
        get => Number(1);
        set => SetNumber(1, value);
    }
}

/// <summary>x·Φ(x), where Φ is the standard normal distribution.</summary>
/// <param name="approximate">Whether Φ is exact.</param>
public sealed class GELU(GeluApproximation approximate = GeluApproximation.None)
    : ActivationLayer(ND.GeluOp(approximate), Attributes.None)
{
    /// <summary>Whether Φ is exact.</summary>
    public GeluApproximation Approximate
    {
        get => Function.Op == ND.GeluOp(GeluApproximation.Tanh) ? GeluApproximation.Tanh : GeluApproximation.None;
        set => Configure(ND.GeluOp(value), Attributes.None);
    }

    internal override FormattableString Settings => $"{(Approximate == GeluApproximation.Tanh ? "approximate='tanh'" : "")}";
}

/// <summary>x·sigmoid(x).</summary>
public sealed class SiLU() : ActivationLayer(ActivationOps.Silu, Attributes.None);

/// <summary>min(max(alpha·x + beta, 0), 1).</summary>
/// <param name="alpha">The slope. The default is PyTorch's; ONNX's is 0.2.</param>
/// <param name="beta">The output at 0.</param>
public sealed class HardSigmoid(double alpha = 1.0 / 6, double beta = 0.5)
    : ActivationLayer(ActivationOps.HardSigmoid, ActivationOps.HardSigmoid.With(alpha, beta))
{
    /// <summary>The slope. The default is PyTorch's; ONNX's is 0.2.</summary>
    public double Alpha
    {
        get => Number(0);
        set => SetNumber(0, value);
    }

    /// <summary>The output at 0.</summary>
    public double Beta
    {
        get => Number(1);
        set => SetNumber(1, value);
    }
}

/// <summary>x·min(max(x/6 + ½, 0), 1).</summary>
public sealed class HardSwish() : ActivationLayer(ActivationOps.HardSwish, Attributes.None);

/// <summary>log(1 + exp(beta·x)) / beta, or x where beta·x is above the threshold.</summary>
/// <param name="beta">How sharp the bend is.</param>
/// <param name="threshold">Where the function turns into x.</param>
public sealed class Softplus(double beta = 1, double threshold = 20)
    : ActivationLayer(ActivationOps.Softplus, ActivationOps.Softplus.With(beta, threshold))
{
    /// <summary>How sharp the bend is.</summary>
    public double Beta
    {
        get => Number(0);
        set => SetNumber(0, value);
    }

    /// <summary>Where the function turns into x.</summary>
    public double Threshold
    {
        get => Number(1);
        set => SetNumber(1, value);
    }
}

/// <summary>max(x, 0).</summary>
public sealed class ReLU : Layer
{
    internal override bool IsBuiltIn => true;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x) => x.Relu();
}

/// <summary>1 / (1 + e⁻ˣ).</summary>
public sealed class Sigmoid : Layer
{
    internal override bool IsBuiltIn => true;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x) => x.Sigmoid();
}

/// <summary>The hyperbolic tangent.</summary>
public sealed class Tanh : Layer
{
    internal override bool IsBuiltIn => true;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x) => x.Tanh();
}

/// <summary>
/// eˣ / Σeˣ along an axis. Leave it out before <see cref="Losses.CrossEntropy(NDarray, NDarray)"/>, which takes logits.
/// </summary>
public sealed class Softmax : Layer
{
    /// <param name="axis">The axis along which the outputs sum to 1.</param>
    public Softmax(int axis = -1) => Axis = axis;

    /// <summary>The axis along which the outputs sum to 1.</summary>
    public int Axis
    {
        get => Configuration<int>();
        set => Configure(value);
    }

    internal override bool IsBuiltIn => true;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x) => x.Softmax(Axis);
}
