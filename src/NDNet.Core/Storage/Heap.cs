using System.Runtime.CompilerServices;

namespace NDNet.Storage;

/// <summary>What a holder is asked to give up when memory is short, from the cheapest to make again to the dearest.</summary>
internal enum Shortage
{
    /// <summary>Blocks and workspaces that no call is using.</summary>
    IdleMemory,

    /// <summary>Also each cache's plans but the one that it used last, which keeps the prepared weights.</summary>
    OldPlans,

    AllPlans,
}

/// <summary>Keeps memory only to save time, and so can do without it.</summary>
internal interface IMemoryCache
{
    /// <summary>Is called on any thread, in the middle of any allocation.</summary>
    void GiveUp(Shortage shortage);
}

/// <summary>The managed heap, whose limit a container may set. Whatever fits in it is allocated, once the caches have made way.</summary>
internal static class Heap
{
    private static readonly ConditionalWeakTable<IMemoryCache, object?> Caches = [];

    /// <summary>What has been allocated near the limit since idle memory was last given up.</summary>
    private static long s_crowded;

    public static long Limit { get; } = GC.GetGCMemoryInfo().TotalAvailableMemoryBytes;

    /// <summary>A budget of bytes, which in a small heap shrinks to one part in so many.</summary>
    public static long Budget(long bytes, int parts) => Math.Min(bytes, Limit / parts);

    /// <summary>The cache is held weakly.</summary>
    public static void Register(IMemoryCache cache) => Caches.Add(cache, null);

    /// <summary>Whether so many more bytes would leave room for the objects of other code, which cannot ask caches to make way.</summary>
    public static bool HasRoomFor(long bytes) => GC.GetTotalMemory(false) + bytes <= Limit - Limit / 8;

    /// <summary>An array with undefined contents.</summary>
    /// <exception cref="InsufficientMemoryException">It does not fit beside what is in use.</exception>
    public static T[] Allocate<T>(int count, bool pinned = false)
        where T : unmanaged
    {
        long bytes = (long)count * Unsafe.SizeOf<T>();
        if (bytes >= Block.LargeBytes && !HasRoomFor(bytes) && Interlocked.Add(ref s_crowded, bytes) >= Limit / 32)
        {
            Relieve(Shortage.IdleMemory);
        }

        for (Shortage next = Shortage.IdleMemory; ; next++)
        {
            try
            {
                return GC.AllocateUninitializedArray<T>(count, pinned);
            }
            catch (OutOfMemoryException) when (next <= Shortage.AllPlans)
            {
                Relieve(next);
            }
            catch (OutOfMemoryException error)
            {
                string use = $"{Text.Bytes(GC.GetTotalMemory(false))} of the heap's limit of {Text.Bytes(Limit)}";
                throw new InsufficientMemoryException($"Cannot allocate {Text.Bytes(bytes)}: {use} are in use.", error);
            }
        }
    }

    /// <summary>The first collection finds the dropped arrays, whose blocks then fall idle. The second frees those.</summary>
    public static void Relieve(Shortage shortage)
    {
        Volatile.Write(ref s_crowded, 0);
        foreach (var (cache, _) in Caches)
        {
            cache.GiveUp(shortage);
        }

        Ledger.Collect();
        Pool.Clear();
        Ledger.Compact();
    }
}
