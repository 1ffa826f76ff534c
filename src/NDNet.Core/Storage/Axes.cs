namespace NDNet.Storage;

/// <summary>NumPy's rules for axis numbers and for broadcasting.</summary>
internal static class Axes
{
    /// <summary>Counts a negative axis from the end.</summary>
    public static int Resolve(long axis, int rank) => axis >= -rank && axis < rank
        ? (int)(axis < 0 ? axis + rank : axis)
        : throw Errors.Axis($"axis {axis} is out of bounds for an array of {rank} dimensions.");

    public static int[] Resolve(long[] axes, int rank)
    {
        int[] resolved = Array.ConvertAll(axes, axis => Resolve(axis, rank));
        ulong seen = 0;
        foreach (int axis in resolved)
        {
            seen = (seen >> axis & 1) == 0 ? seen | 1UL << axis : throw Errors.Value($"axes {Text.Tuple<long>(axes)} repeat an axis.");
        }

        return resolved;
    }

    public static int[] Range(int count) => [.. Enumerable.Range(0, count)];

    /// <summary>The permutation that undoes another.</summary>
    public static int[] Inverse(int[] order) => Array.ConvertAll(Range(order.Length), axis => Array.IndexOf(order, axis));

    /// <summary>The order of the axes with one of them moved to the end.</summary>
    public static int[] EndingWith(int last, int rank) => [.. Range(rank).Where(axis => axis != last), last];

    public static Shape Broadcast(Shape a, Shape b)
    {
        if (a == b || b.Count == 0)
        {
            return a;
        }

        Span<int> lengths = stackalloc int[Math.Max(a.Count, b.Count)];
        for (int back = 1; back <= lengths.Length; back++)
        {
            int left = back <= a.Count ? a[^back] : 1, right = back <= b.Count ? b[^back] : 1;
            lengths[^back] = left == right || right == 1 ? left
                : left == 1 ? right
                : throw Errors.Value($"shapes {a} and {b} cannot be broadcast together.");
        }

        return Shape.Create(lengths);
    }

    public static bool Broadcasts(Shape from, Shape to)
    {
        bool fits = from.Count <= to.Count;
        for (int back = 1; fits && back <= from.Count; back++)
        {
            fits = from[^back] == 1 || from[^back] == to[^back];
        }

        return fits;
    }
}
