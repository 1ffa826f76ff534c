using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>
/// Puts ops back together where an exporter spelled them out. Each rule looks back from a node's result, within its layer, and
/// records the one op on the pattern's inputs. The pattern's own ops are then dropped, unless something else reads them.
/// </summary>
internal static class Patterns
{
    public static Tensor Apply(Tensor y)
    {
        Tensor? fused = y.Producer?.Op.Name switch
        {
            "pow" => Power(y),
            "multiply" => Gated(y) ?? Gelu(y) ?? NormWeight(y),
            "divide" => LayerNorm(y) ?? Gelu(y),
            "add" => NormBias(y),
            "matmul" => AttentionPattern.Apply(y),
            _ => null,
        };

        // A number in the pattern may have more axes than the array.
        return fused?.Rank == y.Rank ? fused : y;
    }

    /// <summary>The array and the number that a product or a quotient was made from; or else itself and 1.</summary>
    public static (Tensor X, double Factor) Unscaled(Tensor y)
    {
        if (y.MadeBy(ArithmeticOps.Divide) is [var x, { Number: { } divisor }])
        {
            return (x, 1 / divisor);
        }

        return Beside(y, ArithmeticOps.Multiply) ?? (y, 1);
    }

    /// <summary>The inputs of a commutative op, in both orders.</summary>
    public static (Tensor First, Tensor Second)[] Operands(Tensor y, Op op) => y.MadeBy(op) is [var a, var b] ? [(a, b), (b, a)] : [];

    private static (Tensor X, double Number)? Beside(Tensor y, Op op)
    {
        foreach (var (x, other) in Operands(y, op))
        {
            if (other.Number is { } number)
            {
                return (x, number);
            }
        }

        return null;
    }

    /// <summary>As near as the dtype of an array can say.</summary>
    private static bool Is(double given, double meant, Tensor array) =>
        Math.Abs(given - meant) <= (array.DType == DType.Float32 ? 2e-7 : 4e-16) * Math.Abs(meant);

    private static Tensor? Power(Tensor y) => y.MadeBy(ArithmeticOps.Pow) switch
    {
        [var x, { Number: 2 }] => x.Map(ArithmeticOps.Square),
        [var x, { Number: 3 }] => x.Map(ArithmeticOps.Square) * x,
        _ => null,
    };

    /// <summary>SiLU and HardSwish.</summary>
    private static Tensor? Gated(Tensor y)
    {
        foreach (var (x, gate) in Operands(y, ArithmeticOps.Multiply))
        {
            if (gate.MadeBy(ActivationOps.Sigmoid)?[0] == x)
            {
                return x.Map(ActivationOps.Silu);
            }

            if (gate.MadeBy(ActivationOps.HardSigmoid)?[0] == x
                && gate.Producer!.Settings is var line && Is(line.Real("alpha"), 1.0 / 6, x) && line.Real("beta") == 0.5)
            {
                return x.Map(ActivationOps.HardSwish);
            }
        }

        return null;
    }

    /// <summary>½·x·(1 + erf(x / √2)), or its form with tanh, with the products in any order.</summary>
    private static Tensor? Gelu(Tensor y)
    {
        var (product, outer) = Unscaled(y);
        foreach (var (left, right) in Operands(product, ArithmeticOps.Multiply))
        {
            var (gate, inner) = Unscaled(right);
            if (Beside(gate, ArithmeticOps.Add) is ({ } curve, 1) && GeluCurve(curve) is ({ } x, { } op))
            {
                var (own, factor) = left == x ? (x, 1) : Unscaled(left);
                return own == x && outer * inner * factor == 0.5 ? x.Map(op) : null;
            }
        }

        return null;
    }

    private static (Tensor X, Op Op)? GeluCurve(Tensor curve)
    {
        if (curve.MadeBy(ActivationOps.Erf) is [var ratio])
        {
            return Unscaled(ratio) is var (x, factor) && Is(factor, Math.Sqrt(0.5), x) ? (x, ActivationOps.Gelu) : null;
        }

        var (sum, slope) = curve.MadeBy(TrigonometricOps.Tanh) is [var argument] ? Unscaled(argument) : (curve, 0);
        foreach (var (x, term) in Is(slope, Math.Sqrt(2 / Math.PI), sum) ? Operands(sum, ArithmeticOps.Add) : [])
        {
            var (cube, factor) = Unscaled(term);
            bool isCube = Operands(cube, ArithmeticOps.Multiply).Any(pair => pair.First == x && Root(pair.Second) == x);
            if (isCube && Is(factor, 0.044715, x))
            {
                return (x, ActivationOps.GeluTanh);
            }
        }

        return null;
    }

    /// <summary>What a square was made from.</summary>
    private static Tensor? Root(Tensor square) =>
        square.MadeBy(ArithmeticOps.Square)?[0] ?? (square.MadeBy(ArithmeticOps.Multiply) is [var a, var b] && a == b ? a : null);

    /// <summary>d / √(mean(d²) + eps), where d = x − mean(x).</summary>
    private static Tensor? LayerNorm(Tensor y)
    {
        if (y.MadeBy(ArithmeticOps.Divide) is not [var centred, var deviation] || deviation.MadeBy(ArithmeticOps.Sqrt) is not [var sum]
            || Beside(sum, ArithmeticOps.Add) is not ({ } variance, >= 0 and var epsilon)
            || LastAxesMean(variance) is not ({ } square, var axis))
        {
            return null;
        }

        return Centred(centred, axis) is { } x && Root(square) is { } root && Centred(root, axis) == x
            ? NormalizationOperators.Standardized(x, axis, epsilon)
            : null;

        static Tensor? Centred(Tensor d, int axis) =>
            d.MadeBy(ArithmeticOps.Subtract) is [var x, var mean] && LastAxesMean(mean) == (x, axis) ? x : null;
    }

    /// <summary>The input of a mean that keeps its axes, and the first of those, if they are the last ones.</summary>
    private static (Tensor X, int Axis)? LastAxesMean(Tensor mean) =>
        mean.MadeBy(ReductionOps.Mean) is [var x] && mean.Rank == x.Rank && mean.Producer!.Evaluate(_ => null) is { } settings
        && settings.Has("axes") && settings.List("axes") is [_, ..] axes && axes.Min(x.Axis) == x.Rank - axes.Length
            ? (x, x.Rank - axes.Length)
            : null;

    private static Tensor? NormWeight(Tensor y) => WithParameter(y, ArithmeticOps.Multiply, inputs: 1);

    private static Tensor? NormBias(Tensor y) => WithParameter(y, ArithmeticOps.Add, inputs: 2);

    /// <summary>Gives a LayerNorm that has so many inputs its next one.</summary>
    private static Tensor? WithParameter(Tensor y, Op op, int inputs)
    {
        foreach (var (norm, parameter) in Operands(y, op))
        {
            if (norm.MadeBy(LayerNormOps.LayerNorm) is { } given && given.Length == inputs && parameter.Source is not null
                && norm.Producer!.Settings is var settings && parameter.Shape.SequenceEqual(norm.Shape.AsSpan((int)settings.Whole("axis"))))
            {
                return y.Builder.Emit(LayerNormOps.LayerNorm, [.. given, parameter], y.DType, y.Shape, [.. settings.Items!]);
            }
        }

        return null;
    }
}
