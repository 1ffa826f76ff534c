using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Operators that pick elements by their positions.</summary>
internal static class IndexingOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Gather", 2, Gather);
        table.Add("GatherElements", 2, GatherElements);
        table.Add("GatherND", 2, GatherND);
        table.Add("OneHot", 3, OneHot);
        table.Add("Trilu", 2, Trilu);
        table.Add("ReverseSequence", 2, ReverseSequence);
    }

    /// <summary>One array of indices for each column of the last axis.</summary>
    public static Tensor[] Coordinates(Tensor indices, int most)
    {
        long? columns = indices.Rank > 0 ? indices.Shape[^1].Constant : null;
        Require(columns >= 1 && columns <= most, $"the last axis of the indices must have a fixed length, from 1 to {most}.");
        return [.. Axes.Range((int)columns.Value).Select(column => indices.Select(-1, column))];
    }

    private static Tensor Gather(Use n)
    {
        Tensor x = n[0], indices = n[1].AsIndices();
        int axis = n.Axis(x, 0);
        if (indices.Elements is [var only])
        {
            return x.Select(axis, only).ExpandDims([.. Enumerable.Range(axis, indices.Rank)]);
        }

        bool isTable = x is { Source: not null, Rank: 2 } && axis == 0 && x.DType.IsFloat();
        return isTable ? Embed(x, indices) : x.Take(axis, indices);
    }

    /// <summary>An embedding takes no negative id. One that is out of range stays as it is, for the error to name.</summary>
    private static Tensor Embed(Tensor table, Tensor ids)
    {
        if (!ids.IsNeverNegative)
        {
            Tensor count = ids.LikeInteger(table.Shape[0]);
            Tensor isFromEnd = ids.Clip(-count, ids.Like(-1)).Map(ComparisonOps.Equal, ids);
            ids = Tensor.Where(isFromEnd, ids + count, ids);
        }

        return table.Builder.Emit(EmbeddingOps.Embedding, [table, ids], table.DType, [.. ids.Shape, table.Shape[1]]);
    }

    private static Tensor GatherElements(Use n)
    {
        Tensor x = n[0], indices = n[1];
        int axis = n.Axis(x, 0);
        Require(indices.Rank == x.Rank, $"the indices must have the array's {x.Rank} axes, got {indices.Rank}.");
        foreach (int other in Axes.Range(x.Rank).Except([axis]))
        {
            Expr length = indices.Shape[other];
            n.Builder.Check(Expr.Not(Expr.Less(x.Shape[other], length)), $"the indices are longer than the array along axis {other}.");
            x = x.Narrow(other, 0, length);
        }

        return x.TakeAlong(axis, indices);
    }

    private static Tensor GatherND(Use n)
    {
        Tensor x = n[0], indices = n[1];
        long shared = n.Int("batch_dims", 0);
        Require(shared >= 0 && shared < Math.Min(x.Rank, indices.Rank), $"batch_dims must be below the rank of both inputs, got {shared}.");
        indices = indices.OfShape([.. x.Shape[..(int)shared], .. indices.Shape[(int)shared..]], "the indices");
        Tensor[] places =
        [
            .. Axes.Range((int)shared).Select(axis => n.Builder.Positions(indices.Shape[axis], axis, indices.Rank - 1)),
            .. Coordinates(indices, x.Rank - (int)shared),
        ];
        return x.Gather(Axes.Range(places.Length), places);
    }

    private static Tensor OneHot(Use n)
    {
        Tensor labels = n[0].Cast(DType.Int64).ExpandDims(int.CreateSaturating(n.Int("axis", -1))), values = n[2].Reshape(2);
        Tensor depth = n[1].Cast(DType.Int64).Reshape();
        Tensor classes = n.Builder.Positions(depth.Items()[0], n.Axis(labels, -1), labels.Rank);
        labels = Tensor.Where(labels < labels.Like(0), labels + depth, labels);
        return Tensor.Where(labels.Map(ComparisonOps.Equal, classes), values.Select(0, 1), values.Select(0, 0));
    }

    private static Tensor Trilu(Use n)
    {
        Tensor x = n[0];
        Require(x.Rank >= 2, $"expected at least two axes, got {x.Rank}.");
        Tensor diagonals = CreationOperators.Diagonals(x), k = n.Optional(1)?.AsIndices().Reshape() ?? n.Builder.Integer(0);
        return Tensor.Where(n.Flag("upper", true) ? diagonals >= k : diagonals <= k, x, x.Like(0));
    }

    private static Tensor ReverseSequence(Use n)
    {
        Tensor x = n[0];
        int time = x.Axis(n.Int("time_axis", 0)), batch = x.Axis(n.Int("batch_axis", 1));
        Require(time != batch, $"the time axis and the batch axis must differ.");
        Tensor lengths = CheckedLengths(n[1].AsIndices().OfShape([x.Shape[batch]], "the lengths"), x.Shape[time]).Aligned(batch, x.Rank);
        Tensor steps = n.Builder.Positions(x.Shape[time], time, x.Rank);
        return x.TakeAlong(time, Tensor.Where(steps < lengths, lengths - 1 - steps, steps));
    }

    /// <summary>The op that checks lengths takes no 0. That becomes 1, which also reverses nothing.</summary>
    private static Tensor CheckedLengths(Tensor lengths, Expr steps)
    {
        Tensor given = Tensor.Where(lengths.Map(ComparisonOps.Equal, lengths.Like(0)), lengths.Like(1), lengths);
        Tensor rows = given.ExpandDims(1).BroadcastTo(given.Shape[0], Expr.Max(steps, 1));
        return given.Builder.Emit(
            SequenceOps.SequenceMask, [rows, given], [(DType.Int64, given.Shape), (DType.Bool, rows.Shape)], [], [])[0];
    }
}
