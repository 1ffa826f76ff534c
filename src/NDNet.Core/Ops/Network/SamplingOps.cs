using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class SamplingOps
{
    public static readonly Op GridSample = new GridSampleOp();
    public static readonly Op WeightedTake = new WeightedTakeOp();
}

/// <summary>
/// Inputs: x of shape (N, C, cells), and int64 indices and weights of shape (N, taps, places). The result, of shape (N, C, places),
/// is the sum over the taps of each weight times its cell. An index that names no cell, as any negative one, reads zero.
/// </summary>
internal sealed class WeightedTakeOp() : Op("weighted_take", 3)
{
    /// <summary>The gradient of x, for a gradient g of the result.</summary>
    public static Term Spread(Term g, Term indices, Term weights, Shape x)
    {
        Term isInside = IsInside(indices, x), shares = (PerTap(g) * PerChannel(weights)).Where(PerChannel(isInside));
        return shares.Reshape(g.Shape.With(2, indices.Shape[1..].Size))
            .Apply(TakeOps.ScatterAdd, new Attributes(("axis", 2), ("shape", x)), InOneRow(indices.Where(isInside)));
    }

    /// <summary>The gradient of the weights.</summary>
    public static Term Weigh(Term g, Term x, Term indices)
    {
        Term isInside = IsInside(indices, x.Shape);
        Term cells = x.Apply(TakeOps.TakeAlongAxis, new Attributes(("axis", 2)), InOneRow(indices.Where(isInside)));
        return (cells.Reshape([.. x.Shape[..2], .. indices.Shape[1..]]) * PerTap(g)).Sum([1]).Where(isInside);
    }

    public override void Gradient(Backward b)
    {
        b.Give(0, () => Spread(b.Grad, b.Input(1), b.Input(2), b.Inputs[0].Shape));
        b.Give(2, () => Weigh(b.Grad, b.X, b.Input(1)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0].Shape is [_, _, > 0], $"expected input of shape (N, C, cells) with cells in it, got {x[0].Shape}.");
        Require(
            x[1] is { DType: DType.Int64, Rank: 3 } && x[1].Shape[0] == x[0].Shape[0] && x[2].Shape == x[1].Shape,
            $"expected int64 indices and weights of one shape ({x[0].Shape[0]}, taps, places), got {x[1]} and {x[2]}.");
        return [new(Common([x[0], x[2]], Domain.Float), x[0].Shape.With(2, x[1].Shape[2]))];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int[] channelsLast = [0, 2, 1];
        Operand cells = e.Arrange(x[0], channelsLast), indices = e.Arrange(x[1]), weights = e.Arrange(x[2]);
        Operand result = e.Temp(y[0], channelsLast);
        e.Run(new WeightedTakeKernel<T>([.. y[0].Shape], x[0].Shape[2], x[1].Shape[1]), result, cells, indices, weights);
        return [result];
    }

    private static Term IsInside(Term indices, Shape x) =>
        indices.Constant(0).Apply(ComparisonOps.LessEqual, indices) * indices.Apply(ComparisonOps.Less, indices.Constant(x[2]));

    private static Term PerTap(Term g) => g.Reshape([.. g.Shape[..2], 1, g.Shape[2]]);

    private static Term PerChannel(Term taps) => taps.Reshape([taps.Shape[0], 1, .. taps.Shape[1..]]);

    private static Term InOneRow(Term taps) => taps.Reshape(Shape.From([taps.Shape[0], 1, taps.Shape[1..].Size]));
}

/// <summary>Inputs: images or volumes, and a grid. Attributes: mode, padding_mode and align_corners, as PyTorch names them.</summary>
internal sealed class GridSampleOp() : Op("grid_sample", 2)
{
    public static readonly string[] Modes = ["bilinear", "nearest", "bicubic"];
    public static readonly string[] Paddings = ["zeros", "border", "reflection"];

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var taps = new GridTaps(new LoweredTerm(e, x[1]), x[0].Shape, a);
        Term blended = new LoweredTerm(e, x[0]).Reshape(Flat(x[0].Shape)).Apply(SamplingOps.WeightedTake, taps.Indices(), taps.Weights());
        return [LoweredTerm.OperandOf(blended).View(y[0].Shape)];
    }

    public override void Gradient(Backward b)
    {
        Shape images = b.Inputs[0].Shape;
        var taps = new GridTaps(b.Input(1), images, b.Attributes);
        Term g = b.Grad.Reshape(Flat(b.Grad.Shape)), indices = taps.Indices();
        b.Give(0, () => WeightedTakeOp.Spread(g, indices, taps.Weights(), Flat(images)).Reshape(images));
        b.Give(1, () => taps.GridGradient(WeightedTakeOp.Weigh(g, b.X.Reshape(Flat(images)), indices)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape images = x[0].Shape, grid = x[1].Shape;
        Require(Modes.Contains(a.Text("mode")), $"'{a.Text("mode")}' is not a mode.");
        Require(Paddings.Contains(a.Text("padding_mode")), $"'{a.Text("padding_mode")}' is not a padding mode.");
        _ = a.Flag("align_corners");
        DType dtype = Common(x, Domain.Float);
        Require(
            images.Count is 4 or 5 && images[2..].Size > 0,
            $"expected input of shape (N, C, H, W) or (N, C, D, H, W) with cells in it, got {images}.");
        string places = images.Count == 4 ? "H, W, 2" : "D, H, W, 3";
        Require(
            grid.Count == images.Count && grid[0] == images[0] && grid[^1] == images.Count - 2,
            $"input of shape {images} needs a grid of shape ({images[0]}, {places}), got {grid}.");
        Require(images.Count == 4 || a.Text("mode") != "bicubic", $"mode 'bicubic' is for images, got input of shape {images}.");
        Shape result = [.. images[..2], .. grid[1..^1]];
        Require(
            Math.Max(images[2..].Size, result[2..].Size) <= int.MaxValue, $"a channel can have 2^31 − 1 cells, got {images} and {result}.");
        return [new(dtype, result)];
    }

    private static Shape Flat(Shape images) => Shape.From([images[0], images[1], images[2..].Size]);
}
