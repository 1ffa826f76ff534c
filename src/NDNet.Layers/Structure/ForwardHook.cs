namespace NDNet.Layers;

/// <summary>Is called after each forward call of a layer.</summary>
/// <param name="layer">The layer.</param>
/// <param name="inputs">The arrays that it was given.</param>
/// <param name="outputs">The arrays that it gave, or that an earlier hook gave in their place.</param>
/// <returns>As many arrays, to replace the outputs; or null, to keep them.</returns>
public delegate IReadOnlyList<NDarray>? ForwardHook(Layer layer, IReadOnlyList<NDarray> inputs, IReadOnlyList<NDarray> outputs);

/// <summary>A hook on a layer. Disposing it removes the hook, from the snapshots of predictors too.</summary>
internal sealed class RegisteredHook(Layer layer, ForwardHook hook) : IDisposable
{
    private volatile ForwardHook? _hook = hook;

    public bool IsActive => _hook is not null;

    /// <summary>Whether its latest call kept the outputs, so that a file would show nothing of it.</summary>
    public bool OnlyObserves { get; private set; }

    /// <summary>A layer's computation, followed by its hooks.</summary>
    public static Func<Arguments, NDarray[]> After(Func<Arguments, NDarray[]> body, RegisteredHook[] hooks) => arguments =>
    {
        // A plan would run a hook once, on stand-ins. Only saving and summaries, which keep a log, may trace one.
        if (CallContext.Current is { Recorder: { } recorder, Log: null } && Array.Exists(hooks, each => each.IsActive))
        {
            throw recorder.Refuse("it has a forward hook, which must see every call");
        }

        return hooks.Aggregate(body(arguments), (outputs, each) => each.Run(arguments.Arrays, outputs));
    };

    public void Dispose()
    {
        _hook = null;
        layer.RemoveHook(this);
    }

    private NDarray[] Run(NDarray[] inputs, NDarray[] outputs)
    {
        IReadOnlyList<NDarray>? replacements = _hook?.Invoke(layer, inputs.AsReadOnly(), outputs.AsReadOnly());
        OnlyObserves = replacements is null;
        if (replacements is null)
        {
            return outputs;
        }

        Require(
            replacements.Count == outputs.Length,
            $"{layer.Kind}: a forward hook must return nothing, or as many arrays as the layer's {outputs.Length}, "
                + $"got {replacements.Count}.");
        return Arguments.Of(replacements).Arrays;
    }
}
