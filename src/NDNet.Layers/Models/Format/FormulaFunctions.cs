namespace NDNet.Layers;

/// <summary>
/// The functions that a <see cref="Formula"/> may call. They mean what Python's operators do, except that integers saturate.
/// </summary>
internal static class FormulaFunctions
{
    public static bool Takes(string name, int arguments) => name switch
    {
        Formula.Training or Formula.TrainingUnfrozen => arguments == 0,
        "sqrt" or "floor" or "not" => arguments == 1,
        "add" or "mul" or "floordiv" or "mod" or "div" or "min" or "max" or "less" or "equal" => arguments == 2,
        "select" => arguments == 3,
        "or" => arguments >= 2,
        _ => false,
    };

    /// <summary>A function of one value or of two. Null if it has no result for them.</summary>
    public static object? Apply(string name, object first, object? second) => (first, second) switch
    {
        (bool a, null) => name == "not" ? !a : null,
        (long a, long b) when name != "div" => OfIntegers(name, a, b),
        (long a, null) when name == "floor" => a,
        (long or double, null) => OfReal(name, Real(first)),
        (long or double, long or double) => OfReals(name, Real(first), Real(second)),
        _ => null,
    };

    public static double Real(object number) => number is long whole ? whole : (double)number;

    /// <summary>Whether a reader of format 1 takes this call, whatever the lengths.</summary>
    public static bool IsInFormat1(Formula.Function call) => call.Name switch
    {
        Formula.Training or Formula.TrainingUnfrozen or "mul" or "div" or "sqrt" => true,
        "add" => Array.TrueForAll(call.Arguments, IsWhole),
        "floordiv" => call.Arguments[1] is Formula.Constant { Value: > 0L },
        _ => false,
    };

    /// <summary>Whether its value is always an integer.</summary>
    public static bool IsWhole(Formula formula) => formula switch
    {
        Formula.Dim or Formula.Constant { Value: long } or Formula.Function { Name: "floordiv" or "mod" or "floor" } => true,
        Formula.Function { Name: "add" or "mul" or "min" or "max" } call => Array.TrueForAll(call.Arguments, IsWhole),
        Formula.Function { Name: "select", Arguments: [_, var chosen, var other] } => IsWhole(chosen) && IsWhole(other),
        _ => false,
    };

    /// <summary>The remainder that has the sign of the divisor.</summary>
    public static long Modulo(long a, long b) => (long)(((Int128)a % b + b) % b);

    private static object? OfIntegers(string name, long a, long b) => name switch
    {
        "add" => long.CreateSaturating((Int128)a + b),
        "mul" => long.CreateSaturating((Int128)a * b),
        "floordiv" when b != 0 => long.CreateSaturating(((Int128)a - Modulo(a, b)) / b),
        "mod" when b != 0 => Modulo(a, b),
        "min" => Math.Min(a, b),
        "max" => Math.Max(a, b),
        "less" => a < b,
        "equal" => a == b,
        _ => null,
    };

    private static object? OfReals(string name, double a, double b) => name switch
    {
        "add" => a + b,
        "mul" => a * b,
        "div" => a / b,
        "min" => Math.Min(a, b),
        "max" => Math.Max(a, b),
        "less" => a < b,
        "equal" => a == b,
        _ => null,
    };

    private static object? OfReal(string name, double a) => name switch
    {
        "sqrt" => Math.Sqrt(a),
        "floor" when double.IsFinite(a) => (object)long.CreateSaturating(Math.Floor(a)),
        _ => null,
    };
}
