using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// The ops of a KV cache. A model computes on whole sequences, and only marks what a stream must treat in another way. So one
/// graph serves training, files and ONNX, and a predictor rewrites it at the marks.
/// </summary>
internal static class CacheOps
{
    /// <summary>Marks the int64 (batch, time) positions of a call's tokens. A stream adds each row's count of earlier tokens.</summary>
    public static readonly Op TokenPositions = new CacheMarkOp("token_positions");

    /// <summary>Marks attention's keys, values or padding mask. A stream keeps them, and attention reads all that it has kept.</summary>
    public static readonly Op KvCache = new CacheMarkOp("kv_cache");

    public static readonly Op Append = new CacheAppendOp();

    public static Attributes Mark(int timeAxis, int maxLength) => new(("axis", timeAxis), ("max_length", maxLength));
}

/// <summary>The input itself, whose first axis is the batch. Attributes: axis, that of time; max_length, the most that it may be.</summary>
internal sealed class CacheMarkOp(string name) : ViewOp(name)
{
    public static int TimeAxis(Attributes a) => (int)a.Whole("axis");

    public static int MaxLength(Attributes a) => (int)a.Whole("max_length");

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => x;

    public override (Op, Attributes) Inverse(Shape input, Attributes a) => (ViewOps.Alias, Attributes.None);

    public override void Gradient(Backward b) => b.Give(0, () => b.Grad);

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        long axis = a.Whole("axis"), maxLength = a.Whole("max_length");
        Require(axis >= 1 && axis < x[0].Rank, $"an array of shape {x[0].Shape} has no time axis {axis} after its batch.");
        Require(maxLength is > 0 and <= int.MaxValue, $"max_length must be from 1 to {int.MaxValue}, got {maxLength}.");
        int steps = x[0].Shape[(int)axis];
        Require(steps <= maxLength, $"the model's max_length is {maxLength}, but the input has {steps} tokens.");
        return x;
    }
}

/// <summary>
/// Writes new steps into a cache, and gives the cache. Inputs: the cache, which is a source of a plan; the steps; and for each
/// row of the batch, the int64 place of its first. Attribute: axis, that of time.
/// </summary>
/// <remarks>
/// It is the one op that writes to a source before the commit. What lies past a row's length means nothing, and the stream
/// moves its lengths on only after a call has succeeded, so a failed call still changes nothing.
/// </remarks>
internal sealed class CacheAppendOp() : Op("cache_append", 3, stored: false)
{
    public override bool IsDifferentiable => false;

    /// <summary>An array as (batch, heads, time, features), whatever axes it has before and after that of time.</summary>
    public static Operand AsHeads(Emitter e, Operand x, Attributes a)
    {
        int axis = CacheMarkOp.TimeAxis(a);
        return e.Reshape(x, Shape.From([x.Shape[0], x.Shape[1..axis].Size, x.Shape[axis], x.Shape[(axis + 1)..].Size]));
    }

    public static void RequireSource(Emitter e, Operand cache) => Require(
        e.IsPlan && e.Slots[cache.Slot] == Emitter.External && cache.Layout.IsContiguous,
        $"cache_append writes only to a row-major source of a plan.");

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        RequireSource(e, x[0]);
        Operand cache = AsHeads(e, x[0], a), steps = AsHeads(e, x[1], a);
        if (steps.Shape.Size > 0)
        {
            e.Run(new CacheAppendKernel<T>([.. steps.Shape], steps.Layout.Strides, cache.Shape[2]), cache, steps, e.Arrange(x[2]));
        }

        return [x[0]];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        int axis = CacheMarkOp.TimeAxis(a);
        Require(
            axis >= 1 && axis < x[0].Rank && x[1].Rank == x[0].Rank && x[1].Shape[axis] <= x[0].Shape[axis]
                && x[1] == x[0] with { Shape = x[0].Shape.With(axis, x[1].Shape[axis]) },
            $"a cache of {x[0]} cannot take {x[1]} along axis {axis}.");
        Require(x[2] == new Spec(DType.Int64, [x[0].Shape[0]]), $"expected one int64 place for each row, got {x[2]}.");
        return [x[0]];
    }
}
