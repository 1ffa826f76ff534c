using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>
/// Applies an op that reads a narrow weight. A product, a convolution or a lookup becomes the op that reads the weight's parts, a view
/// of whole rows stays narrow, and any other op gets the floats, made for that use alone.
/// </summary>
internal static class NarrowDispatch
{
    /// <summary>The parts interleave this many rows, so a run of rows can be cut out only from a multiple of it on.</summary>
    public const int PanelRows = Kernels.NarrowMatrix.PanelRows;

    /// <summary>The use of the op has been checked, and gives the specs.</summary>
    public static Value[] Apply(Op op, Attributes attributes, Value[] inputs, Spec[] specs)
    {
        // An eager view always stays one, so that a write through it is refused and not lost.
        if (op.IsView && (inputs[0].Layout.IsContiguous || op is not ViewOp { MayCopy: true })
            && Eager.Run(op, attributes, inputs, specs) is [var view] && (Recorder.Current is null || IsRows(view) || IsColumns(view)))
        {
            return [view];
        }

        if (specs[0] is { DType: DType.Float32, Shape.Size: > 0 } && OnParts(op, attributes, inputs) is Value result)
        {
            return [(Value)result.Reshape(specs[0].Shape)];
        }

        // Where a float weight would give a view, a transposed narrow one can give only a copy. A write to that would be lost.
        Value[] results = Engine.Apply(op, attributes, Array.ConvertAll(inputs, Widened));
        return op.IsView && results is [{ Symbol: null } copy] ? [new(copy.DType, copy.Region, copy.Layout, readOnly: true)] : results;
    }

    /// <summary>The element that lies some way from a view's first, as a 0-d array. Only its panel of rows is widened.</summary>
    public static Value ElementAt(Value view, long offset)
    {
        using OpContext.Scope eager = new OpContext().Enter();
        Shape stored = view.Narrow!.Weight.Format.Shape;
        var (panel, place) = Math.DivRem(view.Layout.Offset + offset, PanelRows * stored[1..].Size);
        int first = (int)panel * PanelRows;
        Layout rows = Layout.Dense(stored).Slice(0, first, Math.Min(PanelRows, stored[0] - first));
        Value floats = Widened(new(view.DType, view.Region, rows)).Contiguous();
        return new(floats.DType, floats.Region, new([], [], floats.Layout.Offset + place));
    }

    /// <summary>The result, or null if no op on the parts gives it.</summary>
    private static Term? OnParts(Op op, Attributes a, Value[] inputs)
    {
        Value? bias = inputs.ElementAtOrDefault(2);
        switch (inputs)
        {
            case [var x, { Narrow: { } memory } weight, ..] when op == LinearOps.Linear && IsAsStored(weight):
                return RowsOf(weight).Linear(x, bias, memory.RoundsInput);
            case [var x, { Narrow: { } memory } weight] when op == MatMulOps.MatMul && weight.Rank == 2 && IsAsStored(Transposed(weight)):
                return RowsOf(Transposed(weight)).Linear(x, null, memory.RoundsInput);
            case [var x, { Narrow: { } memory } weight, ..]
                when (op == ConvolutionOps.Conv1D || op == ConvolutionOps.Conv2D) && IsAsStored(weight):
                return RowsOf(weight).Conv(x, bias, a, memory.RoundsInput);
            case [var table, var ids] when op == EmbeddingOps.Embedding && IsAsStored(table):
                return RowsOf(table).Embed(ids);
            case [{ Narrow.Weight.Format.Shape.Count: 2 } table, var ids] when IsRows(table) && PicksRows(op, a, table, ids):
                Term fromEnd = ids.Constant(table.Shape[0]).Where(ids.Apply(ComparisonOps.Less, ids.Constant(0)));
                return RowsOf(table).Embed(ids + fromEnd);
            default:
                return null;
        }
    }

    /// <summary>Whether the op is <c>table[ids]</c>, or what <c>take</c> makes of that: a table of shape (N, 1, …, features).</summary>
    private static bool PicksRows(Op op, Attributes a, Value table, Value ids) => op == IndexingOps.Gather
        ? a.List("axes") is [0] && a.Whole("at") == 0
        : op == TakeOps.TakeAlongAxis && a.Whole("axis") == 0 && ids.Shape[^1] == 1 && table.Shape[1..^1].Size == 1;

    private static Value Widened(Value value)
    {
        if (value.Narrow is not { } memory)
        {
            return value;
        }

        if (!IsRows(value))
        {
            return IsColumns(value)
                ? (Value)Widened(Transposed(value)).Transposed()
                : new(value.DType, memory.Dequantize().Region, value.Layout, readOnly: true);
        }

        var floats = (Value)RowsOf(value).Dequantize().AsType(value.DType);

        // A trace then refuses a write to it, which would not reach the weight.
        floats.Aliasing.HasUnlinkedAlias = true;
        return (Value)floats.Reshape(value.Shape);
    }

    /// <summary>Whether a view is a run of whole rows of a narrow weight, whatever shape it gives each.</summary>
    private static bool IsRows(Value view) =>
        view is { Narrow.Weight.Format.Shape: var stored, Rank: >= 2, Shape.Size: > 0, Layout.IsContiguous: true }
        && view.Shape[1..].Size == stored[1..].Size && view.Layout.Offset % (PanelRows * stored[1..].Size) == 0;

    private static bool IsColumns(Value view) => view.Rank == 2 && IsRows(Transposed(view));

    private static bool IsAsStored(Value view) => IsRows(view) && view.Shape[1..] == view.Narrow!.Weight.Format.Shape[1..];

    private static Value Transposed(Value matrix) => new(matrix.DType, matrix.Region, matrix.Layout.Permute([1, 0]), readOnly: true);

    /// <summary>For a view that <see cref="IsRows"/>.</summary>
    private static NarrowWeight RowsOf(Value view)
    {
        NarrowWeight whole = view.Narrow!.Weight;
        Shape stored = whole.Format.Shape;
        if (view.Shape[0] == stored[0])
        {
            return whole;
        }

        var format = NarrowFormat.Of(whole.Format.Attributes.With("shape", stored.With(0, view.Shape[0])));
        long first = view.Layout.Offset / (PanelRows * stored[1..].Size);
        Attributes panels = SliceOp.Of(0, first, first + format.Parts[0].Shape[0]);
        return new(format, Array.ConvertAll(whole.Parts, part => part.Apply(SlicingOps.Slice, panels)));
    }
}
