using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>What goes beyond sums and products. Each makes a new atom, unless the arguments' bounds or form settle the result.</summary>
internal sealed partial class Expr
{
    public static Expr Min(Expr a, Expr b) => InOrder(a, b)?.Lesser
        ?? new Atom.Function("min", Sorted(a, b), Math.Min(a.Least, b.Least), Math.Min(a.Greatest, b.Greatest));

    public static Expr Max(Expr a, Expr b) => InOrder(a, b)?.Greater
        ?? new Atom.Function("max", Sorted(a, b), Math.Max(a.Least, b.Least), Math.Max(a.Greatest, b.Greatest));

    /// <summary>1 if a &lt; b, and else 0.</summary>
    public static Expr Less(Expr a, Expr b)
    {
        if (AtMost(b, a))
        {
            return 0;
        }

        bool isAlwaysLess = a.Constant < b.Constant || (a - b).Greatest < 0;
        return isAlwaysLess ? 1 : (Expr)new Atom.Function("less", [a, b], 0, 1);
    }

    /// <summary>1 if a = b, and else 0.</summary>
    public static Expr Equal(Expr a, Expr b)
    {
        if (a == b)
        {
            return 1;
        }

        bool alwaysDiffer = Less(a, b) == 1 || Less(b, a) == 1;
        return alwaysDiffer ? 0 : (Expr)new Atom.Function("equal", Sorted(a, b), 0, 1);
    }

    public static Expr Not(Expr condition) => 1 - condition;

    /// <summary>The condition is 0 or 1. Only the side that it chooses is evaluated.</summary>
    public static Expr Select(Expr condition, Expr chosen, Expr other) => condition.Constant switch
    {
        0 => other,
        1 => chosen,
        _ when chosen == other => chosen,
        _ => new Atom.Function(
            "select", [condition, chosen, other], Math.Min(chosen.Least, other.Least), Math.Max(chosen.Greatest, other.Greatest)),
    };

    /// <summary>⌊a / b⌋.</summary>
    public static Expr FloorDiv(Expr a, Expr b)
    {
        Require(b != 0, $"arithmetic on lengths divides by zero.");
        if (a.Constant is { } x && b.Constant is { } y)
        {
            return (long)FormulaFunctions.Apply("floordiv", x, y)!;
        }

        if (b.Constant is not (> 0 and long divisor))
        {
            double most = Math.Max(Math.Abs(a.Least), Math.Abs(a.Greatest));
            return Quotient(a, b) ?? new Atom.Function("floordiv", [a, b], a.Least >= 0 && b.Least >= 0 ? 0 : -most, most);
        }

        Expr rest = Remainder(a, divisor);
        Expr whole = Sum([.. (a - rest).Terms.Select(term => term.Over(b.Terms[0])!)]);
        if (rest.Least >= 0 && rest.Greatest < divisor)
        {
            return whole;
        }

        // ⌊(⌊x / c⌋ + k) / d⌋ = ⌊(x + k·c) / (c·d)⌋, so a chain of strides stays one division.
        if (rest.Terms[^1] is { Coefficient: 1, Factors: [Atom.Function { Name: "floordiv", Arguments: [var inner, var by] } nested] }
            && (rest - nested).Constant is { } offset && by.Constant is > 0 and < int.MaxValue && divisor < int.MaxValue)
        {
            return whole + FloorDiv(inner + (offset * by), by * b);
        }

        return whole + new Atom.Function("floordiv", [rest, b], Math.Floor(rest.Least / divisor), Math.Floor(rest.Greatest / divisor));
    }

    /// <summary>⌈a / b⌉.</summary>
    public static Expr CeilDiv(Expr a, Expr b) => b.Least > 0 && b.Greatest <= int.MaxValue ? FloorDiv(a + b - 1, b) : -FloorDiv(-a, b);

    /// <summary>The remainder that has the sign of b.</summary>
    public static Expr Mod(Expr a, Expr b)
    {
        Require(b != 0, $"arithmetic on lengths divides by zero.");
        Expr rest = b.Constant is > 0 and long divisor ? Remainder(a, divisor) : a;
        return rest.Constant is { } x && b.Constant is { } y ? FormulaFunctions.Modulo(x, y)
            : (Expr)new Atom.Function("mod", [rest, b], Math.Min(b.Least + 1, 0), Math.Max(b.Greatest - 1, 0));
    }

    /// <summary>The length to which two lengths broadcast, if they do: b if a is 1, and else a.</summary>
    public static Expr Broadcast(Expr a, Expr b)
    {
        if (a == 1 || b == 1)
        {
            return a == 1 ? b : a;
        }

        if (a == b || a.Constant is not null || b.Constant is not null)
        {
            return a.Constant is null ? b : a;
        }

        Expr[] all = Sorted([.. Parts(a).Union(Parts(b))]);
        return new Atom.Function("broadcast", all, Math.Min(a.Least, b.Least), Math.Max(a.Greatest, b.Greatest));

        static Expr[] Parts(Expr length) => length.Atom is Atom.Function { Name: "broadcast" } nested ? nested.Arguments : [length];
    }

    /// <summary>Its value, or null if that of a length or an item is, or if it divides by zero.</summary>
    public long? Evaluate(Func<Atom, long?> valueOf)
    {
        long? sum = 0;
        foreach (Term term in Terms)
        {
            long? product = term.Coefficient;
            foreach (Atom atom in term.Factors)
            {
                product = Apply("mul", product, atom is Atom.Function call ? Evaluate(call, valueOf) : valueOf(atom));
            }

            sum = Apply("add", sum, product);
        }

        return sum;
    }

    private static long? Evaluate(Atom.Function call, Func<Atom, long?> valueOf)
    {
        long?[] values = Array.ConvertAll(call.Arguments, argument => argument.Evaluate(valueOf));
        return call.Name switch
        {
            "select" => values[0] is null ? null : values[values[0] == 0 ? 2 : 1],
            "broadcast" => values.FirstOrDefault(value => value != 1, 1),
            _ => Apply(call.Name, values[0], values[1]),
        };
    }

    private static long? Apply(string function, long? a, long? b) => a is null || b is null ? null
        : FormulaFunctions.Apply(function, a, b) switch { bool holds => holds ? 1 : 0, var number => (long?)number };

    /// <summary>Null unless one is known never to pass the other.</summary>
    private static (Expr Lesser, Expr Greater)? InOrder(Expr a, Expr b)
    {
        if (AtMost(a, b))
        {
            return (a, b);
        }

        return AtMost(b, a) ? (b, a) : null;
    }

    /// <summary>Whether a ≤ b is known to hold always.</summary>
    private static bool AtMost(Expr a, Expr b)
    {
        if (a.Constant is { } x && b.Constant is { } y)
        {
            return x <= y;
        }

        return (a - b).Greatest <= 0
            || (a.Atom is Atom.Function { Name: "min" } least && least.Arguments.Contains(b))
            || (b.Atom is Atom.Function { Name: "max" } most && most.Arguments.Contains(a));
    }

    /// <summary>What is left of a once multiples of the divisor are taken out.</summary>
    private static Expr Remainder(Expr a, long divisor) => Sum([.. a.Terms
        .Where(term => term.Coefficient % divisor != 0)
        .Select(term => term.Factors is [] ? new(FormulaFunctions.Modulo(term.Coefficient, divisor), []) : term)]);

    /// <summary>a / b, if b is one term that divides each of a's, or if the quotient is one term.</summary>
    private static Expr? Quotient(Expr a, Expr b)
    {
        Term[] quotients = [.. a.Terms.Select(term => term.Over(b.Terms[0])).OfType<Term>()];
        return quotients.Select(term => new Expr([term])).Prepend(Sum([.. quotients])).FirstOrDefault(quotient => quotient * b == a);
    }

    private static Expr[] Sorted(params Expr[] items) => [.. items.OrderBy(item => item._key, StringComparer.Ordinal)];
}
