namespace NDNet.Layers;

/// <summary>
/// Where one batch of streams stands in a model with stateful layers or a KV cache. The caller owns it, so one
/// <see cref="Predictor"/> serves any number of streams. One call at a time may use it, and a second is refused.
/// </summary>
public sealed class StreamState
{
    private bool _busy;

    internal StreamState(Predictor owner, int? batch) => (Owner, Carries) = (owner, new(batch));

    internal Predictor Owner { get; }

    internal Carries Carries { get; }

    /// <summary>Null if attention and positions are to take each call for a whole sequence.</summary>
    internal KeyValueCache? Cache { get; init; }

    /// <summary>Goes back to the start of a sequence.</summary>
    public void Reset()
    {
        using Turn turn = Take(this);
        Carries.Zero();
        Cache?.Clear();
    }

    /// <summary>Two calls at once would each read a state that the other is writing, and both give wrong answers.</summary>
    internal static Turn Take(StreamState? state) => state is not null && Interlocked.Exchange(ref state._busy, true)
        ? throw Errors.State($"Predictor: another call is using this state. Give each stream a state of its own.")
        : new(state);

    /// <summary>One call's sole use of a state, if it has one.</summary>
    internal readonly struct Turn(StreamState? state) : IDisposable
    {
        public void Dispose()
        {
            if (state is not null)
            {
                Volatile.Write(ref state._busy, false);
            }
        }
    }
}
