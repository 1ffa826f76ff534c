using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class ScanOps
{
    public static readonly Op CumulativeSum = new ScanOp("cumulative_sum", product: false);
    public static readonly Op CumulativeProd = new ScanOp("cumulative_prod", product: true);
    public static readonly Op ProductAdjoint = new ProductAdjointOp();
}

/// <summary>Running totals; those of float32 are kept in float64. Attributes: axis, include_initial.</summary>
internal sealed class ScanOp(string name, bool product) : Op(name, 1)
{
    public static Term Reversed(Term x, int axis) => x.Apply(SlicingOps.Slice, SliceOp.Of(axis, null, null, -1));

    /// <summary>For each element, the product of those before it along an axis.</summary>
    public static Term ProductBefore(Term x, int axis) =>
        x.Apply(ScanOps.CumulativeProd, new Attributes(("axis", axis), ("include_initial", true)))
            .Apply(SlicingOps.Slice, SliceOp.Of(axis, null, -1));

    /// <summary>The product's rule never divides by an element, so it holds at zeros.</summary>
    public override void Gradient(Backward b) => b.Give(0, () =>
    {
        int axis = Axes.Resolve(b.Attributes.Whole("axis"), b.Grad.Rank);
        var along = new Attributes(("axis", axis));
        Term g = b.Attributes.Flag("include_initial") ? b.Grad.Apply(SlicingOps.Slice, SliceOp.Of(axis, 1, null)) : b.Grad;
        return product
            ? ProductBefore(b.X, axis) * g.Apply(ScanOps.ProductAdjoint, along, b.X)
            : Reversed(Reversed(g, axis).Apply(ScanOps.CumulativeSum, along), axis);
    });

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), x[0].Rank);
        return [new(Common(x, Domain.Number), x[0].Shape.With(axis, x[0].Shape[axis] + (a.Flag("include_initial") ? 1L : 0)))];
    }

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape shape = x[0].Shape;
        int axis = Axes.Resolve(a.Whole("axis"), shape.Count);
        var (outer, inner, initial) = (shape[..axis].Size, shape[(axis + 1)..].Size, a.Flag("include_initial"));
        Operand input = e.Arrange(x[0]), result = e.Temp(y[0]);
        Kernel kernel = typeof(T) == typeof(float)
            ? new ScanKernel<float, double>(outer, shape[axis], inner, product, initial)
            : new ScanKernel<T, T>(outer, shape[axis], inner, product, initial);
        e.Run(kernel, result, input);
        return [result];
    }
}

/// <summary>Inputs: the gradient of running products, and their factors. Attribute: axis.</summary>
internal sealed class ProductAdjointOp() : Op("cumulative_prod_backward", 2, stored: false)
{
    /// <summary>The adjoint runs the other way: s[i] = g[i] + x[i]·s[i − 1]. Factor i then gets s[i − 1]·r[i].</summary>
    public override void Gradient(Backward b)
    {
        int axis = Axes.Resolve(b.Attributes.Whole("axis"), b.Grad.Rank);
        Term factors = ScanOp.Reversed(b.Input(1), axis).Apply(UpdateOps.Roll, b.Attributes.With("shift", 1));
        Term forward = ScanOp.Reversed(ScanOp.Reversed(b.Grad, axis).Apply(this, b.Attributes, factors), axis);
        Attributes earlier = SliceOp.Of(axis, null, -1), later = SliceOp.Of(axis, 1, null);
        b.Give(0, () => forward);
        b.Give(1, () => (forward.Apply(SlicingOps.Slice, earlier) * b.Y.Apply(SlicingOps.Slice, later))
            .Apply(SlicingOps.SliceBackward, later.With("shape", b.Grad.Shape)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0].Shape == x[1].Shape, $"shapes {x[0].Shape} and {x[1].Shape} differ.");
        _ = Axes.Resolve(a.Whole("axis"), x[0].Rank);
        return [new(Common(x, Domain.Float), x[0].Shape)];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int[] order = Axes.EndingWith(Axes.Resolve(a.Whole("axis"), x[0].Rank), x[0].Rank);
        int length = x[0].Shape[order[^1]];
        Operand g = e.Arrange(x[0], order), factors = e.Arrange(x[1], order), result = e.Temp(y[0], order);
        e.Run(new ProductAdjointKernel<T>(y[0].Shape.Size / length, length), result, g, factors);
        return [result];
    }
}
