using System.Numerics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class ReductionOps
{
    public static readonly Op Sum = new FoldOp<Functions.Add>("sum", Domain.Number, b => ReductionAxes.Spread(b, b.Grad));
    public static readonly Op Prod = new FoldOp<Functions.Multiply>("prod", Domain.Number, ReductionAxes.TimesOthers);
    public static readonly Op All = new FoldOp<Functions.Minimum>("all", Domain.Bool);
    public static readonly Op Any = new FoldOp<Functions.Maximum>("any", Domain.Bool);
    public static readonly Op Max = new FoldOp<Functions.Maximum>("max", Domain.All, ReductionAxes.ShareAmongTies, needsElements: true);
    public static readonly Op Min = new FoldOp<Functions.Minimum>("min", Domain.All, ReductionAxes.ShareAmongTies, needsElements: true);
    public static readonly Op Mean = new MeanOp();
    public static readonly Op ArgMax = new ArgExtremeOp<Functions.Maximum>("argmax");
    public static readonly Op ArgMin = new ArgExtremeOp<Functions.Minimum>("argmin");
}

/// <summary>What the attributes of a reduction mean for one input: axes (all, if absent) and keepdims.</summary>
internal readonly struct ReductionAxes
{
    public ReductionAxes(Shape input, Attributes a)
    {
        int[] axes = Axes = a.Has("axes") ? Storage.Axes.Resolve(a.List("axes"), input.Count) : Storage.Axes.Range(input.Count);
        Kept = [.. input.Select((length, axis) => axes.Contains(axis) ? 1 : length)];
        Result = a.Flag("keepdims") ? Kept : [.. input.Where((_, axis) => !axes.Contains(axis))];
        Count = axes.Aggregate(1L, (count, axis) => count * input[axis]);
    }

    public int[] Axes { get; }

    /// <summary>The input's shape with 1 for each reduced axis.</summary>
    public Shape Kept { get; }

    public Shape Result { get; }

    /// <summary>How many elements go into each result.</summary>
    public long Count { get; }

    /// <summary>Repeats a term of the result's shape along the reduced axes.</summary>
    public static Term Spread(Backward b, Term term) =>
        term.Reshape(new ReductionAxes(b.Inputs[0].Shape, b.Attributes).Kept).BroadcastTo(b.Inputs[0].Shape);

    public static Term ShareAmongTies(Backward b)
    {
        Term winners = b.X.Apply(ComparisonOps.Equal, Spread(b, b.Y));
        return Spread(b, b.Grad / winners.AsType(b.Grad.DType).Apply(ReductionOps.Sum, b.Attributes)).Where(winners);
    }

    /// <summary>The gradient times the elements before each one and those after it. Dividing would fail at a zero.</summary>
    public static Term TimesOthers(Backward b)
    {
        Term x = b.X, others = Spread(b, b.Grad);
        foreach (int axis in new ReductionAxes(x.Shape, b.Attributes).Axes)
        {
            others *= ScanOp.ProductBefore(x, axis) * ScanOp.Reversed(ScanOp.ProductBefore(ScanOp.Reversed(x, axis), axis), axis);
            x = x.Apply(ReductionOps.Prod, new Attributes(("axes", new[] { axis }), ("keepdims", true)));
        }

        return others;
    }
}

internal sealed class FoldOp<TFold>(string name, Domain domain, Func<Backward, Term>? gradient = null, bool needsElements = false)
    : Op(name, 1)
    where TFold : IReduction
{
    public override bool IsDifferentiable => gradient is not null;

    public override void Gradient(Backward b) => b.Give(0, () => gradient!(b));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var reduction = new ReductionAxes(x[0].Shape, a);
        Require(!needsElements || reduction.Count > 0, $"an empty axis has no {Name}; the shape is {x[0].Shape}.");
        return [new(Common(x, domain), reduction.Result)];
    }

    /// <summary>Follows the input's memory order, folding one run of neighbouring reduced axes at a time.</summary>
    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var reduction = new ReductionAxes(x[0].Shape, a);
        if (reduction.Count <= 1)
        {
            double identity = double.CreateTruncating(TFold.Identity<T>());
            return [reduction.Count == 1 ? e.Clone(x[0].View(y[0].Shape)) : e.Fill(e.Temp(y[0]), identity)];
        }

        int[] order = x[0].Layout.Order();
        Operand data = e.Arrange(x[0], order);
        long outer = data.Shape.Size, inner = 1;
        for (int place = order.Length - 1; place >= 0;)
        {
            long length = 1;
            for (; place >= 0 && reduction.Kept[order[place]] == 1; place--)
            {
                length *= x[0].Shape[order[place]];
            }

            outer /= length;
            data = length > 1 ? Fold<T>(e, data, outer, length, inner) : data;
            for (; place >= 0 && !reduction.Axes.Contains(order[place]); place--)
            {
                inner *= x[0].Shape[order[place]];
                outer /= x[0].Shape[order[place]];
            }
        }

        return [(data with { Layout = Layout.Dense(reduction.Kept, order) }).View(y[0].Shape)];
    }

    private static Operand Fold<T>(Emitter e, Operand data, long outer, long length, long inner)
        where T : unmanaged, INumber<T>, IMinMaxValue<T>
    {
        // A long fold with few results is cut into pieces for the threads to share: by its size, never by their number.
        // In a plan they are small enough for the cache to hold, so that the steps before it can be fused with it.
        long most = e.IsPlan && inner <= 2048 ? long.MaxValue : 16;
        long wanted = outer * inner < 1 << 15 && outer < 16 ? Math.Clamp(Math.Min(length * inner >> 15, length >> 5), 1, most) : 1;
        long pieceLength = Kernel.CeilDiv(length, wanted), pieces = Kernel.CeilDiv(length, pieceLength);
        Operand result = e.Temp(data.DType, outer, pieces, inner);
        e.Run(new ReduceKernel<T, TFold>(outer, length, inner, pieceLength), result, data);
        return pieces == 1 ? result : Fold<T>(e, result, outer, pieces, inner);
    }
}

internal sealed class MeanOp() : Op("mean", 1)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Apply(ArithmeticOps.Divide, e.Apply(ReductionOps.Sum, a, x), e.Constant(y[0].DType, new ReductionAxes(x[0].Shape, a).Count))];

    public override void Gradient(Backward b) =>
        b.Give(0, () => ReductionAxes.Spread(b, b.Grad / new ReductionAxes(b.Inputs[0].Shape, b.Attributes).Count));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [new(Common(x, Domain.Float), new ReductionAxes(x[0].Shape, a).Result)];
}

/// <summary>Over several axes, the position counts through them in row-major order.</summary>
internal sealed class ArgExtremeOp<TFold>(string name) : Op(name, 1)
    where TFold : IReduction
{
    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var reduction = new ReductionAxes(x[0].Shape, a);
        Require(reduction.Count > 0, $"an empty axis has no {Name}; the shape is {x[0].Shape}.");
        return [new(DType.Int64, reduction.Result)];
    }

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var reduction = new ReductionAxes(x[0].Shape, a);
        Operand rows = e.Arrange(SortingOps.Ranked(e, x[0]), [.. Axes.Range(x[0].Rank).Except(reduction.Axes), .. reduction.Axes.Order()]);
        Operand result = e.Temp(y[0]);
        e.Run(new ArgExtremeKernel<T, TFold>(y[0].Shape.Size, reduction.Count), result, rows);
        return [result];
    }
}
