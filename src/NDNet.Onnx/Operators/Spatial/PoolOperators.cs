using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Pools over any number of axes, and what is made of them.</summary>
internal static class PoolOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.AddSeveral("MaxPool", 1, MaxPool, AxisWindow.LacksPadding);
        table.Add("AveragePool", 1, n => Mean(n[0], Windows(n), n.Flag("count_include_pad")), AxisWindow.LacksPadding);
        table.Add("LpPool", 1, n => Norm(n, powers => Sum(powers, Windows(n))), AxisWindow.LacksPadding);
        table.Add("GlobalAveragePool", 1, n => Global(n[0], ReductionOps.Mean));
        table.Add("GlobalMaxPool", 1, n => Global(n[0], ReductionOps.Max));
        table.Add("GlobalLpPool", 1, n => Norm(n, powers => Global(powers, ReductionOps.Sum)));
        table.Add("MaxUnpool", 3, MaxUnpool);
        table.Add("LRN", 1, LocalResponseNormalization);
    }

    private static Tensor Global(Tensor x, Op reduction) => x.Reduce(reduction, [.. Enumerable.Range(0, x.Rank).Skip(2)], keepDims: true);

    private static Expr[] Kernel(Use n)
    {
        Require(n.Ints("kernel_shape") is [_, ..], $"the attribute 'kernel_shape' is required.");
        return Array.ConvertAll(AxisWindow.Listed(n, "kernel_shape", Images.SpatialAxes(n[0]).Length, 1), size => (Expr)size);
    }

    private static AxisWindow[] Windows(Use n)
    {
        Expr[] kernel = Kernel(n);
        return AxisWindow.Read(n, n[0].Shape[2..], kernel, n.Flag("ceil_mode"));
    }

    private static Tensor Pool(Op op, Tensor x, AxisWindow[] windows, (string, object?)[] settings) => x.Builder.Emit(
        op, [x], x.DType, [.. x.Shape[..2], .. windows.Select(window => window.Output)],
        [
            ("kernel", Array.ConvertAll(windows, window => window.Size)), ("ceil_mode", windows[^1].CeilMode),
            .. AxisWindow.Settings(windows), .. settings,
        ]);

    /// <summary>A box is pooled two axes at a time. In this order the first of equal values wins a max pool.</summary>
    private static Tensor PoolInPairs(Op op, Tensor x, AxisWindow[] windows, params (string, object?)[] settings)
    {
        foreach (int[] pair in Images.Pairs(Images.SpatialAxes(x)))
        {
            AxisWindow down = pair.Length == 2 ? windows[pair[0] - 2] : AxisWindow.Unit(1);
            x = Images.Over(x, pair, images => Pool(op, images, [down, windows[pair[^1] - 2]], settings));
        }

        return x;
    }

    private static Tensor Mean(Tensor x, AxisWindow[] windows, bool countsPadding) =>
        PoolInPairs(ResamplingOps.AvgPool2D, x, windows, ("count_include_pad", countsPadding));

    /// <summary>What ceil_mode adds becomes padding, so that every mean is over a whole window.</summary>
    private static Tensor Sum(Tensor x, AxisWindow[] windows)
    {
        AxisWindow[] whole = Array.ConvertAll(
            windows, window => window.CeilMode ? window with { After = Expr.Max(window.Overhang, 0), CeilMode = false } : window);
        return Mean(x, whole, countsPadding: true) * x.LikeInteger(Expr.Product(windows.Select(window => window.Size)));
    }

    private static Tensor Norm(Use n, Func<Tensor, Tensor> sum)
    {
        long p = n.Int("p", 2);
        Require(p > 0, $"p must be positive, got {p}.");
        Tensor x = n[0], total = sum(x.Map(ArithmeticOps.Abs).Map(ArithmeticOps.Pow, x.Like(p)));

        // The root has no finite slope at zero, where the norm's gradient is taken to be zero.
        Tensor isZero = total.Map(ComparisonOps.Equal, x.Like(0));
        return Tensor.Where(isZero, x.Like(0), Tensor.Where(isZero, x.Like(1), total).Map(ArithmeticOps.Pow, x.Like(1.0 / p)));
    }

    private static GraphValue?[] MaxPool(Use n)
    {
        AxisWindow[] windows = Windows(n);
        bool isColumnMajor = n.Flag("storage_order");
        Tensor x = n[0].AsFloats();
        Tensor y = windows.Length == 1 ? Pool(PoolingOps.MaxPool1D, x, windows, []) : PoolInPairs(PoolingOps.MaxPool2D, x, windows);
        return [y.Cast(n[0].DType), n.Wants(1) ? Winners(x, windows, isColumnMajor) : null];
    }

    /// <summary>Where in the whole of x the first largest value of each window is. It is narrowed down one axis at a time.</summary>
    private static Tensor Winners(Tensor x, AxisWindow[] windows, bool isColumnMajor)
    {
        int[] axes = Images.SpatialAxes(x), order = [0, 1, .. isColumnMajor ? Enumerable.Reverse(axes) : axes];
        Tensor places = x.Builder.Range(Expr.Product(x.Shape)).Reshape(Array.ConvertAll(order, axis => x.Shape[axis])).Permute(order);
        x = x.Map(ViewOps.Detach);
        foreach (int axis in Enumerable.Reverse(axes))
        {
            Tensor cells = CellsInside(x.Builder, windows[axis - 2]), patches = x.Take(axis, cells);
            Tensor tap = patches.Reduce(ReductionOps.ArgMax, [axis + 1], keepDims: true, DType.Int64);
            x = patches.TakeAlong(axis + 1, tap).Squeeze(axis + 1);
            places = places.Take(axis, cells).TakeAlong(axis + 1, tap).Squeeze(axis + 1);
        }

        return places;
    }

    /// <summary>The position of each tap of each window. A tap in the padding repeats the nearest one that is not.</summary>
    private static Tensor CellsInside(GraphBuilder builder, AxisWindow window)
    {
        Tensor starts = (builder.Range(window.Output).ExpandDims(1) * window.Stride) - builder.Integer(window.Before);
        Tensor spacing = builder.Integer(window.Dilation), end = builder.Integer(window.Input - 1);
        Tensor first = starts.Map(ArithmeticOps.Remainder, spacing), last = end - (end - starts).Map(ArithmeticOps.Remainder, spacing);
        return (starts + (builder.Range(window.Size) * spacing)).Clip(first, last).Clip(builder.Integer(0), end);
    }

    private static Tensor MaxUnpool(Use n)
    {
        Tensor x = n[0];
        Expr[] pooledFrom = [.. x.Shape[..2], .. Windows(n).Select(
            window => ((window.Input - 1) * window.Stride) + window.Span - window.Before - window.After)];
        Expr[] shape = n.Setting(2) ?? pooledFrom;
        Require(shape.Length == x.Rank, $"output_shape must be {x.Rank} numbers, got {shape.Length}.");
        Expr size = Expr.Product(shape);
        Tensor places = n[1].AsIndices().OfShape(x.Shape, "the indices").NotFromEnd(size).Flatten();
        return n.Builder.Filled([size], x.DType, 0).Scatter([0], [places], x.Flatten()).Reshape(shape);
    }

    private static Tensor LocalResponseNormalization(Use n)
    {
        Tensor x = n[0];
        long size = n.Int("size");
        Require(x.Rank >= 2, $"expected input of shape (N, C, …), got {x.Rank} axes.");
        Require(size is > 0 and <= 1 << 30, $"size must be from 1 to 2^30, got {size}.");
        var window = new AxisWindow(x.Shape[1], size, 1, 1, (size - 1) / 2, size / 2) { Output = x.Shape[1] };
        Tensor mean = Images.Over(
            x * x, [1], rows => Pool(ResamplingOps.AvgPool2D, rows, [AxisWindow.Unit(1), window], [("count_include_pad", true)]));
        Tensor energy = (mean * n.Float("alpha", 0.0001f)) + n.Float("bias", 1);
        return x * energy.Map(ArithmeticOps.Pow, x.Like(-n.Float("beta", 0.75f)));
    }
}
