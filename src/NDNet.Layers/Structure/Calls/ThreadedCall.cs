namespace NDNet.Layers;

/// <summary>
/// A call, op by op, of a model whose code hands work to other threads. Those have no context, so the model's layers take this
/// call's when they run there. Calls that need different contexts for the same layers take turns.
/// </summary>
internal sealed class ThreadedCall : IDisposable
{
    private static readonly object Turns = new();
    private static ThreadedCall[] s_running = [];

    private readonly CallContext _context = CallContext.Current;
    private readonly int _thread = Environment.CurrentManagedThreadId;
    private readonly Layer _model;
    private readonly Inventory _inventory;

    /// <summary>Shares the current context until this is disposed.</summary>
    public ThreadedCall(Layer model)
    {
        _model = model;
        _inventory = model.Inventory;
        lock (Turns)
        {
            while (Array.Exists(s_running, Excludes))
            {
                Monitor.Wait(Turns);
            }

            Volatile.Write(ref s_running, [this, .. s_running]);
        }
    }

    /// <summary>The mode for a layer that is asked outside any call; null unless a threaded call is running it.</summary>
    public static bool? TrainingOf(Layer layer) => Holding(layer)?._context.Training;

    /// <summary>The context to call a layer in. A call of the whole model is no part of another.</summary>
    public static CallContext ContextFor(Layer layer) =>
        Holding(layer) is { } call && call._model != layer ? call._context : CallContext.Current;

    public void Dispose()
    {
        lock (Turns)
        {
            Volatile.Write(ref s_running, Array.FindAll(s_running, call => call != this));
            Monitor.PulseAll(Turns);
        }
    }

    private static ThreadedCall? Holding(Layer layer)
    {
        foreach (ThreadedCall call in Volatile.Read(ref s_running))
        {
            if (ReferenceEquals(CallContext.Current, CallContext.Fresh) && call._inventory.Holds(layer))
            {
                return call;
            }
        }

        return null;
    }

    private bool Excludes(ThreadedCall other) =>
        other._thread != _thread && other._context != _context && other._inventory.Layers.Exists(entry => _inventory.Holds(entry.Layer));
}
