using System.Numerics;
using System.Runtime.InteropServices;

namespace NDNet.Storage;

/// <summary>
/// Reuses blocks, in four sizes to each doubling. Fresh memory costs a page fault for every 4 kB, which is several times the cost of
/// the loop that fills it.
/// </summary>
internal static class Pool
{
    private static readonly long IdleBudget = Heap.Budget(64L << 20, parts: 16);

    /// <summary>The most that rounding up to a size may add, so that an array which takes most of the heap still fits.</summary>
    private static readonly long LongestStep = 1L << BitOperations.Log2((ulong)Heap.Limit / 64);

    private static readonly Lock Gate = new();
    private static readonly Dictionary<long, List<PooledBlock>> Shelves = [];
    private static long s_idle;

    static Pool() => IdleTimer.Register(Trim);

    /// <summary>The most bytes that one request may ask for.</summary>
    public static long Limit { get; set; } = Math.Min(Heap.Limit, 96L << 30);

    public static long IdleBytes => Volatile.Read(ref s_idle);

    /// <summary>The contents are undefined. <see cref="Lease.End"/> gives the block back.</summary>
    public static Lease Take(long bytes)
    {
        CheckFits(bytes);
        bytes = SizeClass(bytes);
        if (Reuse(bytes) is { } block)
        {
            return block;
        }

        if (Ledger.MayCollect)
        {
            Ledger.MakeRoom(bytes);
        }

        return Reuse(bytes) ?? Grow(bytes);
    }

    /// <summary>The size that a request is rounded up to.</summary>
    public static long SizeClass(long bytes)
    {
        long step = Math.Clamp(1L << Math.Max(BitOperations.Log2((ulong)bytes) - 2, 0), Block.Alignment, LongestStep);
        return Math.Max(Block.Alignment, (bytes + step - 1) & -step);
    }

    /// <summary>Refuses at once what could never fit; the system would grant untouched memory, and kill the process later.</summary>
    public static void CheckFits(long bytes)
    {
        if ((ulong)bytes > (ulong)Limit)
        {
            throw new InsufficientMemoryException($"Cannot allocate {Text.Bytes(bytes)}: the heap's limit is {Text.Bytes(Limit)}.");
        }
    }

    /// <summary>Leaves every idle block to the collector.</summary>
    public static void Clear() => Drop(0, long.MinValue);

    /// <inheritdoc cref="IdleTimer.Trim"/>
    private static bool Trim(long period)
    {
        Drop(long.MaxValue, period);
        return IdleBytes >= IdleTimer.WorthFreeing;
    }

    private static PooledBlock? Reuse(long bytes)
    {
        lock (Gate)
        {
            if (!Shelves.TryGetValue(bytes, out List<PooledBlock>? shelf) || shelf.Count == 0)
            {
                return null;
            }

            PooledBlock block = shelf[^1];
            shelf.RemoveAt(shelf.Count - 1);
            s_idle -= bytes;
            return block;
        }
    }

    private static PooledBlock Grow(long bytes)
    {
        // Blocks of sizes that are no longer asked for make way for the new one.
        long allowed = Math.Max(IdleBudget, Ledger.Leased);
        if (IdleBytes > allowed)
        {
            Drop(allowed / 2, long.MinValue);
        }

        return new(bytes);
    }

    /// <summary>Leaves to the collector the blocks idle since before a period, and then the oldest until few enough bytes remain.</summary>
    private static void Drop(long keepBytes, long beforePeriod)
    {
        lock (Gate)
        {
            foreach (PooledBlock block in Shelves.Values.SelectMany(shelf => shelf).OrderBy(block => block.IdleSince))
            {
                if (s_idle <= keepBytes && block.IdleSince >= beforePeriod)
                {
                    break;
                }

                block.Retired = true;
                block.End();
                s_idle -= block.Bytes;
            }

            foreach (List<PooledBlock> shelf in Shelves.Values)
            {
                shelf.RemoveAll(block => block.Retired);
            }
        }
    }

    private sealed class PooledBlock(long bytes) : Block(bytes, isTemporary: true)
    {
        /// <summary>The <see cref="IdleTimer.Period"/> in which it came back.</summary>
        public long IdleSince { get; private set; }

        /// <summary>A retired block is never reused: the collector frees its array once no span points into it.</summary>
        public bool Retired { get; set; }

        public override void Expose(Region region) => Retired = true;

        public override void End()
        {
            if (Retired)
            {
                base.End();
                return;
            }

            lock (Gate)
            {
                IdleSince = IdleTimer.Period;
                (CollectionsMarshal.GetValueRefOrAddDefault(Shelves, Bytes, out _) ??= []).Add(this);
                s_idle += Bytes;
            }

            IdleTimer.Watch(IdleBytes);
        }
    }
}
