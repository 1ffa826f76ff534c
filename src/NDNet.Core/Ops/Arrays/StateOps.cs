using NDNet.Storage;

namespace NDNet.Ops;

internal static class StateOps
{
    public static readonly Op NextState = new NextStateOp();
}

/// <summary>Inputs: some state, and what replaces it once the call or the step has succeeded.</summary>
internal sealed class NextStateOp() : Op("next_state", 2)
{
    public override bool IsDifferentiable => false;

    public override (int Input, int Output)[] Updates(Attributes a) => [(0, 0)];

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => [e.Clone(x[1])];

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0] == x[1], $"state of {x[0]} cannot be replaced by {x[1]}.");
        return [x[0]];
    }
}
