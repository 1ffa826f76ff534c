using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>
/// The workspaces that no call is using. All the plans of the process share them, so there are as many arenas as there have
/// been calls at once of late. The one that came back last goes out first, since its memory is likeliest to be in a cache.
/// </summary>
internal static class WorkspacePool
{
    private static readonly Lock Gate = new();
    private static readonly List<CpuWorkspace> Idle = [];

    /// <summary>Those that came back with an arena far larger than recent calls needed. They wait for the timer to free it.</summary>
    private static readonly List<CpuWorkspace> Oversized = [];
    private static readonly IdleArenas Cache = new();
    private static long s_idleBytes;

    static WorkspacePool()
    {
        IdleTimer.Register(Trim);
        Heap.Register(Cache);
    }

    public static long IdleBytes => Volatile.Read(ref s_idleBytes);

    public static CpuWorkspace Borrow(CpuPlan plan)
    {
        CpuWorkspace? workspace = null;
        lock (Gate)
        {
            if (Idle.Count > 0)
            {
                workspace = Idle[^1];
                Idle.RemoveAt(Idle.Count - 1);
                s_idleBytes -= workspace.Arena.Bytes;
            }
        }

        workspace ??= new();
        workspace.Load(plan);
        return workspace;
    }

    public static void Return(CpuWorkspace workspace)
    {
        lock (Gate)
        {
            (workspace.Arena.LastNeeded < IdleTimer.Period - 1 ? Oversized : Idle).Add(workspace);
            s_idleBytes += workspace.Arena.Bytes;
        }

        IdleTimer.Watch(IdleBytes);
    }

    /// <summary>
    /// Frees the large arenas that a new plan outgrows, so that their successors take their place and do not add to the peak. That
    /// takes a collection, which the call that compiles may force and later calls may not.
    /// </summary>
    public static void MakeRoomFor(CpuPlan plan)
    {
        lock (Gate)
        {
            foreach (Arena arena in Idle.Select(workspace => workspace.Arena))
            {
                if (arena.Bytes >= IdleTimer.WorthFreeing && arena.Bytes < plan.ArenaBytes)
                {
                    s_idleBytes -= arena.Bytes;
                    arena.Release();
                }
            }
        }

        _ = Ledger.Reclaim();
    }

    /// <summary>Keeps the arenas that were needed in the period, and the latest small ones, so that a small model stays warm.</summary>
    private static bool Trim(long period)
    {
        lock (Gate)
        {
            long kept = 0;
            for (int i = Idle.Count - 1; i >= 0; i--)
            {
                Arena arena = Idle[i].Arena;
                if (arena.LastNeeded >= period || kept + arena.Bytes < IdleTimer.WorthFreeing)
                {
                    kept += arena.Bytes;
                    continue;
                }

                arena.Release();
                Idle.RemoveAt(i);
            }

            Oversized.ForEach(workspace => workspace.Arena.Release());
            Oversized.Clear();
            s_idleBytes = kept;
            return kept >= IdleTimer.WorthFreeing;
        }
    }

    private sealed class IdleArenas : IMemoryCache
    {
        public void GiveUp(Shortage shortage) => Trim(long.MaxValue);
    }
}
