using NDNet.Kernels;

namespace NDNet.Storage;

/// <summary>
/// Where an array's elements lie in its region. Strides and the offset count elements. Each method gives a view that stays
/// within this one, provided that its arguments are in range.
/// </summary>
internal sealed class Layout(Shape shape, long[] strides, long offset)
{
    /// <summary>The memory order in which images are kept inside a plan: (N, C, H, W) lies as (N, H, W, C).</summary>
    public static readonly int[] ChannelsLast = [0, 2, 3, 1];

    /// <summary>Kept, since each run of a plan asks it of each source.</summary>
    private bool _isKnownContiguous;

    public Shape Shape { get; } = shape;

    public long[] Strides { get; } = strides;

    public long Offset { get; } = offset;

    public int Rank => Strides.Length;

    public bool IsContiguous
    {
        get
        {
            if (!_isKnownContiguous)
            {
                _isKnownContiguous = IsDense(null);
            }

            return _isKnownContiguous;
        }
    }

    /// <summary>Whether an axis shows one element many times, so that a write would depend on the order of the threads.</summary>
    public bool Repeats => Strides.Contains(0) && Shape.Size > 0 && Shape.Zip(Strides).Any(axis => axis is ( > 1, 0));

    /// <summary>
    /// The layout of another library's array. That may hold any number as a stride that is never taken, but no arithmetic on
    /// the strides here may overflow.
    /// </summary>
    public static Layout Foreign(Shape shape, long[] strides)
    {
        if (shape.Size == 0)
        {
            return Dense(shape);
        }

        double reach = 0;
        for (int axis = 0; axis < strides.Length; axis++)
        {
            double step = Math.Abs((double)strides[axis]);
            strides[axis] = shape[axis] == 1 && step > Shape.MaxSize ? 0 : strides[axis];
            reach += (shape[axis] - 1) * step;
        }

        return reach <= Shape.MaxSize ? new(shape, strides, 0) : throw Errors.Value(
            $"An array of shape {shape} with strides of {Text.Tuple<long>(strides)} elements reaches past any memory.");
    }

    /// <summary>A layout without gaps, whose axes lie in the given order, outermost first; row-major if that is null.</summary>
    public static Layout Dense(Shape shape, int[]? order = null)
    {
        long[] strides = new long[shape.Count];
        long stride = 1;
        for (int place = strides.Length - 1; place >= 0; place--)
        {
            int axis = order?[place] ?? place;
            strides[axis] = stride;
            stride *= Math.Max(shape[axis], 1);
        }

        return new(shape, strides, 0);
    }

    public bool IsDense(int[]? order)
    {
        long stride = 1;
        for (int place = Rank - 1; place >= 0; place--)
        {
            int axis = order?[place] ?? place;
            if (Shape[axis] != 1 && Strides[axis] != stride)
            {
                return Shape.Size == 0;
            }

            stride *= Shape[axis];
        }

        return true;
    }

    /// <summary>The axes as they lie in memory, outermost first.</summary>
    public int[] Order()
    {
        int[] order = new int[Rank];
        StridedLoop.SortInnermostFirst(Strides, order);
        Array.Reverse(order);
        return order;
    }

    /// <summary>The axis along which neighbours are closest in memory, or −1 if all elements are one.</summary>
    public int Innermost()
    {
        int best = -1;
        for (int axis = 0; axis < Rank; axis++)
        {
            if (Shape[axis] > 1 && Strides[axis] != 0 && (best < 0 || Math.Abs(Strides[axis]) <= Math.Abs(Strides[best])))
            {
                best = axis;
            }
        }

        return best;
    }

    /// <summary>The lowest element that the layout reaches, and one past the highest.</summary>
    public (long Start, long End) Extent()
    {
        long start = Offset, end = Offset + 1;
        for (int axis = 0; axis < Rank; axis++)
        {
            long span = checked((Shape[axis] - 1) * Strides[axis]);
            start = checked(start + Math.Min(span, 0));
            end = checked(end + Math.Max(span, 0));
        }

        return Shape.Size == 0 ? (0, 0) : (start, end);
    }

    public Layout Permute(int[] axes) =>
        new(Array.ConvertAll(axes, axis => Shape[axis]), Array.ConvertAll(axes, axis => Strides[axis]), Offset);

    public Layout Slice(int axis, long start, long count, long step = 1)
    {
        long[] sliced = [.. Strides];
        sliced[axis] *= count > 1 ? step : 1;
        return new(Shape.With(axis, count), sliced, count > 0 ? Offset + start * Strides[axis] : Offset);
    }

    public Layout BroadcastTo(Shape target)
    {
        if (target == Shape)
        {
            return this;
        }

        long[] spread = new long[target.Count];
        for (int back = 1; back <= Rank; back++)
        {
            spread[^back] = Shape[^back] == target[^back] ? Strides[^back] : 0;
        }

        return new(target, spread, Offset);
    }

    /// <summary>The same elements, in row-major order, under another shape of the same size; null if that needs a copy.</summary>
    public Layout? Reshape(Shape target)
    {
        long[] result = Dense(target).Strides;
        if (IsContiguous)
        {
            return new(target, result, Offset);
        }

        // From the inside out, deal each run of evenly spaced source axes to the target axes.
        long left = 1, stride = 0;
        for (int to = target.Count - 1, from = Rank - 1; to >= 0; to--)
        {
            for (; left % target[to] != 0; from--)
            {
                if (Shape[from] != 1 && left != 1 && Strides[from] != stride * left)
                {
                    return null;
                }

                stride = left == 1 ? Strides[from] : stride;
                left *= Shape[from];
            }

            result[to] = stride;
            stride *= target[to];
            left /= target[to];
        }

        return new(target, result, Offset);
    }
}
