using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>
/// All that steers a forward call, beside its arguments. Trainers, predictors and saving each enter a new context, so they
/// change nothing in the model, can share it, and work from inside another model's call. A part of a call enters a copy of
/// the current context: <c>(CallContext.Current with { Relay = relay }).Enter()</c>.
/// </summary>
internal sealed record CallContext : OpContext
{
    /// <summary>The context of plain eager code.</summary>
    public static readonly CallContext Fresh = new();

    public static new CallContext Current => OpContext.Current switch
    {
        CallContext context => context,
        { Recorder: { } recorder } => new() { Recorder = recorder },
        _ => Fresh,
    };

    /// <summary>The mode that all layers run in; null leaves each in its own.</summary>
    public bool? Training { get; init; }

    /// <summary>The weights and sublayers to use in place of the model's present ones.</summary>
    public Snapshot? Snapshot { get; init; }

    /// <summary>The state that stateful layers use in place of their own.</summary>
    public Carries? Carries { get; init; }

    /// <summary>Whether BatchNorm uses its running statistics on one value a channel, which it cannot train on.</summary>
    public bool TakesLoneRows { get; init; }

    /// <summary>Notes the calls of layers, in a trace that is to be saved or summarized.</summary>
    public CallLog? Log { get; init; }

    /// <summary>Where a predictor's trace gets the data that a stored graph reads.</summary>
    public IStages? Stages { get; init; }

    /// <summary>The outermost call of a layer, once it has begun.</summary>
    public RunningModel? Model { get; init; }

    /// <summary>The innermost layer whose forward function is a user's C#.</summary>
    public Layer? Caller { get; init; }

    /// <summary>Passes recurrent state out of an encoder, or into a decoder.</summary>
    public StateRelay? Relay { get; init; }

    /// <summary>Takes what the built-in losses tell a trainer.</summary>
    public LossNotes? LossNotes { get; init; }

    public override void OnUnfollowedWrite() => Model?.HasUnfollowedWrite = true;
}

/// <summary>A call of a layer that no other layer made.</summary>
internal sealed class RunningModel(Layer root, Inventory inventory)
{
    public Layer Root => root;

    /// <summary>What the layer held when the call began.</summary>
    public Inventory Inventory => inventory;

    /// <summary>Whether the call spoiled the history that is kept for <see cref="Layer.Backward"/> alone.</summary>
    public bool HasUnfollowedWrite { get; set; }
}
