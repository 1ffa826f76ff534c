using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>
/// One call of a model that cannot be traced. Its ops write state at once, so they work on a copy of the stream's, which takes
/// the original's place only on <see cref="Commit"/>.
/// </summary>
internal sealed class EagerPrediction
{
    private readonly Carries? _stream;
    private readonly Carries? _next;

    /// <param name="model">What to call.</param>
    /// <param name="arguments">On what.</param>
    /// <param name="context">The predictor's, with the stream's state.</param>
    /// <param name="usesThreads">Whether the model hands work to other threads.</param>
    public EagerPrediction(Layer model, Arguments arguments, CallContext context, bool usesThreads)
    {
        _stream = context.Carries;
        _next = _stream?.Copy();
        using GradMode.Scope off = GradMode.Use(false);
        using OpContext.Scope scope = (context with { Carries = _next }).Enter();
        using ThreadedCall? shared = usesThreads ? new(model) : null;
        Outputs = Array.ConvertAll(model.Call(arguments), output => output.Value.OnHost().Contiguous());

        // Outside a layer's call, another thread reads the model's own weights.
        if (usesThreads && context.Snapshot!.FirstChanged(model) is { } name)
        {
            throw new InvalidOperationException(
                $"Predictor: '{name}' has changed since the predictor was made, and the model's other threads would see that. "
                + "Make a new predictor.");
        }
    }

    /// <summary>Row-major.</summary>
    public Value[] Outputs { get; }

    public Storage.Spec[] Specs => Array.ConvertAll(Outputs, output => output.Spec);

    /// <summary>Moves the stream on, once the outputs are known to be wanted.</summary>
    public void Commit() => _stream?.Become(_next!);
}
