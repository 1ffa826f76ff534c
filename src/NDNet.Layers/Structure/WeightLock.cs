namespace NDNet.Layers;

/// <summary>
/// Keeps a copy of a model's weights from falling in the middle of an update. Any number of updates may run at once. No user's code
/// and no exchange between ranks runs under it, so nobody waits for long, or for a thread that is waiting too.
/// </summary>
internal static class WeightLock
{
    private static readonly ReaderWriterLockSlim Gate = new(LockRecursionPolicy.SupportsRecursion);

    /// <summary>For writes to several arrays that belong together.</summary>
    public static Scope ForUpdate()
    {
        Gate.EnterReadLock();
        return new(isCopy: false);
    }

    /// <summary>For taking each array's <see cref="StateArray.Settled"/> value.</summary>
    public static Scope ForCopy()
    {
        Gate.EnterWriteLock();
        return new(isCopy: true);
    }

    public readonly struct Scope(bool isCopy) : IDisposable
    {
        public void Dispose()
        {
            if (isCopy)
            {
                Gate.ExitWriteLock();
            }
            else
            {
                Gate.ExitReadLock();
            }
        }
    }
}
