using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Operators that read a shape, or give the same elements another.</summary>
internal static class ShapeOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Shape", 1, n => n.Builder.Vector(n[0].Shape).Slice(0, n.Int("start", 0), n.Int("end", n[0].Rank)));
        table.Add("Size", 1, n => n.Builder.Integer(Expr.Product(n[0].Shape)));
        table.Add("Concat", OperatorTable.Any, n => Tensor.Concat(n.Tensors(), n.Int("axis")));
        table.Add("Reshape", 2, Reshape);
        table.Add("Flatten", 1, n => n[0].AsMatrix(n.Int("axis", 1) == n[0].Rank ? n[0].Rank : n.Axis(n[0], 1)));
        table.Add("Squeeze", 2, Squeeze);
        table.Add("Unsqueeze", 2, Unsqueeze);
        table.Add("Transpose", 1, Transpose);
        table.Add("Expand", 2, Expand);
        table.Add("Tile", 2, Tile);
    }

    private static Tensor Reshape(Use n)
    {
        Tensor x = n[0];
        Expr[] shape = n[1].Items();
        return x.Reshape(n.Flag("allowzero") ? shape : [.. shape.Select(CopyIfZero)]);

        Expr CopyIfZero(Expr length, int axis)
        {
            if (length == 0)
            {
                return x.Shape[x.Axis(axis)];
            }

            // A 0 that arithmetic on lengths gives is that of an empty axis.
            bool mayCopy = length.ReadsData || (length.Atom is Atom.Function { Name: "select" } choice && choice.Arguments.Contains(0));
            return mayCopy && axis < x.Rank ? Expr.Select(Expr.Equal(length, 0), x.Shape[axis], length) : length;
        }
    }

    private static Tensor Squeeze(Use n)
    {
        Tensor x = n[0];
        if (n.Setting(1, "axes") is [_, ..] axes)
        {
            Require(axes.Length <= x.Rank, $"an array of {x.Rank} axes cannot lose {axes.Length}.");
            return AxisSettings.Known(axes) is { } known
                ? x.Squeeze(known)
                : n.Builder.Emit(ViewOps.Squeeze, [x], x.DType, new Expr?[x.Rank - axes.Length], ("axes", axes));
        }

        // Where a dynamic axis may have the length 1, the result has one of two ranks, as that of an If may.
        // Both sides then record the same op, without axes, so that a trace of the model holds for every length.
        int[] ones = [.. Axes.Range(x.Rank).Where(axis => Holds(Expr.Equal(x.Shape[axis], 1)))];
        return x.FixedShape is not null
            ? x.Squeeze(ones)
            : n.Builder.Emit(ViewOps.Squeeze, [x], x.DType, [.. x.Shape.Where((_, axis) => !ones.Contains(axis))]);

        bool Holds(Expr condition) => n.Translator.Knows(condition) ?? throw new UnlikeBranchesException(condition);
    }

    private static Tensor Unsqueeze(Use n)
    {
        Tensor x = n[0];
        Expr[] axes = n.Setting(1, "axes") ?? throw Errors.Value($"the axes are required.");
        return AxisSettings.Known(axes) is { } known
            ? x.ExpandDims(known)
            : n.Builder.Emit(ViewOps.ExpandDims, [x], x.DType, new Expr?[x.Rank + axes.Length], ("axes", axes));
    }

    private static Tensor Transpose(Use n) => n[0].Permute(n.Fixed(1, "perm") ?? [.. Axes.Range(n[0].Rank).OrderDescending()]);

    /// <summary>The array and the shape broadcast with each other.</summary>
    private static Tensor Expand(Use n)
    {
        Tensor x = n[0];
        Expr[] asked = n[1].Items();
        int rank = Math.Max(x.Rank, asked.Length);
        Expr[] lengths =
            [.. Padded(x.Shape).Zip(Padded(asked), (own, length) => own == 1 ? length : Expr.Select(Expr.Equal(length, 1), own, length))];
        Expr[] shape = Array.Exists(asked, length => length.ReadsData) ? lengths : n.Builder.Broadcast(x.Shape, asked);

        // The simpler shape holds if the two broadcast, and the op is left to test that.
        return shape.SequenceEqual(lengths)
            ? x.BroadcastTo(lengths)
            : n.Builder.Emit(ViewOps.BroadcastTo, [x], x.DType, shape, ("shape", lengths));

        Expr[] Padded(Expr[] some) => [.. Enumerable.Repeat((Expr)1, rank - some.Length), .. some];
    }

    private static Tensor Tile(Use n)
    {
        Tensor x = n[0];
        Expr[] repeats = n[1].Items();
        Require(repeats.Length == x.Rank, $"expected {x.Rank} repeats, one for each axis, got {repeats.Length}.");

        // An axis of length 1 is repeated without a copy, so those come last.
        foreach (int axis in Axes.Range(x.Rank).Where(axis => repeats[axis] != 1 && x.Shape[axis] != 1))
        {
            Tensor spread = x.ExpandDims(axis);
            x = spread.BroadcastTo(spread.With(axis, repeats[axis])).Flatten(axis, axis + 1);
        }

        return x.BroadcastTo([.. n[0].Shape.Select((length, axis) => length == 1 ? repeats[axis] : x.Shape[axis])]);
    }
}
