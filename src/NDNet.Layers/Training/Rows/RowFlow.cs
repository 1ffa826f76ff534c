using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Where a node puts the examples that it is given. Unless a rule says more, they must lead its first input.</summary>
/// <param name="node">The node.</param>
/// <param name="shapes">Those of its inputs.</param>
/// <param name="given">Where each input holds examples, as at least one does.</param>
/// <param name="output">The shape of one of its outputs.</param>
internal sealed class RowFlow(Node node, Shape[] shapes, RowAxis?[] given, Shape output)
{
    private Attributes Attributes => node.Attributes;

    private bool IsWholeSlice => (node.Op == SlicingOps.Slice || node.Op == UpdateOps.UpdateSlice)
        && !Attributes.Has("start") && !Attributes.Has("stop") && !Attributes.Has("step");

    /// <summary>Where so many examples lie in the output; null if the node mixes them, or may do so.</summary>
    public RowAxis? Find(int rows)
    {
        RowAxis?[] found = [.. Axes.Range(given.Length).Where(place => given[place] is not null).Select(place => Through(place, rows))];
        if (rows == 1)
        {
            return Array.Find(found, axis => axis is not null) ?? new(output.Count > 0 ? 0 : -1, 1);
        }

        return Array.TrueForAll(found, axis => axis == found[0]) ? found[0] : null;
    }

    private RowAxis? Through(int place, int rows)
    {
        RowAxis before = given[place]!.Value;
        if (before.Axis < 0)
        {
            return null;
        }

        if (node.Op is ReshapeOp)
        {
            return before.Reshaped(shapes[place], output, rows);
        }

        return AxisAfter(place, before.Axis) is int after and >= 0 && after < output.Count && output[after] == shapes[place][before.Axis]
            ? before with { Axis = after }
            : null;
    }

    private int? AxisAfter(int place, int axis)
    {
        int rank = shapes[place].Count;
        return node.Op switch
        {
            { IsPointwise: true } or BroadcastToOp => axis + output.Count - rank,
            CopyOp or AsTypeOp or AliasOp or DropoutOp or ClassLabelsOp or OneHotOp => axis,
            EmbeddingOp or SearchSortedOp => place == 1 ? axis : null,
            NarrowEmbeddingOp => place == 0 ? axis : null,
            TakeAlongAxisOp when place == 1 => axis,
            PermuteDimsOp => Attributes.Has("axes") ? Array.IndexOf(Axes.Resolve(Attributes.List("axes"), rank), axis) : rank - 1 - axis,
            MatMulOp or GemmOp or LinearOp or NarrowProductOp { IsConvolution: false } =>
                AfterMatrices(rank, axis, mixed: place == 0 ? 1 : 2),
            LinalgOp or AttentionOp => AfterMatrices(rank, axis, mixed: 2),
            EinsumOp => Array.IndexOf(Attributes.List("output"), Attributes.List("labels")[shapes[..place].Sum(s => s.Count) + axis]),
            GatherOp => AfterGather(place, axis),
            ScatterOp => AfterScatter(place, axis),
            UpdateOp => AfterUpdate(place, axis),
            LayerNormOp => place == 0 && axis < Axes.Resolve(Attributes.Whole("axis"), rank) ? axis : null,
            BatchNormOp when Attributes.Flag("training") => null,
            SubgraphOp or Img2ColOp or Col2ImgOp => null,
            CtcLossOp or RecurrentOp or SequenceMaskOp => axis == 0 ? 0 : null,
            _ when AxesWorkedOn(rank) is { } worked =>
                worked.Contains(axis) ? null : axis - (output.Count < rank ? worked.Count(other => other < axis) : 0),
            _ => place == 0 && axis == 0 ? 0 : null,
        };
    }

    /// <summary>Null unless the op goes along some axes, as a reduction or a slice does.</summary>
    private int[]? AxesWorkedOn(int rank) =>
        IsWholeSlice ? []
        : Attributes.Has("axis") ? [Axes.Resolve(Attributes.Whole("axis"), rank)]
        : Attributes.Has("axes") ? Axes.Resolve(Attributes.List("axes"), rank)
        : Attributes.Has("keepdims") ? Axes.Range(rank)
        : null;

    /// <summary>The op mixes some last axes of this input, and broadcasts those before them.</summary>
    private int? AfterMatrices(int rank, int axis, int mixed) =>
        axis < rank - mixed ? axis + shapes.Max(shape => shape.Count) - rank : null;

    private int? AfterGather(int place, int axis)
    {
        int at = (int)Attributes.Whole("at");
        if (place > 0)
        {
            return at + axis + shapes[1..].Max(shape => shape.Count) - shapes[place].Count;
        }

        int[] indexed = Axes.Resolve(Attributes.List("axes"), shapes[0].Count);
        if (indexed.Contains(axis))
        {
            return PicksFromEachRow(firstIndex: 1, Array.IndexOf(indexed, axis)) ? at : null;
        }

        int among = axis - indexed.Count(other => other < axis);
        return among < at ? among : among + output.Count - (shapes[0].Count - indexed.Length);
    }

    private int? AfterScatter(int place, int axis)
    {
        int[] indexed = Axes.Resolve(Attributes.List("axes"), output.Count);
        bool isWithinRows = axis == 0 && indexed[0] == 0 && PicksFromEachRow(firstIndex: 2, rowIndex: 0);
        return isWithinRows || (place == 0 && !indexed.Contains(axis)) ? axis : null;
    }

    /// <summary>As in scores[arange(N), labels]: the index of the rows does not depend on the examples, and another does.</summary>
    private bool PicksFromEachRow(int firstIndex, int rowIndex) =>
        given[firstIndex + rowIndex] is null && Array.Exists(given[firstIndex..], rows => rows is not null);

    private int? AfterUpdate(int place, int axis)
    {
        int along = Axes.Resolve(Attributes.Whole("axis"), output.Count);
        int after = axis + output.Count - shapes[place].Count;

        // The new part of a selection lacks that axis.
        after -= node.Op == UpdateOps.UpdateSelect && place == 1 && after <= along ? 1 : 0;
        return after == along && !IsWholeSlice ? null : after;
    }
}
