using System.Numerics;

namespace NDNet.Ops;

/// <summary>Picks which two factors of an einsum to multiply next. A factor is the set of its labels, one to a bit.</summary>
/// <param name="lengths">The length that goes with each label.</param>
/// <param name="output">The result's labels.</param>
internal sealed class ContractionOrder(int[] lengths, ulong output)
{
    /// <summary>Up to this many factors, every order is tried.</summary>
    private const int SearchedFactors = 6;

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

    /// <summary>
    /// Among few factors, the pair that starts the order with the fewest multiplications, which are its cost. Among many, the pair
    /// whose product frees the most memory.
    /// </summary>
    public (int First, int Second, double Cost) NextPair(ulong[] factors)
    {
        (int First, int Second, double Cost) best = (0, 1, factors.Length > 1 ? double.PositiveInfinity : 0);
        for (int second = 1; second < factors.Length; second++)
        {
            for (int first = 0; first < second; first++)
            {
                ulong both = factors[first] | factors[second], product = both & NeededBeyond(factors, first, second);
                double cost = factors.Length > SearchedFactors
                    ? Size(product) - Size(factors[first]) - Size(factors[second])
                    : Size(both) + NextPair([.. factors[..first], product, .. factors[(first + 1)..second], .. factors[(second + 1)..]]).Cost;
                best = cost < best.Cost ? (first, second, cost) : best;
            }
        }

        return best;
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
