using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>A number that shapes an activation.</summary>
/// <param name="Name">Its attribute, or null if it is always the default.</param>
/// <param name="Default">Its value where the activation is chosen by name. Files rely on it.</param>
/// <param name="IsLimit">Whether it may be infinite.</param>
/// <param name="IsDivisor">Whether 0 is refused.</param>
internal readonly record struct ActivationSetting(string? Name, double Default, bool IsLimit = false, bool IsDivisor = false)
{
    public double Read(Attributes a)
    {
        double value = Name is null ? Default : a.Real(Name);
        Require(
            (IsLimit ? !double.IsNaN(value) : double.IsFinite(value)) && !(IsDivisor && value == 0),
            $"{Name} must be a {(IsLimit ? "" : "finite ")}number{(IsDivisor ? " other than 0" : "")}, got {value}.");
        return value;
    }
}

/// <summary>An activation whose slope needs only its input. Its settings are its attributes.</summary>
internal sealed class ActivationOp<TFunction> : Op
    where TFunction : IActivation
{
    /// <summary>The backward op's. Null if the function is made of straight pieces.</summary>
    private readonly Curvature? _curvature;

    public ActivationOp(string name, ActivationSetting a = default, ActivationSetting b = default, Curvature? curvature = null)
        : base(name, 1)
    {
        (A, B) = (a, b);
        BackwardOp = new(this, curvature);
    }

    private ActivationOp(ActivationOp<TFunction> forward, Curvature? curvature)
        : base(forward.Name + "_backward", 2, stored: false)
    {
        (A, B) = (forward.A, forward.B);
        _curvature = curvature;
    }

    /// <summary>Null in the backward op itself, whose inputs are the gradient and x.</summary>
    public ActivationOp<TFunction>? BackwardOp { get; }

    public ActivationSetting A { get; }

    public ActivationSetting B { get; }

    public override bool IsPointwise => true;

    /// <summary>The attributes for these values of the settings.</summary>
    public Attributes With(double a = 0, double b = 0) =>
        new((A.Name!, A.Name is null ? null : a), (B.Name!, B.Name is null ? null : b));

    public override void Gradient(Backward b)
    {
        Attributes a = b.Attributes;
        if (BackwardOp is not null)
        {
            b.Give(0, () => b.Grad.Apply(BackwardOp, a, b.X));
            return;
        }

        b.Give(0, () => b.Grad.Apply(this, a, b.Input(1)));
        b.Give(1, () => _curvature is null ? b.Grad * 0 : b.Grad * b.X * _curvature(b.Input(1), A.Read(a), B.Read(a)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        _ = (A.Read(a), B.Read(a));
        return [new(Common(x, Domain.Float), Axes.Broadcast(x[0].Shape, x[^1].Shape))];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        RowFunction function = BackwardOp is null ? ActivationLoops<T, TFunction>.Gradients : ActivationLoops<T, TFunction>.Values;
        return [e.Map(function, y[0], [.. x, e.Constant(y[0].DType, A.Read(a)), e.Constant(y[0].DType, B.Read(a))])];
    }
}
