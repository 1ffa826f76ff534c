namespace NDNet.Storage;

/// <summary>
/// What a trainer goes back to if its device is lost. Weights come home one by one, as they are asked for, so those on the host are of
/// different steps. This knows which are away, and how to put all back as they were at one step.
/// </summary>
/// <param name="restore">Does that, and returns a sentence that says which step it was.</param>
internal sealed class RecoveryPoint(Func<string> restore)
{
    [ThreadStatic]
    private static RecoveryPoint? t_current;

    private readonly Lock _gate = new();
    private readonly HashSet<DeviceMirror> _mirrors = [];
    private readonly Lazy<string> _restored = new(restore);

    /// <summary>That of the step which this thread is running.</summary>
    public static RecoveryPoint? Current => t_current;

    /// <summary>Whether the host has all that was written since this point was made.</summary>
    public bool IsAllHome
    {
        get
        {
            lock (_gate)
            {
                return !_mirrors.Any(mirror => mirror.IsAway);
            }
        }
    }

    public static Scope Use(RecoveryPoint? point)
    {
        var scope = new Scope(t_current);
        t_current = point;
        return scope;
    }

    public void Add(DeviceMirror mirror)
    {
        lock (_gate)
        {
            _mirrors.Add(mirror);
        }
    }

    public void BringAllHome() => Array.ForEach(Mirrors(), mirror => mirror.BringHome());

    /// <summary>Restores, the first time, and gives the error to throw.</summary>
    public DeviceException Recover(DeviceException failure)
    {
        Array.ForEach(Mirrors(), mirror => mirror.Abandon());
        string outcome = _restored.Value;
        return failure.Message.EndsWith(outcome, StringComparison.Ordinal) ? failure : new($"{failure.Message} {outcome}", failure);
    }

    private DeviceMirror[] Mirrors()
    {
        lock (_gate)
        {
            return [.. _mirrors];
        }
    }

    public readonly struct Scope(RecoveryPoint? outer) : IDisposable
    {
        public void Dispose() => t_current = outer;
    }
}
