namespace NDNet.Autograd;

/// <summary>
/// What steers the ops that a thread applies. A context never changes: code enters a new one, or a copy of the current one
/// with a part replaced, and the outer one is back when the scope ends. Code that builds on ops derives from it to add parts.
/// </summary>
internal record OpContext
{
    private static readonly OpContext Empty = new();

    [ThreadStatic]
    private static OpContext? t_current;

    public static OpContext Current => t_current ?? Empty;

    /// <summary>What records the ops; null if they run at once.</summary>
    public Recorder? Recorder { get; init; }

    /// <summary>What sees each op before it is applied; null for nothing.</summary>
    public IOpInterceptor? Interceptor { get; init; }

    /// <summary>What arrays stand for under the current interceptor. It is for the places that pass them on without an op.</summary>
    public static Value[] Read(Value[] values) =>
        Current.Interceptor is { } interceptor ? Array.ConvertAll(values, interceptor.Read) : values;

    /// <summary>Has ops applied as they are until the result is disposed.</summary>
    public static Scope WithoutInterceptor() =>
        Current.Interceptor is null ? new(t_current) : (Current with { Interceptor = null }).Enter();

    /// <summary>Makes this the thread's context until the result is disposed.</summary>
    public Scope Enter()
    {
        var scope = new Scope(t_current);
        t_current = this;
        return scope;
    }

    /// <summary>Is told of a write that the tape could not follow to other arrays, where no leaf's gradient is at stake.</summary>
    public virtual void OnUnfollowedWrite()
    {
    }

    public readonly struct Scope(OpContext? outer) : IDisposable
    {
        public void Dispose() => t_current = outer;
    }
}
