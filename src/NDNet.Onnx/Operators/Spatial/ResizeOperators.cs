using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>An axis that Resize changes.</summary>
/// <param name="Axis">Its place.</param>
/// <param name="Length">The result's length, if the node gives that.</param>
/// <param name="Scale">A float32 without axes, if the node gives that.</param>
/// <param name="Place">Its place in the node's lists.</param>
internal sealed record ResizedAxis(int Axis, Expr? Length, Tensor? Scale, int Place);

/// <summary>Resize and Upsample. Lengths and coordinates are found in float32, as ONNX Runtime finds them.</summary>
internal static class ResizeOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Resize", 4, Resize, Lacks);
        table.Add("Upsample", 2, Resize, Lacks);
    }

    private static string? Lacks(OnnxNode node) =>
        Choices.Lack(node, "mode", "nearest", "linear", "bilinear", "cubic")
        ?? Choices.Lack(node, "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
        ?? Choices.Lack(node, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
        ?? Choices.Lack(
            node, "coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
            "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize");

    private static Tensor Resize(Use n)
    {
        Tensor x = n[0];
        var interpolation = new Interpolation(n);
        ResizedAxis[] axes = [.. Targets(n, x).Where(axis => !interpolation.Keeps(x, axis)).OrderBy(axis => axis.Axis)];
        if (!x.DType.IsFloat() || !Array.TrueForAll(axes, interpolation.FitsOp))
        {
            return interpolation.Gather(x, axes);
        }

        ResizedAxis[] all = [.. Enumerable.Range(0, x.Rank).Select(place => Array.Find(axes, axis => axis.Axis == place))!];
        int[] places = x.Rank == 4 && axes is [{ Axis: >= 2 }] ? [2, 3] : Array.ConvertAll(axes, axis => axis.Axis);
        foreach (int[] pair in Images.Pairs(places))
        {
            x = Images.Over(x, pair, images => ResizeImages(images, pair.Length == 2 ? all[pair[0]] : null, all[pair[^1]], interpolation));
        }

        return x;
    }

    /// <summary>An axis that is null stays as it is.</summary>
    private static Tensor ResizeImages(Tensor x, ResizedAxis? down, ResizedAxis? across, Interpolation interpolation)
    {
        (string, object?)[] settings = [("mode", interpolation.OpMode), ("coordinates", interpolation.Coordinates)];
        if ((down ?? across)!.Scale is null)
        {
            Expr[] size = [down?.Length ?? x.Shape[2], across?.Length ?? x.Shape[3]];
            bool roundsExactly = !interpolation.IsNearest || (IsPowerOfTwo(size[0], x.Shape[2]) && IsPowerOfTwo(size[1], x.Shape[3]));
            return Emit(size, [("size", size), ("float32", roundsExactly ? null : true)]);
        }

        object scaleDown = down?.Scale!.Real() ?? 1.0, scaleAcross = across?.Scale!.Real() ?? 1.0;
        Expr?[] lengths = [ScaledLength(x.Shape[2], scaleDown), ScaledLength(x.Shape[3], scaleAcross)];
        bool isExact = IsExact(scaleDown) && IsExact(scaleAcross) && interpolation.Coordinates != "half_pixel_symmetric";
        return Emit(lengths, [("scale_down", scaleDown), ("scale_across", scaleAcross), ("float32", isExact ? null : true)]);

        Tensor Emit(Expr?[] size, (string, object?)[] amount) =>
            x.Builder.Emit(ResamplingOps.Resize2D, [x], x.DType, [.. x.Shape[..2], .. size], [.. amount, .. settings]);

        static bool IsPowerOfTwo(Expr output, Expr input) =>
            Enumerable.Range(0, 8).Any(power => output == input * (1L << power) || input == output * (1L << power));
    }

    /// <summary>Whether float32 rounds no length and no coordinate that matters, as with a scale of 3 or of 1/4.</summary>
    private static bool IsExact(object scale) => scale is double known && known is >= 1.0 / 1024 and <= 1024
        && (double.IsInteger(known) || double.IsPow2(known));

    private static Expr? ScaledLength(Expr length, object scale) =>
        IsExact(scale) ? Expr.FloorDiv(length * (long)Math.Max((double)scale, 1), (long)Math.Max(1 / (double)scale, 1)) : null;

    private static ResizedAxis[] Targets(Use n, Tensor x)
    {
        int[] axes = n.Ints("axes") is [_, ..] listed ? Array.ConvertAll(listed, x.Axis) : [.. Enumerable.Range(0, x.Rank)];
        Require(axes.Distinct().Count() == axes.Length, $"an axis is repeated in {Text.Tuple<int>(axes)}.");
        string policy = n.Text("keep_aspect_ratio_policy", "stretch");
        if (n.Setting(3) is not [_, ..] sizes)
        {
            Tensor[] scales = Scales(n, axes.Length);
            return [.. axes.Select((axis, place) => new ResizedAxis(axis, null, scales[place], place))];
        }

        Require(sizes.Length == axes.Length, $"expected {axes.Length} sizes, got {sizes.Length}.");
        Require(!Array.Exists(sizes, size => size.Constant < 0), $"the sizes cannot be negative.");
        if (policy == "stretch")
        {
            return [.. axes.Select((axis, place) => new ResizedAxis(axis, sizes[place], null, place))];
        }

        Tensor[] lengths = Array.ConvertAll(axes, axis => n.Builder.Float32(x.Shape[axis]));
        Tensor scale = sizes.Zip(lengths, (size, length) => n.Builder.Float32(size) / length)
            .Aggregate((a, b) => a.Map(policy == "not_larger" ? ArithmeticOps.Minimum : ArithmeticOps.Maximum, b));
        return [.. axes.Select((axis, place) => new ResizedAxis(axis, ((scale * lengths[place]) + 0.5).Truncated(), scale, place))];
    }

    private static Tensor[] Scales(Use n, int count)
    {
        int input = n.Opset < 11 ? 1 : 2;
        double[]? known = n.Opset < 7 ? [1, 1, n.Float("height_scale", 1), n.Float("width_scale", 1)]
            : n.Floats("scales") ?? (n.Has(input) ? n[input].Constant?.AsType<double>().ToArray() : []);
        long? given = known?.Length ?? n[input].FixedShape?.Size;
        Require(given is null || given == count, $"expected {count} scales or sizes, got {given}.");
        if (known is null)
        {
            Tensor scales = n[input].Cast(DType.Float32).Map(ViewOps.Detach).Reshape(count);
            return [.. Enumerable.Range(0, count).Select(place => scales.Select(0, place))];
        }

        Require(Array.TrueForAll(known, scale => scale > 0 && double.IsFinite(scale)), $"the scales must be positive.");
        return Array.ConvertAll(known, scale => n.Builder.Scalar(scale, DType.Float32));
    }
}
