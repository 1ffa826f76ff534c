namespace NDNet.Storage;

/// <summary>
/// Gives memory that has gone unused for a whole period back to the system, with no call from the user. It runs only while
/// something holds memory that could go.
/// </summary>
internal static class IdleTimer
{
    /// <summary>Less than this is not worth waking a thread for.</summary>
    public const long WorthFreeing = 1L << 20;

    private static readonly TimeSpan Interval = TimeSpan.FromSeconds(2);
    private static readonly Lock Gate = new();
    private static readonly Timer Alarm = NewAlarm();
    private static Trim[] s_holders = [];
    private static long s_period;
    private static bool s_running;

    /// <summary>Lets go of what was last used before the period that is ending. Returns whether more may go later.</summary>
    public delegate bool Trim(long period);

    /// <summary>Counts the ticks. Holders stamp their memory with it, which costs less than reading a clock.</summary>
    public static long Period => Volatile.Read(ref s_period);

    public static bool IsRunning => Volatile.Read(ref s_running);

    /// <summary>Holders are trimmed last to first, so that one may give its memory to an earlier one.</summary>
    public static void Register(Trim holder)
    {
        lock (Gate)
        {
            s_holders = [holder, .. s_holders];
        }
    }

    /// <summary>To be called once so many bytes are held idle.</summary>
    public static void Watch(long bytes)
    {
        if (bytes >= WorthFreeing && !IsRunning && !Interlocked.Exchange(ref s_running, true))
        {
            Alarm.Change(Interval, Timeout.InfiniteTimeSpan);
        }
    }

    /// <summary>Ends a period. Two in a row give back all that is idle.</summary>
    public static void Tick()
    {
        // From here on, memory that falls idle sets the alarm again, so none is missed.
        Alarm.Change(Timeout.InfiniteTimeSpan, Timeout.InfiniteTimeSpan);
        Interlocked.Exchange(ref s_running, false);

        long ending = Interlocked.Increment(ref s_period) - 1;
        long abandoned = Ledger.Abandoned;
        bool again = false;
        foreach (Trim trim in Volatile.Read(ref s_holders))
        {
            again |= trim(ending);
        }

        again |= Ledger.Decommit(trimmed: Ledger.Abandoned - abandoned);
        Watch(again ? WorthFreeing : 0);
    }

    /// <summary>A timer would otherwise keep the async-local state of whichever request came first.</summary>
    private static Timer NewAlarm()
    {
        using AsyncFlowControl flow = ExecutionContext.SuppressFlow();
        return new(_ => OnAlarm());
    }

    /// <summary>An exception on the timer's thread would end the process.</summary>
    private static void OnAlarm()
    {
        try
        {
            Tick();
        }
        catch (OutOfMemoryException)
        {
            Watch(WorthFreeing);
        }
    }
}
