using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Where the examples of a batch of N lie in an array: place i along the axis belongs to example (i / inner) mod N. So logits of shape
/// (N, T, V) have (0, 1), and reshaped to (N·T, V) they have (0, T). A batch of one may lose its axis, which is then −1.
/// </summary>
internal readonly record struct RowAxis(int Axis, int Inner)
{
    public static readonly RowAxis First = new(0, 1);

    /// <summary>Where the examples lie in one of a node's outputs; null if the node mixes them, or may do so.</summary>
    /// <param name="node">At least one of its inputs holds examples.</param>
    /// <param name="inputs">Those inputs, each with its place among all.</param>
    /// <param name="output">The output's shape.</param>
    /// <param name="rows">N.</param>
    public static RowAxis? After(Node node, (int Place, Shape Shape, RowAxis Rows)[] inputs, Shape output, int rows)
    {
        RowAxis?[] found = [.. inputs.Select(input => input.Rows.Axis < 0 ? null : Through(input.Place, input.Shape, input.Rows))];
        if (rows == 1)
        {
            return Array.Find(found, axis => axis is not null) ?? new(output.Count > 0 ? 0 : -1, 1);
        }

        return Array.TrueForAll(found, axis => axis == found[0]) ? found[0] : null;

        RowAxis? Through(int place, Shape input, RowAxis before)
        {
            if (node.Op is ReshapeOp)
            {
                return before.Reshaped(input, output, rows);
            }

            int? axis = node.Op == IndexingOps.Gather
                ? before.AxisAfterGather(node.Attributes, place, input, output, isIndexedByRows: inputs[^1].Place > 0)
                : before.AxisAfter(node, place, input, output);
            return axis is { } after && after >= 0 && after < output.Count && output[after] == input[before.Axis]
                ? before with { Axis = after }
                : null;
        }
    }

    /// <summary>One number for each example, laid out to broadcast against an array of this shape.</summary>
    public NDarray Spread(NDarray values, Shape shape)
    {
        int rows = values.Shape[0];
        if (rows == 1)
        {
            return values.Squeeze(0);
        }

        int length = shape[Axis];
        NDarray along = length == rows ? values : values.Reshape([rows, 1]).BroadcastTo([length / (rows * Inner), rows, Inner]);
        return along.Reshape([.. Enumerable.Repeat(1, Axis), length, .. Enumerable.Repeat(1, shape.Count - Axis - 1)]);
    }

    private int? AxisAfter(Node node, int place, Shape input, Shape output)
    {
        Attributes a = node.Attributes;
        if (node.Op.IsPointwise || node.Op == ViewOps.BroadcastTo)
        {
            return Axis + output.Count - input.Count;
        }

        if (node.Op == ViewOps.PermuteDims)
        {
            return a.Has("axes") ? Array.IndexOf(Axes.Resolve(a.List("axes"), input.Count), Axis) : input.Count - 1 - Axis;
        }

        // Each index gives one element of the result, in its own place.
        if (node.Op == TakeOps.TakeAlongAxis && place == 1)
        {
            return Axis;
        }

        if (node.Op is SubgraphOp || (node.Op == MatMulOps.MatMul && Axis >= input.Count - 1 - place))
        {
            return null;
        }

        bool isWholeSlice = node.Op == SlicingOps.Slice && !a.Has("start") && !a.Has("stop") && !a.Has("step");
        int[] worked = isWholeSlice ? []
            : a.Has("axis") ? [Axes.Resolve(a.Whole("axis"), input.Count)]
            : a.Has("axes") ? Axes.Resolve(a.List("axes"), input.Count)
            : a.Has("keepdims") ? Axes.Range(input.Count)
            : [];
        int own = Axis;
        return worked.Contains(own) ? null : own - (output.Count < input.Count ? worked.Count(axis => axis < own) : 0);
    }

    private int? AxisAfterGather(Attributes a, int place, Shape input, Shape output, bool isIndexedByRows)
    {
        int own = Axis, at = (int)a.Whole("at");
        if (place > 0)
        {
            return at + own;
        }

        // In scores[arange(N), labels], the labels say where each result belongs.
        int[] indexed = Axes.Resolve(a.List("axes"), input.Count);
        if (indexed.Contains(own))
        {
            return isIndexedByRows ? at : null;
        }

        int among = own - indexed.Count(axis => axis < own);
        return among < at ? among : among + output.Count - (input.Count - indexed.Length);
    }

    /// <summary>Null if the new shape splits the examples over several axes.</summary>
    private RowAxis? Reshaped(Shape input, Shape output, int rows)
    {
        long rowStride = input[(Axis + 1)..].Size * Inner;
        for (int axis = 0; axis < output.Count && output.Size > 0; axis++)
        {
            long stride = output[(axis + 1)..].Size;
            if (rowStride % stride == 0 && stride * output[axis] % (rowStride * rows) == 0)
            {
                return new(axis, (int)(rowStride / stride));
            }
        }

        return null;
    }
}
