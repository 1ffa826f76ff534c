namespace NDNet.Cpu;

/// <summary>
/// The workspaces that no call is using. All the plans of the process share them, so there are as many arenas as there have
/// been calls at once. The one that came back last goes out first, since its memory is likeliest to be in a cache.
/// </summary>
internal static class WorkspacePool
{
    private static readonly Lock Gate = new();
    private static readonly Stack<CpuWorkspace> Idle = [];

    public static CpuWorkspace Borrow(CpuPlan plan)
    {
        CpuWorkspace? workspace;
        lock (Gate)
        {
            Idle.TryPop(out workspace);
        }

        workspace ??= new();
        workspace.Load(plan);
        return workspace;
    }

    public static void Return(CpuWorkspace workspace)
    {
        lock (Gate)
        {
            Idle.Push(workspace);
        }
    }
}
