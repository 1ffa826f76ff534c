using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Operators that write elements at given positions of a copy.</summary>
internal static class ScatterOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Scatter", 3, ScatterElements);
        table.Add("ScatterElements", 3, ScatterElements);
        table.Add("ScatterND", 3, n => Scatter(n, IndexingOperators.Coordinates(n[1], n[0].Rank)));
        table.Add("TensorScatter", 3, TensorScatter);
    }

    private static Tensor ScatterElements(Use n)
    {
        Tensor indices = n[1];
        int along = n.Axis(n[0], 0);
        Require(indices.Rank == n[0].Rank, $"the indices must have the array's {n[0].Rank} axes, got {indices.Rank}.");
        return Scatter(n, [.. indices.Shape.Select(Coordinate)]);

        Tensor Coordinate(Expr length, int axis) => axis == along ? indices : n.Builder.Positions(length, axis, indices.Rank);
    }

    /// <summary>Writes a node's updates where indices for the first axes say.</summary>
    private static Tensor Scatter(Use n, Tensor[] indices)
    {
        Tensor x = n[0];
        int[] axes = Axes.Range(indices.Length);
        Tensor updates = n[2].OfShape(x.Gather(axes, indices).Shape, "the updates");
        string reduction = n.Choice("reduction", "none", "add", "mul", "max", "min");
        if (reduction == "none")
        {
            return x.Scatter(axes, indices, updates);
        }

        Tensor numbers = n.Builder.Emit(CountingOps.Count, [n.Builder.Integer(0)], DType.Int64, x.Shape, ("shape", x.Shape));
        Tensor flat = x.Flatten(), places = numbers.Gather(axes, indices).Flatten(), values = updates.Flatten();
        Tensor result = (reduction, x.DType) switch
        {
            ("max", _) or ("add", DType.Bool) => flat.Map(ArithmeticOps.Maximum, WriteInOrder(flat, places, values, descending: false)),
            ("min", _) or ("mul", DType.Bool) => flat.Map(ArithmeticOps.Minimum, WriteInOrder(flat, places, values, descending: true)),
            ("add", _) => flat + Sums(flat.Shape, places, values),
            _ => flat * Products(flat.Shape, places, values),
        };
        return result.Reshape(x.Shape);
    }

    /// <summary>The last value for a place stays, so sorting them leaves the largest or the smallest, or any NaN.</summary>
    private static Tensor WriteInOrder(Tensor flat, Tensor places, Tensor values, bool descending)
    {
        Tensor order = values.ArgSort(descending);
        return flat.Scatter([0], [places.Take(0, order)], values.Take(0, order));
    }

    private static Tensor Sums(Expr[] shape, Tensor places, Tensor values) =>
        values.Builder.Emit(TakeOps.ScatterAdd, [values, places], values.DType, shape, ("axis", 0), ("shape", shape));

    /// <summary>Sorting puts the values for a place side by side. Each step then doubles the run that a product covers.</summary>
    private static Tensor Products(Expr[] shape, Tensor places, Tensor values)
    {
        GraphBuilder builder = values.Builder;
        Tensor order = places.ArgSort(), sorted = places.Take(0, order), products = values.Take(0, order), one = values.Like(1);
        Tensor earlier = builder.Range(sorted.Shape[0]) - sorted.SearchSorted(sorted);
        for (long run = 1; run < Math.Min(sorted.Shape[0].Greatest, int.MaxValue); run *= 2)
        {
            products *= Tensor.Where(earlier >= builder.Integer(run), products.Map(UpdateOps.Roll, ("axis", 0), ("shift", run)), one);
        }

        return one.BroadcastTo(shape).Scatter([0], [sorted], products);
    }

    /// <summary>Writes each row's new steps into a KV cache of a fixed length.</summary>
    private static Tensor TensorScatter(Use n)
    {
        Tensor cache = n[0], update = n[1];
        int axis = n.Axis(cache, -2);
        string mode = n.Choice("mode", "linear", "circular");
        Require(axis > 0, $"the axis cannot be that of the batch.");
        Expr steps = update.Shape[update.Axis(axis)];
        update = update.OfShape(cache.With(axis, steps), "the updates");

        Tensor starts = n.Has(2) ? n[2].AsIndices().OfShape([cache.Shape[0]], "the indices").ExpandDims(1) : n.Builder.Integer(0);
        Tensor places = starts + n.Builder.Range(steps);
        Expr length = cache.Shape[axis];
        places = mode == "circular" ? places.Map(ArithmeticOps.Remainder, places.LikeInteger(length)) : places.NotFromEnd(length);
        Tensor rows = n.Builder.Positions(cache.Shape[0], 0, 2);
        return cache.Scatter([0, axis], [rows, places], update.Permute([0, axis, .. Axes.Range(update.Rank).Except([0, axis])]));
    }
}
