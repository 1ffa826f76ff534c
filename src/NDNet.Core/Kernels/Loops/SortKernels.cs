using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDNet.Kernels;

/// <summary>An element's place in the order of its type, as an unsigned number, and where the element came from.</summary>
[StructLayout(LayoutKind.Sequential, Pack = 4)]
internal readonly record struct SortItem(ulong Key, int Position)
{
    private const int ShortRun = 24;
    private const int MostBits = 11;

    /// <summary>The two zeros have one key, and every NaN has the last, in either direction.</summary>
    [MethodImpl(Kernel.Inline)]
    public static ulong KeyOf<T>(T x, bool descending = false)
        where T : unmanaged, INumber<T>, IMinMaxValue<T>
    {
        ulong key;
        if (typeof(T) == typeof(float) || typeof(T) == typeof(double))
        {
            long bits = BitConverter.DoubleToInt64Bits(double.CreateTruncating(x)), sign = bits >> 63;
            key = (ulong)((bits & long.MaxValue ^ sign) - sign ^ long.MinValue);
        }
        else
        {
            key = ulong.CreateTruncating(x) - ulong.CreateTruncating(T.MinValue);
        }

        return T.IsNaN(x) ? ulong.MaxValue : descending ? ~key : key;
    }

    /// <summary>
    /// A stable radix sort, leading digit first. Each digit is cut from the range that the keys span, so each level narrows
    /// that range at least eightfold, whatever the data. <paramref name="spare"/> has room for as many items.
    /// </summary>
    [MethodImpl(Kernel.Hot)]
    public static unsafe void Sort(SortItem* items, SortItem* spare, int count)
    {
        if (count > ShortRun)
        {
            SortIntoShortRuns(items, spare, count);
        }

        for (long i = 1; i < count; i++)
        {
            SortItem item = items[i];
            long at = i;
            for (; at > 0 && items[at - 1].Key > item.Key; at--)
            {
                items[at] = items[at - 1];
            }

            items[at] = item;
        }
    }

    /// <summary>Leaves each item less than <see cref="ShortRun"/> places from where it belongs.</summary>
    [MethodImpl(Kernel.Hot)]
    private static unsafe void SortIntoShortRuns(SortItem* items, SortItem* spare, int count)
    {
        ulong low = ulong.MaxValue, high = 0;
        for (long i = 0; i < count; i++)
        {
            (low, high) = (Math.Min(low, items[i].Key), Math.Max(high, items[i].Key));
        }

        if (low == high)
        {
            return;
        }

        int bits = Math.Min(BitOperations.Log2((uint)count) + 1, MostBits);
        int shift = Math.Max(BitOperations.Log2(high - low) + 1 - bits, 0), buckets = (int)(high - low >> shift) + 1;
        int* next = stackalloc int[buckets];
        new Span<int>(next, buckets).Clear();
        for (long i = 0; i < count; i++)
        {
            next[(spare[i] = items[i]).Key - low >> shift]++;
        }

        for (int bucket = 0, start = 0; bucket < buckets; bucket++)
        {
            (next[bucket], start) = (start, start + next[bucket]);
        }

        for (long i = 0; i < count; i++)
        {
            items[next[spare[i].Key - low >> shift]++] = spare[i];
        }

        for (int bucket = 0, start = 0; bucket < buckets && shift > 0; start = next[bucket++])
        {
            if (next[bucket] - start > ShortRun)
            {
                SortIntoShortRuns(items + start, spare, next[bucket] - start);
            }
        }
    }
}

/// <summary>NaN comes last unless the name says otherwise. The GPU's kernel knows these by number.</summary>
internal enum SortOrder
{
    Ascending,
    Descending,
    DescendingFromNaN,
}

/// <summary>
/// The first <paramref name="kept"/> of the positions that put each contiguous row in order. Operands: int64 result, input, and
/// <paramref name="workspaces"/> times two rows of <paramref name="capacity"/> <see cref="SortItem"/>s. If a row is longer than
/// that, the items are sorted and cut short whenever they fill it, and later elements must come before the last that stayed.
/// </summary>
internal sealed unsafe class ArgSortKernel<T>(long rows, int length, int kept, int capacity, SortOrder order, int workspaces) : Kernel
    where T : unmanaged, INumber<T>, IMinMaxValue<T>
{
    public override int Parts(int threads) => PartsFor(rows * (length + 15L * capacity), workspaces, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var (first, last) = Share(rows, part, parts);
        SortItem* items = (SortItem*)operands[2] + 2L * part * capacity;
        for (long row = first; row < last; row++)
        {
            T* x = (T*)operands[1] + row * length;
            for (int i = 0; i < capacity; i++)
            {
                items[i] = new(KeyOf(x[i]), i);
            }

            SortItem.Sort(items, items + capacity, capacity);
            for (int next = capacity; next < length;)
            {
                int count = kept;
                SortItem limit = items[kept - 1];
                while (next < length && count < capacity)
                {
                    next = SkipLosers(x, next, x[limit.Position]);
                    for (long end = Math.Min((long)next + Vector<T>.Count, length); next < end && count < capacity; next++)
                    {
                        items[count] = new(KeyOf(x[next]), next);
                        count += items[count].Key < limit.Key ? 1 : 0;
                    }
                }

                SortItem.Sort(items, items + capacity, count);
            }

            long* positions = (long*)operands[0] + row * kept;
            for (int i = 0; i < kept; i++)
            {
                positions[i] = items[i].Position;
            }
        }
    }

    /// <summary>Passes over whole vectors in which no element comes before the limit. A NaN on either side stops it.</summary>
    [MethodImpl(Inline)]
    private int SkipLosers(T* x, int next, T limit)
    {
        for (var limits = new Vector<T>(limit); length - next >= Vector<T>.Count; next += Vector<T>.Count)
        {
            Vector<T> values = Vector.Load(x + next);
            if (order == SortOrder.Ascending ? !Vector.LessThanOrEqualAll(limits, values) : !Vector.LessThanOrEqualAll(values, limits))
            {
                break;
            }
        }

        return next;
    }

    [MethodImpl(Inline)]
    private ulong KeyOf(T x) =>
        order == SortOrder.DescendingFromNaN ? ~SortItem.KeyOf(x) : SortItem.KeyOf(x, order == SortOrder.Descending);
}

/// <summary>
/// How many elements of a sorted row come before each value; with <paramref name="right"/>, equal ones count too.
/// Operands: int64 result, the row with a stride in bytes, contiguous values.
/// </summary>
internal sealed unsafe class SearchSortedKernel<T>(long count, long length, long stride, bool right) : Kernel
    where T : unmanaged, INumber<T>, IMinMaxValue<T>
{
    /// <summary>This many searches go in step, without branches, so that their cache misses overlap.</summary>
    private const int Batch = 32;

    public override int Parts(int threads) => PartsFor(64 * count, count, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        ulong* keys = stackalloc ulong[Batch];
        for (var (first, last) = Share(count, part, parts); first < last; first += Batch)
        {
            long* before = (long*)operands[0] + first;
            long width = Math.Min(Batch, last - first);
            for (long j = 0; j < width; j++)
            {
                (keys[j], before[j]) = (SortItem.KeyOf(((T*)operands[2])[first + j]), 0);
            }

            // Each answer lies from before[j] to before[j] + left.
            for (long left = length; left > 0; left /= 2)
            {
                long step = left - left / 2;
                for (long j = 0; j < width; j++)
                {
                    ulong found = SortItem.KeyOf(*(T*)(operands[1] + (before[j] + step - 1) * stride));
                    before[j] += step * Unsafe.BitCast<bool, byte>(right ? found <= keys[j] : found < keys[j]);
                }
            }
        }
    }
}
