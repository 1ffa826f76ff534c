namespace NDNet.Ops;

/// <summary>An operand as a <see cref="Term"/>, so that an op's lowering and its gradient can share their arithmetic.</summary>
internal sealed class LoweredTerm(Emitter e, Operand operand) : Term(operand.Spec)
{
    public static Operand OperandOf(Term term) => ((LoweredTerm)term).Operand;

    private Operand Operand => operand;

    /// <summary>Gives the first result alone.</summary>
    public override Term[] ApplyAll(Op op, Attributes attributes, params ReadOnlySpan<Term> others) =>
        [new LoweredTerm(e, e.Apply(op, attributes, Array.ConvertAll<Term, Operand>([this, .. others], OperandOf)))];

    public override Term Constant(double value) => new LoweredTerm(e, e.Constant(DType, value));

    public override Term Beside(Term other) => this;
}
