using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Between floats and integer codes: x = (code − zero point) · scale.</summary>
internal static class QuantizeOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("QuantizeLinear", 3, QuantizeLinear);
        table.Add("DequantizeLinear", 3, DequantizeLinear);
        table.AddSeveral("DynamicQuantizeLinear", 1, DynamicQuantizeLinear);
    }

    /// <summary>Rounds a number of steps to the nearest code, ties to even, and saturates. The zero point gives the dtype.</summary>
    public static Tensor Codes(Tensor steps, Tensor zeroPoint, bool isFourBit = false)
    {
        Require(zeroPoint.DType.IsInteger() && zeroPoint.DType.Size() <= 2, $"codes have 4, 8 or 16 bits, got {zeroPoint.DType.Name()}.");
        var (lowest, highest) = Scalar.Range(zeroPoint.DType);
        double unit = isFourBit ? 16 : 1;
        return (steps.Map(FloatOps.Round) + zeroPoint.Cast(steps.DType))
            .Map(ArithmeticOps.Clip, steps.Like(lowest.Real / unit), steps.Like(Math.Floor(highest.Real / unit))).Cast(zeroPoint.DType);
    }

    private static Tensor QuantizeLinear(Use n)
    {
        n.Ignore("saturate", "precision");
        Tensor x = n[0].Cast(n[1].DType);
        long asked = n.Int("output_dtype", 0);
        Tensor steps = x / Aligned(n, n[1], x);
        if (n.Has(2))
        {
            return Codes(steps, Aligned(n, n[2], x), IsFourBit(n.Translator, n.Node.Inputs[2]));
        }

        ElementType type = asked == 0 ? ElementType.UInt8 : ElementTypes.Of(asked);
        DType dtype = type switch
        {
            ElementType.Int4 => DType.Int8,
            ElementType.UInt4 => DType.UInt8,
            _ => type.Element()?.DType ?? throw type.Lacking($"the result of {n.Node}"),
        };
        return Codes(steps, n.Builder.Integer(0).Cast(dtype), type.IsFourBitInteger());
    }

    /// <summary>Whether a value has 4 bits in the file, though it is held in 8.</summary>
    private static bool IsFourBit(Translator translator, string name) =>
        translator.Once(translator.Model.WidenedFrom, () => FourBitValues(translator.Model)).Contains(name);

    /// <summary>The 4-bit tensors, and what is made of them without a change of type.</summary>
    private static HashSet<string> FourBitValues(OnnxModel model)
    {
        HashSet<string> names = [.. model.WidenedFrom.Where(tensor => tensor.Value.IsFourBitInteger()).Select(tensor => tensor.Key)];
        foreach (OnnxNode node in model.Graph.AllNodes)
        {
            if (node.Op is "Identity" or "Reshape" or "Flatten" or "Squeeze" or "Unsqueeze" or "Transpose" or "Pad"
                && names.Contains(node.Input(0)))
            {
                names.UnionWith(node.Outputs);
            }
        }

        return names;
    }

    private static Tensor DequantizeLinear(Use n)
    {
        n.Ignore("output_dtype");
        Require(n[0].DType.IsInteger(), $"the codes must be integers, got {n[0].DType.Name()}.");
        Tensor scale = Aligned(n, n[1], n[0]), codes = n[0].Cast(scale.DType);
        return (n.Has(2) ? codes - Aligned(n, n[2], codes).Cast(scale.DType) : codes) * scale;
    }

    /// <summary>Lines up with x a number for all of it, for each position along an axis, or for each block along that axis.</summary>
    private static Tensor Aligned(Use n, Tensor numbers, Tensor x)
    {
        long block = n.Int("block_size", 0), along = n.Int("axis", 1);
        if (numbers.FixedShape?.Size == 1)
        {
            return numbers.Reshape();
        }

        int axis = x.Axis(along);
        Require(
            block >= 0 && numbers.Rank == (block > 0 ? x.Rank : 1),
            $"a scale or zero point must have 1 axis, or with blocks as many as x.");
        Expr expected = block > 0 ? Expr.CeilDiv(x.Shape[axis], block) : x.Shape[axis];
        n.Builder.Check(Expr.Equal(numbers.Shape[block > 0 ? axis : 0], expected), "the scales or zero points do not fit the axis.");
        return block == 0
            ? numbers.Aligned(axis, x.Rank)
            : numbers.Take(axis, n.Builder.Range(x.Shape[axis]).Map(ArithmeticOps.FloorDivide, n.Builder.Integer(block)));
    }

    /// <summary>The 256 codes cover the range of x, widened to hold 0.</summary>
    private static GraphValue[] DynamicQuantizeLinear(Use n)
    {
        Tensor x = n[0], zero = x.Like(0);
        int[] all = [.. Enumerable.Range(0, x.Rank)];
        Tensor least = x.Reduce(ReductionOps.Min, all, keepDims: false).Map(ArithmeticOps.Minimum, zero);
        Tensor range = x.Reduce(ReductionOps.Max, all, keepDims: false).Map(ArithmeticOps.Maximum, zero) - least;
        Tensor scale = Tensor.Where(range.Map(ComparisonOps.Equal, zero), x.Like(1), range / byte.MaxValue);
        Tensor zeroPoint = Codes(-least / scale, n.Builder.Integer(0).Cast(DType.UInt8));
        return [Codes(x / scale, zeroPoint), scale, zeroPoint];
    }
}
