using System.Runtime.InteropServices;

namespace NDNet.Storage;

/// <summary>
/// Ends the leases of regions that have been collected. The garbage collector sees only a region's small header, and would
/// let gigabytes pile up behind a few of them, so the ledger asks for collections by the bytes that are out on lease.
/// </summary>
internal static class Ledger
{
    /// <summary>From this size on, finding a block still in the cache saves more than a young collection costs.</summary>
    private const long WorthCollecting = 2L << 20;

    /// <summary>Less than this is not worth stopping the process for, however small its heap.</summary>
    private const long WorthDecommitting = 8L << 20;

    /// <summary>What the bookkeeping of one lease counts as, so that tiny ones do not pile up either.</summary>
    private const long Overhead = 256;

    private static readonly long YoungBudget = Heap.Budget(32L << 20, parts: 16);
    private static readonly long OldBudget = Heap.Budget(96L << 20, parts: 8);
    private static readonly Lock Gate = new();
    private static readonly List<Entry> Young = [];
    private static readonly List<Entry> Old = [];
    private static long s_leased;
    private static long s_abandoned;
    private static long s_likelyDead;
    private static long s_afterSweep;
    private static long s_afterFullSweep;
    private static int s_collections;
    private static int s_fullCollections;
    private static long s_forced;
    private static bool s_isBusy;

    [ThreadStatic]
    private static bool t_defers;

    static Ledger() => _ = new Watcher();

    public static long Leased => Volatile.Read(ref s_leased);

    /// <summary>The bytes that the next full collection is known to free.</summary>
    public static long Abandoned => Volatile.Read(ref s_abandoned);

    /// <summary>How many collections callers have been made to wait for.</summary>
    public static long ForcedCollections => Volatile.Read(ref s_forced);

    /// <summary>False inside <see cref="Defer"/>.</summary>
    public static bool MayCollect => !t_defers;

    private static bool IsOverOldBudget => s_afterSweep > 2 * s_afterFullSweep + OldBudget;

    /// <summary>Within the scope, no array that this thread allocates forces a collection; or, given false, any may again.</summary>
    public static DeferScope Defer(bool defers = true)
    {
        var scope = new DeferScope(t_defers);
        t_defers = defers;
        return scope;
    }

    public static void Track(Region region, Lease lease)
    {
        lock (Gate)
        {
            Young.Add(new(GCHandle.Alloc(region, GCHandleType.WeakTrackResurrection), lease));
            s_leased += lease.Bytes + Overhead;
            s_isBusy = true;
        }
    }

    /// <summary>Ends a lease before its region has been collected.</summary>
    public static void End(Lease lease)
    {
        lock (Gate)
        {
            _ = TryEnd(Young, lease) || TryEnd(Old, lease);
            s_afterSweep = Math.Min(s_afterSweep, s_leased);
        }
    }

    /// <summary>Notes pinned memory that will not be reused. Only a full collection frees it, and those come too rarely unasked.</summary>
    public static void Abandon(long bytes) => WatchDead(Interlocked.Add(ref s_abandoned, bytes));

    /// <summary>Notes an array that its main owner has let go of, so that the next one of its size may take its place at once.</summary>
    public static void Expect(long bytes) => WatchDead(Interlocked.Add(ref s_likelyDead, bytes));

    /// <summary>Ends what leases it can without a collection, and tells whether another may be taken on without one.</summary>
    public static bool HasRoom()
    {
        lock (Gate)
        {
            Sweep();
            return !IsOverYoungBudget(0) && !IsOverOldBudget;
        }
    }

    /// <summary>To be called before more memory is taken on: ends what leases it can, collecting first if enough is at stake.</summary>
    public static void MakeRoom(long bytes)
    {
        lock (Gate)
        {
            Sweep();
            if (IsOverYoungBudget(bytes) || (bytes >= WorthCollecting && Volatile.Read(ref s_likelyDead) >= WorthCollecting))
            {
                Force(1);
            }

            if (IsOverOldBudget || (Abandoned > OldBudget && Abandoned > GC.GetTotalMemory(false) / 2))
            {
                Force(GC.MaxGeneration);
            }
        }
    }

    /// <summary>Ends every lease that can be ended.</summary>
    public static void Collect()
    {
        lock (Gate)
        {
            Force(GC.MaxGeneration);
        }
    }

    /// <summary>
    /// For a call that compiles a plan, and so is slow anyway: collects if that is likely to free a good part of the heap for what the
    /// call allocates next.
    /// </summary>
    /// <param name="likelyDead">Bytes that are not known to be <see cref="Abandoned"/>, but may well be.</param>
    /// <returns>Whether it did.</returns>
    public static bool Reclaim(long likelyDead = 0)
    {
        lock (Gate)
        {
            Sweep();
            long dead = Abandoned + likelyDead;
            bool isWorthIt = dead >= WorthDecommitting && dead >= GC.GetTotalMemory(false) / 16;
            if (isWorthIt)
            {
                Force(GC.MaxGeneration);
            }

            return isWorthIt;
        }
    }

    /// <summary>
    /// For the idle timer: returns dead memory to the system, which only a blocking collection does, if that is a quarter of the heap.
    /// While arrays are still being made, what they leave behind is soon used again, so only what was just trimmed counts.
    /// </summary>
    /// <returns>Whether to ask again.</returns>
    public static bool Decommit(long trimmed)
    {
        lock (Gate)
        {
            bool wasBusy = s_isBusy;
            s_isBusy = false;
            long dead = Abandoned + Volatile.Read(ref s_likelyDead);
            long worthwhile = Math.Max(WorthDecommitting, GC.GetTotalMemory(false) / 4);
            if ((wasBusy ? trimmed : dead) < worthwhile)
            {
                return dead >= worthwhile;
            }

            if (!wasBusy)
            {
                GC.Collect();
                Sweep();
                Pool.Clear();
            }

            Compact();
            return false;
        }
    }

    /// <summary>Returns all dead memory to the system, which also takes it off the heap's account.</summary>
    public static void Compact()
    {
        lock (Gate)
        {
            GC.Collect(GC.MaxGeneration, GCCollectionMode.Aggressive, blocking: true, compacting: true);
            Sweep();
        }
    }

    private static void WatchDead(long bytes) => IdleTimer.Watch(bytes >= WorthDecommitting ? bytes : 0);

    private static bool IsOverYoungBudget(long bytes) => s_leased + bytes - s_afterSweep > Math.Max(YoungBudget, s_afterSweep / 4);

    /// <summary>Searches from the end, where the lease of a call that is just ending lies.</summary>
    private static bool TryEnd(List<Entry> entries, Lease lease)
    {
        int at = entries.Count - 1;
        while (at >= 0 && entries[at].Lease != lease)
        {
            at--;
        }

        if (at >= 0)
        {
            End(entries[at]);
            entries.RemoveAt(at);
        }

        return at >= 0;
    }

    private static void End(Entry entry)
    {
        entry.Handle.Free();
        entry.Lease.End();
        s_leased -= entry.Lease.Bytes + Overhead;
    }

    private static void Force(int generation)
    {
        s_forced++;
        GC.Collect(generation);
        Sweep();
    }

    private static void Sweep()
    {
        int collections = GC.CollectionCount(0), full = GC.CollectionCount(2);
        if (collections == s_collections)
        {
            return;
        }

        if (full == s_fullCollections)
        {
            Sweep(Young);
        }
        else
        {
            Volatile.Write(ref s_abandoned, 0);
            Sweep(Old);
            Sweep(Young);
            s_afterFullSweep = s_leased;
        }

        s_collections = collections;
        s_fullCollections = full;
        s_afterSweep = s_leased;
        Volatile.Write(ref s_likelyDead, 0);
    }

    private static void Sweep(List<Entry> entries)
    {
        int kept = 0;
        foreach (Entry entry in CollectionsMarshal.AsSpan(entries))
        {
            if (entry.Handle.Target is not { } region)
            {
                End(entry);
            }
            else if (entries == Young && GC.GetGeneration(region) == GC.MaxGeneration)
            {
                Old.Add(entry);
            }
            else
            {
                entries[kept++] = entry;
            }
        }

        entries.RemoveRange(kept, entries.Count - kept);
    }

    public readonly struct DeferScope(bool before) : IDisposable
    {
        public void Dispose() => t_defers = before;
    }

    private readonly record struct Entry(GCHandle Handle, Lease Lease);

    /// <summary>Runs after each full collection, so that a program which has stopped using arrays gets its memory back.</summary>
    private sealed class Watcher
    {
        ~Watcher()
        {
            lock (Gate)
            {
                Sweep();
            }

            GC.ReRegisterForFinalize(this);
        }
    }
}
