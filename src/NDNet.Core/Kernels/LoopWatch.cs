namespace NDNet.Kernels;

/// <summary>Lets a loop that data steers, and that may never end, be cancelled between two iterations.</summary>
internal struct LoopWatch()
{
    private const long PollMilliseconds = 100;

    [ThreadStatic]
    private static CancellationToken t_token;

    private readonly CancellationToken _token = t_token;
    private long _nextPoll = Environment.TickCount64 + PollMilliseconds;

    /// <summary>Set by a host with its own way to interrupt, as Python's Ctrl-C is. It throws to end the loop.</summary>
    public static Action? Poll { get; set; }

    /// <summary>Has the loops on this thread obey a token until the result is disposed.</summary>
    public static Scope Use(CancellationToken token)
    {
        token.ThrowIfCancellationRequested();
        var scope = new Scope(t_token);
        t_token = token;
        return scope;
    }

    public void Check()
    {
        _token.ThrowIfCancellationRequested();
        if (Environment.TickCount64 >= _nextPoll)
        {
            Poll?.Invoke();
            _nextPoll = Environment.TickCount64 + PollMilliseconds;
        }
    }

    public readonly struct Scope(CancellationToken outer) : IDisposable
    {
        public void Dispose() => t_token = outer;
    }
}
