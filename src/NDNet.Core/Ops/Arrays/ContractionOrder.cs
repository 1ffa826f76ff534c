using System.Numerics;

namespace NDNet.Ops;

/// <summary>Picks which two factors of an einsum to multiply next. A factor is the set of its labels, one to a bit.</summary>
/// <param name="lengths">The length that goes with each label.</param>
/// <param name="output">The result's labels.</param>
internal sealed class ContractionOrder(int[] lengths, ulong output)
{
    /// <summary>Up to this many factors, the best order is found. Each one more triples the search.</summary>
    private const int SearchedFactors = 10;

    /// <summary>The labels that the result has, or a factor other than these two.</summary>
    public ulong NeededBeyond(ulong[] factors, int first, int second)
    {
        ulong needed = output;
        for (int i = 0; i < factors.Length; i++)
        {
            needed |= i == first || i == second ? 0 : factors[i];
        }

        return needed;
    }

    /// <summary>The positions of the next two of several factors, the lower first.</summary>
    public (int First, int Second) NextPair(ulong[] factors) =>
        factors.Length > SearchedFactors ? GreedyPair(factors) : OptimalPair(factors);

    /// <summary>The pair whose product frees the most memory, and of several such, the one with the fewest multiplications.</summary>
    private (int First, int Second) GreedyPair(ulong[] factors)
    {
        (int First, int Second) best = (0, 1);
        (double Growth, double Multiplications) least = (double.PositiveInfinity, 0);
        for (int second = 1; second < factors.Length; second++)
        {
            for (int first = 0; first < second; first++)
            {
                ulong both = factors[first] | factors[second], product = both & NeededBeyond(factors, first, second);
                var cost = (Size(product) - Size(factors[first]) - Size(factors[second]), Size(both));
                if (cost.CompareTo(least) < 0)
                {
                    best = (first, second);
                    least = cost;
                }
            }
        }

        return best;
    }

    /// <summary>A pair that starts the order with the fewest multiplications.</summary>
    private (int First, int Second) OptimalPair(ulong[] factors)
    {
        int[] splits = CheapestSplits(factors);
        int subset = splits.Length - 1;
        while (int.PopCount(subset) > 2)
        {
            int part = splits[subset];
            subset = int.PopCount(part) > 1 ? part : subset ^ part;
        }

        return (int.TrailingZeroCount(subset), int.Log2(subset));
    }

    /// <summary>
    /// For each subset of the factors, one to a bit: one of the two parts from whose products its own is made most cheaply. This is
    /// dynamic programming, as every part has a lower number than the whole.
    /// </summary>
    private int[] CheapestSplits(ulong[] factors)
    {
        int all = (1 << factors.Length) - 1;
        ulong[] labels = new ulong[all + 1];
        for (int subset = 1; subset <= all; subset++)
        {
            labels[subset] = labels[subset & (subset - 1)] | factors[int.TrailingZeroCount(subset)];
        }

        int[] splits = new int[all + 1];
        double[] costs = new double[all + 1];
        for (int subset = 1; subset <= all; subset++)
        {
            // Each part is met again as the rest of another, so the upper half of them will do.
            for (int part = (subset - 1) & subset; part > (subset ^ part); part = (part - 1) & subset)
            {
                int rest = subset ^ part;
                double cost = costs[part] + costs[rest] + Size(ProductOf(part) | ProductOf(rest));
                if (splits[subset] == 0 || cost < costs[subset])
                {
                    splits[subset] = part;
                    costs[subset] = cost;
                }
            }
        }

        return splits;

        ulong ProductOf(int subset) => labels[subset] & (output | labels[all ^ subset]);
    }

    private double Size(ulong labels)
    {
        double size = 1;
        for (; labels != 0; labels &= labels - 1)
        {
            size *= lengths[BitOperations.TrailingZeroCount(labels)];
        }

        return size;
    }
}
