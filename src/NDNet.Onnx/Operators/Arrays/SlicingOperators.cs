using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Operators that cut axes, or extend them.</summary>
internal static class SlicingOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Slice", 5, Slice);
        table.AddSeveral("Split", 2, Split);
        table.Add("Pad", 4, Pad);
        table.Add("CenterCropPad", 2, CenterCropPad);
    }

    private static Tensor Slice(Use n)
    {
        Expr[] starts = n.Setting(1, "starts") ?? throw Errors.Value($"the starts are required.");
        Expr[] ends = n.Setting(2, "ends") ?? throw Errors.Value($"the ends are required.");
        Expr[] axes = n.Setting(3, "axes") is [_, ..] named ? named : AxisSettings.First(starts.Length);
        Expr[] steps = n.Setting(4) is [_, ..] given ? given : [.. starts.Select(_ => (Expr)1)];
        Require(
            ends.Length == starts.Length && axes.Length == starts.Length && steps.Length == starts.Length,
            $"starts, ends, axes and steps must have one length.");
        Tensor x = n[0];
        x.CheckAxes(axes);
        for (int i = 0; i < starts.Length; i++)
        {
            var (start, end) = PythonBounds(n[0].LengthOf(axes[i]), starts[i], ends[i], steps[i]);
            x = axes[i].Constant is { } axis
                ? x.Slice(x.Axis(axis), start, end, steps[i])
                : n.Builder.Emit(
                    SlicingOps.Slice, [x], x.DType, new Expr?[x.Rank],
                    ("axis", axes[i]), ("start", start), ("stop", end), ("step", steps[i]));
        }

        return x;
    }

    /// <summary>
    /// Bounds differ from Python's only in going backwards: a start before the first element takes that element, and ONNX Runtime
    /// reads the largest int32 or int64 as no end.
    /// </summary>
    private static (Expr Start, Expr End) PythonBounds(Expr length, Expr start, Expr end, Expr step)
    {
        Expr isBackward = Expr.Less(step, 0);
        Expr isEarly = start.Least >= -1 ? 0 : Expr.Less(start, -length);
        Expr isOpen = end.Constant is null && !end.ReadsData ? 0 : Expr.Max(Expr.Equal(end, int.MaxValue), Expr.Equal(end, long.MaxValue));
        return (Expr.Select(Expr.Min(isBackward, isEarly), 0, start), Expr.Select(Expr.Min(isBackward, isOpen), -long.MaxValue, end));
    }

    private static Tensor[] Split(Use n)
    {
        Tensor x = n[0];
        int axis = n.Axis(x, 0), count = n.Node.Outputs.Length;
        Expr length = x.Shape[axis];
        Require(count > 0 && n.Int("num_outputs", count) == count, $"num_outputs must be the number of outputs, which is {count}.");
        Expr[] sizes = n.Setting(1, "split") is [_, ..] given ? given : EqualSizes(length, count, lastMayBeShort: n.Opset >= 18);
        Require(sizes.Length == count, $"expected a length for each of {count} outputs, got {sizes.Length}.");
        return x.Split(axis, sizes);
    }

    private static Expr[] EqualSizes(Expr length, int count, bool lastMayBeShort)
    {
        Expr most = Expr.CeilDiv(length, count);
        return [.. Enumerable.Repeat(most, count - 1), lastMayBeShort ? length - (most * (count - 1)) : most];
    }

    private static Tensor Pad(Use n)
    {
        Expr[] pads = n.Setting(1, "pads") ?? throw Errors.Value($"the pads are required.");
        Expr[] axes = n.Setting(3) ?? AxisSettings.First(n[0].Rank);
        Require(pads.Length == 2 * axes.Length, $"expected {2 * axes.Length} pads, two for each axis, got {pads.Length}.");
        string mode = n.Choice("mode", "constant", "edge", "reflect", "wrap");

        Tensor x = n[0], value = n.Optional(2)?.Reshape() ?? x.Like(n.Float("value", 0));
        x.CheckAxes(axes);
        Expr[] before = x.PerAxis(axes, pads[..axes.Length]), after = x.PerAxis(axes, pads[axes.Length..]);
        for (int axis = 0; axis < x.Rank; axis++)
        {
            x = mode == "constant"
                ? PadOrCrop(x, axis, before[axis], after[axis], value)
                : Extend(Crop(x, axis, before[axis], after[axis]), axis, Expr.Max(before[axis], 0), Expr.Max(after[axis], 0), mode);
        }

        return x;
    }

    private static Tensor CenterCropPad(Use n)
    {
        Expr[] lengths = n[1].Items();
        Expr[] axes = n.Ints("axes") is { } named ? Array.ConvertAll(named, axis => (Expr)axis) : AxisSettings.First(n[0].Rank);
        Require(lengths.Length == axes.Length, $"expected a length for each of {axes.Length} axes, got {lengths.Length}.");
        Tensor x = n[0];
        x.CheckAxes(axes);
        foreach (var (axis, length) in AxisSettings.Known(axes)!.Select(axis => x.Axis(axis)).Zip(lengths))
        {
            Expr added = Expr.Max(length - x.Shape[axis], 0), cut = Expr.Max(x.Shape[axis] - length, 0);
            n.Builder.Check(Expr.Less(-1, length), "a length cannot be negative.");
            x = x.Pad(axis, Expr.FloorDiv(added, 2), Expr.CeilDiv(added, 2), x.Like(0)).Narrow(axis, Expr.FloorDiv(cut, 2), length);
        }

        return x;
    }

    /// <summary>A negative width may cut into the padding of the other end.</summary>
    private static Tensor PadOrCrop(Tensor x, int axis, Expr before, Expr after, Tensor value) =>
        Crop(x.Pad(axis, Expr.Max(before, 0), Expr.Max(after, 0), value), axis, before, after);

    /// <summary>Cuts off what negative widths ask for.</summary>
    private static Tensor Crop(Tensor x, int axis, Expr before, Expr after)
    {
        Expr start = -Expr.Min(before, 0), length = x.Shape[axis] - start + Expr.Min(after, 0);
        x.Builder.Check(Expr.Less(-1, length), $"the pads cut off more than axis {axis} has.");
        return x.Narrow(axis, start, length);
    }

    /// <summary>Pads an axis with its own elements.</summary>
    private static Tensor Extend(Tensor x, int axis, Expr before, Expr after, string mode)
    {
        if (before == 0 && after == 0)
        {
            return x;
        }

        GraphBuilder builder = x.Builder;
        Expr length = x.Shape[axis];
        builder.Check(Expr.Max(Expr.Less(0, length), Expr.Equal(before + after, 0)), "an empty axis can be padded only with a constant.");
        Tensor places = builder.Range(before + length + after) - builder.Integer(before);
        if (mode != "reflect")
        {
            return x.Take(axis, mode == "wrap"
                ? places.Map(ArithmeticOps.Remainder, builder.Integer(Expr.Max(length, 1)))
                : places.Clip(builder.Integer(0), builder.Integer(length - 1)));
        }

        Tensor period = builder.Integer(Expr.Max((2 * length) - 2, 1)), phase = places.Map(ArithmeticOps.Remainder, period);
        return x.Take(axis, phase.Map(ArithmeticOps.Minimum, period - phase));
    }
}
