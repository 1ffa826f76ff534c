using static NDNet.Layers.Formula;

namespace NDNet.Layers;

/// <summary>Spells a formula as Python would, for messages.</summary>
/// <param name="nameOf">What a length is called.</param>
internal sealed class FormulaText(Func<Dim, string> nameOf)
{
    public string Of(Formula formula) => formula switch
    {
        Dim dim => nameOf(dim),
        Function { Name: "not", Arguments: [Function { Name: "less" } less] } => Infix(">=", less.Arguments),
        Function { Name: "not", Arguments: [Function { Name: "equal" } equal] } => Infix("!=", equal.Arguments),
        Function { Name: "or" } any => string.Join(" or ", any.Arguments.Select(Of)),
        Function call when Symbol(call.Name) is { } symbol => Infix(symbol, call.Arguments),
        Function call => $"{call.Name}({string.Join(", ", call.Arguments.Select(Of))})",
        _ => formula.ToString(),
    };

    private static string? Symbol(string function) => function switch
    {
        "add" => "+",
        "mul" => "*",
        "div" => "/",
        "floordiv" => "//",
        "mod" => "%",
        "less" => "<",
        "equal" => "==",
        _ => null,
    };

    private string Infix(string symbol, Formula[] operands)
    {
        bool compares = symbol is "<" or ">=" or "==" or "!=";
        if (compares && operands is [Constant, not Constant])
        {
            return Infix(symbol switch { "<" => ">", ">=" => "<=", _ => symbol }, [operands[1], operands[0]]);
        }

        return string.Join($" {symbol} ", operands.Select(operand =>
            !compares && operand is Function call && Symbol(call.Name) is not null ? $"({Of(operand)})" : Of(operand)));
    }
}
