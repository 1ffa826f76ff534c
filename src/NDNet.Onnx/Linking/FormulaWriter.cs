using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>Spells an instruction's settings as the formulas of a stored node.</summary>
/// <param name="nearby">An axis close at hand that has a given length, if there is one. That lets a layer run alone.</param>
/// <param name="numberOf">A tensor's number in the stored graph.</param>
internal sealed class FormulaWriter(Func<Expr, Formula?> nearby, Func<Tensor, int> numberOf)
{
    public Formula Write(object setting) => setting switch
    {
        Expr value => Number(value),
        Expr[] list => Formula.ListOf(list.Select(Number)),
        Condition condition => Truth(condition.Value),
        Formula formula => formula,
        _ => Formula.Of(setting),
    };

    private Formula Number(Expr value)
    {
        if (value.Constant is { } constant)
        {
            return Formula.Of(constant);
        }

        return nearby(value) ?? value.Terms.Reverse().Select(Product).Aggregate((sum, term) => Formula.Call("add", sum, term));
    }

    private Formula Product(Expr.Term term) => term.Factors.Select(Number).Append(Formula.Of(term.Coefficient))
        .Aggregate((product, factor) => Algebra.Apply("mul", product, factor));

    private Formula Number(Atom atom) => nearby(atom) ?? atom switch
    {
        Atom.Length length => new Formula.Dim(numberOf(length.Tensor), length.Axis),
        Atom.Item { Tensor.DType: not DType.Bool } item => new Formula.Item(numberOf(item.Tensor), item.Index),
        Atom.Item or Atom.Function { Name: "less" or "equal" } => Formula.Call("select", Truth(atom), Formula.Of(1L), Formula.Of(0L)),
        Atom.Function { Name: "select", Arguments: [var condition, var chosen, var other] } =>
            Algebra.Select(Truth(condition), Number(chosen), Number(other)),
        Atom.Function { Name: "broadcast" } call => call.Arguments.Select(Number)
            .Aggregate((rest, length) => Formula.Call("select", Formula.Call("equal", length, Formula.Of(1L)), rest, length)),
        _ => Formula.Call(((Atom.Function)atom).Name, Array.ConvertAll(atom.Arguments, Number)),
    };

    private Formula Truth(Expr value) => Plain(value.Atom) ?? (Plain(Expr.Not(value).Atom) is { } opposite
        ? Algebra.Not(opposite)
        : Algebra.Not(Algebra.Apply("equal", Number(value), Formula.Of(0L))));

    /// <summary>Null unless a stored formula gives the atom as a bool.</summary>
    private Formula? Plain(Atom? atom) => atom switch
    {
        Atom.Item { Tensor.DType: DType.Bool } item => new Formula.Item(numberOf(item.Tensor), item.Index),
        Atom.Function { Name: "less" or "equal" } call => Formula.Call(call.Name, Array.ConvertAll(call.Arguments, Number)),
        _ => null,
    };
}
