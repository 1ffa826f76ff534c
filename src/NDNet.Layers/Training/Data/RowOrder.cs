using System.Numerics;
using NDNet.Kernels;

namespace NDNet.Layers;

/// <summary>
/// A random order of rows, in memory that does not grow with their number. Few rows are shuffled outright. Many go through
/// a Feistel network, a keyed bijection on the next power of four, again and again until they land within the count.
/// </summary>
internal sealed class RowOrder
{
    private const int MostListed = 1 << 16, Rounds = 8;

    private readonly NDarray? _listed;
    private readonly ulong[] _keys = [];
    private readonly int _rows;
    private readonly int _halfBits;

    public RowOrder(int rows, Generator generator)
    {
        using Generator.Scope scope = generator.Use();
        if (rows <= MostListed)
        {
            _listed = ND.Random.Permutation(rows);
            return;
        }

        Draw draw = generator.Next();
        _keys = [.. Enumerable.Range(0, Rounds).Select(round => draw.Block(round).Low)];
        _rows = rows;
        _halfBits = BitOperations.Log2((uint)rows - 1) / 2 + 1;
    }

    /// <summary>The rows at a range of places in the order.</summary>
    public NDarray Indices(Range places) => _listed?.At(places)
        ?? ND.Array<long>([.. Enumerable.Range(places.Start.Value, places.End.Value - places.Start.Value).Select(RowAt)]);

    /// <summary>The finalizer of SplitMix64.</summary>
    private static ulong Mix(ulong bits)
    {
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
        return bits ^ (bits >> 31);
    }

    private long RowAt(int place)
    {
        ulong mask = (1UL << _halfBits) - 1, row = (ulong)place;
        do
        {
            ulong left = row >> _halfBits, right = row & mask;
            foreach (ulong key in _keys)
            {
                (left, right) = (right, left ^ (Mix(right + key) & mask));
            }

            row = (left << _halfBits) | right;
        }
        while (row >= (ulong)_rows);
        return (long)row;
    }
}
