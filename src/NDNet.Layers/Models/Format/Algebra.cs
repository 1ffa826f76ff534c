using static NDNet.Layers.Formula;

namespace NDNet.Layers;

/// <summary>Builds formulas, and simplifies them where that changes no value.</summary>
internal static class Algebra
{
    public static Formula Apply(string name, params Formula[] arguments) => (name, arguments) switch
    {
        ("select", [var condition, var chosen, var other]) => Select(condition, chosen, other),
        ("or", _) => Or(arguments),
        (_, [Constant a]) when FormulaFunctions.Apply(name, a.Value, null) is { } value => Of(value),
        (_, [Constant a, Constant b]) when FormulaFunctions.Apply(name, a.Value, b.Value) is { } value => Of(value),
        ("not", [Function { Name: "not", Arguments: [var condition] }]) => condition,
        ("add", [var a, Constant { Value: 0L }]) when FormulaFunctions.IsWhole(a) => a,
        ("mul" or "floordiv", [var a, Constant { Value: 1L }]) => a,
        ("mul", [Constant { Value: 1L }, var b]) => b,
        ("min" or "max", [var a, var b]) when a == b => a,
        ("less" or "equal", [var a, var b]) when a == b && FormulaFunctions.IsWhole(a) => Of(name == "equal"),
        ("floor", [var a]) => Floor(a),
        _ => Call(name, arguments),
    };

    public static Formula Not(Formula condition) => Apply("not", condition);

    public static Formula Less(Formula a, Formula b) => Apply("less", a, b);

    /// <summary>slope · term + offset.</summary>
    public static Formula Affine(Formula term, long slope, long offset) => Apply("add", Apply("mul", term, Of(slope)), Of(offset));

    public static Formula AsReal(Formula number) => FormulaFunctions.IsWhole(number) ? Apply("mul", Of(1.0), number) : number;

    public static Formula Or(IEnumerable<Formula> conditions)
    {
        Formula[] open = [.. conditions.SelectMany(Alternatives).Where(condition => condition != Of(false)).Distinct()];
        return open.Contains(Of(true)) ? Of(true) : open switch
        {
            [] => Of(false),
            [var only] => only,
            _ => Call("or", open),
        };

        static Formula[] Alternatives(Formula condition) => condition is Function { Name: "or" } any ? any.Arguments : [condition];
    }

    public static Formula Select(Formula condition, Formula chosen, Formula other) => condition switch
    {
        _ when chosen == other => chosen,
        Constant { Value: bool holds } => holds ? chosen : other,
        Function { Name: "not", Arguments: [var opposite] } => Select(opposite, other, chosen),
        Function { Name: "less", Arguments: [var a, var b] } when FormulaFunctions.IsWhole(a) && FormulaFunctions.IsWhole(b)
            && ((a, b) == (chosen, other) || (b, a) == (chosen, other)) => Call(a == chosen ? "min" : "max", a, b),
        _ => Call("select", condition, chosen, other),
    };

    /// <summary>A rounded quotient of lengths is an integer division, which a float64 gives exactly below 2⁵³.</summary>
    private static Formula Floor(Formula number) => number switch
    {
        _ when FormulaFunctions.IsWhole(number) => number,
        Function { Name: "div", Arguments: [var a, Constant { Value: > 0L } b] } when FormulaFunctions.IsWhole(a) =>
            Apply("floordiv", a, b),
        Function { Name: "mul", Arguments: [Function { Name: "div", Arguments: [var a, var b] }, Constant { Value: -1L } minus] } =>
            Floor(Apply("div", Apply("mul", a, minus), b)),
        _ => Call("floor", number),
    };
}
