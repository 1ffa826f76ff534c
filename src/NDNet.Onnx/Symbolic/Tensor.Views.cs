using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Ops that move elements. On known elements they record nothing.</summary>
internal sealed partial class Tensor
{
    public static Tensor Concat(Tensor[] parts, long along)
    {
        Tensor first = parts[0];
        int axis = first.Axis(along);
        if (parts.Length == 1)
        {
            return first;
        }

        Expr[] shape = [.. first.Shape];
        foreach (Tensor part in parts.Skip(1))
        {
            Require(part.Rank == first.Rank, $"the arrays must have one number of axes, got {first.Rank} and {part.Rank}.");
            for (int i = 0; i < shape.Length; i++)
            {
                if (i != axis)
                {
                    shape[i] = first.Builder.Match(shape[i], part.Shape[i]);
                }
                else if (shape[i].Size <= Expr.MaxSize)
                {
                    // A tensor drops a longer formula, so the sum need not go on.
                    shape[i] += part.Shape[i];
                }
            }
        }

        bool isKnown = Array.TrueForAll(
            parts, part => part.Elements is not null && part.DType == first.DType && part.With(axis, 0).SequenceEqual(first.With(axis, 0)));
        if (!isKnown || SmallShape(shape) is not { } small)
        {
            return first.Builder.Emit(SlicingOps.Concat, parts, first.DType, shape, ("axis", axis));
        }

        int rows = small.Size == 0 ? 0 : (int)small[..axis].Size;
        var elements = new List<Expr>();
        for (int row = 0; row < rows; row++)
        {
            foreach (Tensor part in parts)
            {
                int width = part.Elements!.Length / rows;
                elements.AddRange(part.Elements.AsSpan(row * width, width));
            }
        }

        return first.Builder.FromElements(first.DType, small, [.. elements]);
    }

    /// <summary>Its shape, with another length for one axis.</summary>
    public Expr[] With(int axis, Expr length) => [.. Shape[..axis], length, .. Shape[(axis + 1)..]];

    /// <summary>One length may be −1. A length of 0 means 0.</summary>
    public Tensor Reshape(params Expr[] lengths)
    {
        Expr?[] shape = Array.ConvertAll(lengths, length => MayBeNegative(length) ? null : length);
        var (size, known) = UnlikeFactors([.. shape.OfType<Expr>()]);
        int unknown = shape.Count(length => length is null);
        if (unknown == 0)
        {
            _ = Builder.Match(size, known);
        }
        else if (unknown == 1 && known != 0 && Array.IndexOf(lengths, (Expr)(-1)) is >= 0 and int free)
        {
            shape[free] = Expr.FloorDiv(size, known);
        }

        // What was taken for a length must not pass for −1 when the model runs, since the stated shape would then be wrong.
        lengths = Array.ConvertAll(lengths, length => MayBeNegative(length) ? length : Expr.Max(length, 0));
        Expr[] stated = [.. shape.OfType<Expr>()];
        if (stated.Length < shape.Length)
        {
            return Builder.Emit(ViewOps.Reshape, [this], DType, shape, ("shape", lengths));
        }

        return stated.SequenceEqual(Shape) ? this : Regroup(ViewOps.Reshape, stated, ("shape", lengths));
    }

    /// <summary>Merges these axes and those between them.</summary>
    public Tensor Flatten(int first, int last)
    {
        Expr[] shape = [.. Shape[..first], Expr.Product(Shape[first..(last + 1)]), .. Shape[(last + 1)..]];
        return first == last ? this : Regroup(ViewOps.Flatten, shape, ("start", first), ("end", last));
    }

    /// <summary>Adds axes of length 1, at these places of the result.</summary>
    public Tensor ExpandDims(params int[] axes)
    {
        int[] places = Resolve(axes, Rank + axes.Length);
        int next = 0;
        Expr[] shape = [.. Enumerable.Range(0, Rank + axes.Length).Select(axis => places.Contains(axis) ? 1 : Shape[next++])];
        return axes.Length == 0 ? this : Regroup(ViewOps.ExpandDims, shape, ("axes", places));
    }

    /// <summary>Drops these axes, whose length must be 1.</summary>
    public Tensor Squeeze(params int[] axes)
    {
        int[] places = Resolve(axes, Rank);
        Array.ForEach(places, axis => Builder.Match(Shape[axis], 1));
        return axes.Length == 0 ? this : Regroup(ViewOps.Squeeze, [.. Shape.Where((_, axis) => !places.Contains(axis))], ("axes", places));
    }

    public Tensor Permute(params int[] axes)
    {
        int[] order = Resolve(axes, Rank);
        Require(order.Length == Rank, $"expected an order of {Rank} axes, got {order.Length}.");
        if (MadeBy(ViewOps.PermuteDims) is [var earlier])
        {
            long[] first = Producer!.Settings.List("axes");
            return earlier.Permute(Array.ConvertAll(order, axis => (int)first[axis]));
        }

        if (order.SequenceEqual(Enumerable.Range(0, Rank)))
        {
            return this;
        }

        Expr[] shape = Array.ConvertAll(order, axis => Shape[axis]);
        return Pick(shape, at => [.. Enumerable.Range(0, Rank).Select(axis => at[Array.IndexOf(order, axis)])])
            ?? Builder.Emit(ViewOps.PermuteDims, [this], DType, shape, ("axes", order));
    }

    /// <summary>Exchanges two axes.</summary>
    public Tensor Swap(int first, int second)
    {
        int[] order = [.. Enumerable.Range(0, Rank)];
        order[Axis(first)] = Axis(second);
        order[Axis(second)] = Axis(first);
        return Permute(order);
    }

    /// <summary>Stretches axes of length 1, and adds axes in front, to give just this shape.</summary>
    public Tensor BroadcastTo(params Expr[] shape)
    {
        int added = shape.Length - Rank;
        Require(added >= 0, $"an array of {Rank} axes does not broadcast to {shape.Length}.");
        if (shape.SequenceEqual(Shape))
        {
            return this;
        }

        if (Elements is null || SmallShape(shape) is null)
        {
            return Builder.Emit(ViewOps.BroadcastTo, [this], DType, shape, ("shape", shape));
        }

        Require(
            Shape.Zip(shape[added..]).All(pair => pair.First == 1 || pair.First == pair.Second),
            $"shape {FixedShape} does not broadcast to {SmallShape(shape)}.");
        return Pick(shape, at => [.. Shape.Select((length, axis) => length == 1 ? 0 : at[added + axis])])!;
    }

    /// <summary>As in Python. Null leaves a bound out.</summary>
    public Tensor Slice(int along, Expr? start, Expr? stop, Expr? step = null)
    {
        int axis = Axis(along);
        Require(step != 0, $"the step cannot be zero.");
        step = step?.Constant is { } given ? Math.Clamp(given, -int.MaxValue, int.MaxValue) : step ?? 1;
        (string, object?)[] settings = [("axis", axis), ("start", start), ("stop", stop), ("step", step == 1 ? null : step)];
        if (step.Constant is not { } stride)
        {
            return Builder.Emit(SlicingOps.Slice, [this], DType, [.. Shape[..axis], null, .. Shape[(axis + 1)..]], settings);
        }

        Expr length = Shape[axis], low = stride > 0 ? 0 : -1, high = length + low;
        Expr first = Bound(start, stride > 0 ? low : high), end = Bound(stop, stride > 0 ? high : low);
        Expr count = Expr.CeilDiv(Expr.Max(stride > 0 ? end - first : first - end, 0), Math.Abs(stride));
        if (stride == 1 && count == length)
        {
            return this;
        }

        Tensor? known = first.Constant is { } from
            ? Pick(With(axis, count), at => [.. at[..axis], (int)(from + (at[axis] * stride)), .. at[(axis + 1)..]])
            : null;
        return known ?? Builder.Emit(SlicingOps.Slice, [this], DType, With(axis, count), settings);

        // No axis is longer than an int can say, whatever the formula of its length allows.
        Expr Bound(Expr? bound, Expr missing) => bound switch
        {
            null => missing,
            { Least: >= int.MaxValue } => high,
            { Greatest: < -int.MaxValue } => low,
            _ => Expr.Select(Expr.Less(bound, 0), Expr.Max(bound + length, low), Expr.Min(bound, high)),
        };
    }

    /// <summary>Parts of these lengths, which must cover the axis.</summary>
    public Tensor[] Split(int along, Expr[] lengths)
    {
        int axis = Axis(along);
        Expr total = lengths.Aggregate((Expr)0, (sum, length) => sum + length);
        Builder.CheckEqual(
            Shape[axis], total, $"the parts' lengths{Spell(total)} must add up to that of axis {axis}{Spell(Shape[axis])}.");
        foreach (Expr length in lengths.Distinct())
        {
            Builder.Check(Expr.Less(-1, length), "a part's length must not be negative.");
        }

        var parts = new Tensor[lengths.Length];
        Expr start = 0;
        for (int i = 0; i < parts.Length; i++)
        {
            parts[i] = Narrow(axis, start, lengths[i]);
            start += lengths[i];
        }

        return parts;

        static string Spell(Expr length) => length.Constant is null ? "" : $" ({length})";
    }

    /// <summary>So many parts of one length.</summary>
    public Tensor[] Chunk(int axis, int count) => Split(axis, [.. Enumerable.Repeat(Expr.FloorDiv(Shape[Axis(axis)], count), count)]);

    /// <summary>One position along an axis, which goes away.</summary>
    public Tensor Select(int along, Expr index)
    {
        int axis = Axis(along);
        return Elements is not null && index.Constant is not null
            ? Take(axis, Builder.Integer(index))
            : Builder.Emit(SlicingOps.Select, [this], DType, [.. Shape[..axis], .. Shape[(axis + 1)..]], ("axis", axis), ("index", index));
    }

    /// <summary>The positions along an axis that the indices give, whose axes take its place. A negative one counts from the end.</summary>
    public Tensor Take(int along, Tensor indices)
    {
        int axis = Axis(along);
        Require(indices.DType.IsInteger(), $"the indices must be integers, got {indices.DType.Name()}.");
        Expr[] shape = [.. Shape[..axis], .. indices.Shape, .. Shape[(axis + 1)..]];
        if (Elements is null || indices.Elements is not { } chosen || Array.Exists(chosen, index => index.Constant is null)
            || SmallShape(shape) is null)
        {
            return Builder.Emit(IndexingOps.Gather, [this, indices.Cast(DType.Int64)], DType, shape, ("axes", (int[])[axis]), ("at", axis));
        }

        long length = Shape[axis].Constant!.Value;
        return Pick(shape, at =>
        {
            long index = indices.At(at[axis..(axis + indices.Rank)]).Constant!.Value;
            Require(index >= -length && index < length, $"the index {index} is out of bounds for axis {axis} with size {length}.");
            return [.. at[..axis], (int)(index < 0 ? index + length : index), .. at[(axis + indices.Rank)..]];
        })!;
    }

    /// <summary>Null unless it is fixed, and an array of that shape may have known elements.</summary>
    private static Shape? SmallShape(Expr[] lengths) =>
        Array.TrueForAll(lengths, length => length.Constant is >= 0 and <= MaxElements) && Expr.Product(lengths).Constant <= MaxElements
            ? NDNet.Shape.From(Array.ConvertAll(lengths, length => length.Constant!.Value))
            : (Shape?)null;

    /// <summary>
    /// Arithmetic that grows with lengths, such as (n − 3) // 2 + 1, is taken to give a length. Data, a choice or a difference such as
    /// 6 − n may give −1.
    /// </summary>
    private static bool MayBeNegative(Expr length)
    {
        bool chooses = length.Terms.SelectMany(term => term.Factors)
            .Any(atom => atom is Atom.Function { Name: "select" or "less" or "equal" });
        bool grows = Array.Exists(length.Terms, term => term is { Coefficient: > 0, Factors: [_, ..] });
        return length.Least < 0 && (length.ReadsData || chooses || !grows);
    }

    private static int[] Resolve(int[] axes, int rank)
    {
        int[] places = Array.ConvertAll(axes, axis => Axes.Resolve(axis, rank));
        Require(places.Distinct().Count() == places.Length, $"an axis is repeated in {Text.Tuple<int>(axes)}.");
        return places;
    }

    /// <summary>The products of its lengths and of others, without the factors that they share. A 0 cannot be cancelled.</summary>
    private (Expr Own, Expr Other) UnlikeFactors(Expr[] lengths)
    {
        List<Expr> own = [.. Shape], other = [];
        foreach (Expr length in lengths)
        {
            if (length == 0 || !own.Remove(length))
            {
                other.Add(length);
            }
        }

        return (Expr.Product(own), Expr.Product(other));
    }

    /// <summary>Applies a view that keeps the elements in order.</summary>
    private Tensor Regroup(Op op, Expr[] shape, params (string, object?)[] settings) =>
        Elements is { } elements && SmallShape(shape) is { } small && small.Size == elements.Length
            ? Builder.FromElements(DType, small, elements)
            : Builder.Emit(op, [this], DType, shape, settings);

    /// <summary>Gives each position of a result the known element at another. Null if the elements are not known.</summary>
    private Tensor? Pick(Expr[] lengths, Func<int[], int[]> origin)
    {
        if (Elements is null || SmallShape(lengths) is not { } shape)
        {
            return null;
        }

        var elements = new Expr[shape.Size];
        for (int i = 0; i < elements.Length; i++)
        {
            int[] position = new int[shape.Count];
            for (int axis = shape.Count - 1, rest = i; axis >= 0; axis--)
            {
                position[axis] = rest % shape[axis];
                rest /= shape[axis];
            }

            elements[i] = At(origin(position));
        }

        return Builder.FromElements(DType, shape, elements);
    }

    private Expr At(int[] position)
    {
        long index = 0;
        for (int axis = 0; axis < Rank; axis++)
        {
            index = (index * Shape[axis].Constant!.Value) + position[axis];
        }

        return Elements![index];
    }
}
