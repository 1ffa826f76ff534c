using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// A copy sorted along an axis. In either direction NaN comes last, and equal elements, the two zeros among them, keep
    /// their order.
    /// </summary>
    public static TArray Sort<TArray>(this TArray x, int axis = -1, bool descending = false)
        where TArray : NDarray => Named("sort", () => x.TakeAlongAxis(x.ArgSort(axis, descending), axis));

    /// <summary>The positions along an axis from which <see cref="Sort"/> takes its elements.</summary>
    public static NDarray<long> ArgSort(this NDarray x, int axis = -1, bool descending = false) =>
        NDarray.Apply(SortingOps.ArgSort, new(("axis", axis), ("descending", descending)), Promotion.Given(x).Value).As<long>();

    /// <summary>For each value, the position at which inserting it keeps a vector sorted.</summary>
    /// <param name="x">A vector in ascending order, with any NaN last.</param>
    /// <param name="values">The values to place, in any shape.</param>
    /// <param name="side">Whether a value goes before or after the elements equal to it.</param>
    /// <param name="sorter">If x is not sorted, the positions that sort it.</param>
    public static NDarray<long> SearchSorted(
        this NDarray x, NDarray values, SearchSide side = SearchSide.Left, NDarray? sorter = null) => Named("searchsorted", () =>
    {
        DType dtype = DTypes.Promote(Promotion.Given(x).DType, Promotion.Given(values).DType);
        Require(side is SearchSide.Left or SearchSide.Right, $"searchsorted: {(int)side} is not a side.");
        Require(
            sorter is null || sorter.Shape == x.Shape,
            $"searchsorted: the sorter must have the array's shape {x.Shape}, got {sorter!.Shape}.");
        NDarray sorted = sorter is null ? x : x.TakeAlongAxis(sorter);
        return NDarray.Apply(
            SortingOps.SearchSorted, new(("right", side == SearchSide.Right)), Promotion.To(dtype, sorted, values)).As<long>();
    });

    /// <summary>The distinct elements in ascending order. The two zeros are one, and each NaN is distinct.</summary>
    /// <remarks>The result's shape depends on the data, so a model that calls this runs eagerly and cannot be saved.</remarks>
    /// <returns>
    /// The elements; where each first occurs in the flattened array; for each element of x, its position among them; and how
    /// often each occurs.
    /// </returns>
    public static (TArray Values, NDarray<long> Indices, NDarray<long> InverseIndices, NDarray<long> Counts) UniqueAll<TArray>(
        this TArray x)
        where TArray : NDarray => Named("unique_all", () =>
    {
        TArray flat = x.Flatten();
        NDarray<long> sorter = flat.ArgSort();
        bool[] changes = Changes(flat.TakeAlongAxis(sorter));
        long[] order = sorter.ToArray(), inverse = new long[order.Length];
        long[] firsts = new long[Math.Min(order.Length, 1) + changes.AsSpan().Count(true)], counts = new long[firsts.Length];
        for (int i = 0, group = -1; i < order.Length; i++)
        {
            if (i == 0 || changes[i - 1])
            {
                group++;
                firsts[group] = order[i];
            }

            inverse[order[i]] = group;
            counts[group]++;
        }

        NDarray<long> indices = Array<long>(firsts).Beside(x);
        return (flat.TakeAlongAxis(indices), indices, Array<long>(inverse, x.Shape).Beside(x), Array<long>(counts).Beside(x));

        static bool[] Changes(NDarray sorted) => NotEqual(sorted.At(1..), sorted.At(..^1)).ToArray();
    });

    /// <summary>The distinct elements, as <see cref="UniqueAll"/> finds them, and how often each occurs.</summary>
    public static (TArray Values, NDarray<long> Counts) UniqueCounts<TArray>(this TArray x)
        where TArray : NDarray => Named("unique_counts", () =>
    {
        var (values, _, _, counts) = x.UniqueAll();
        return (values, counts);
    });

    /// <summary>The distinct elements, as <see cref="UniqueAll"/> finds them, and the positions in them that rebuild x.</summary>
    public static (TArray Values, NDarray<long> InverseIndices) UniqueInverse<TArray>(this TArray x)
        where TArray : NDarray => Named("unique_inverse", () =>
    {
        var (values, _, inverse, _) = x.UniqueAll();
        return (values, inverse);
    });

    /// <summary>The distinct elements, as <see cref="UniqueAll"/> finds them.</summary>
    public static TArray UniqueValues<TArray>(this TArray x)
        where TArray : NDarray => Named("unique_values", () => x.UniqueAll().Values);
}
