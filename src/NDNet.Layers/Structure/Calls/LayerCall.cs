using System.Runtime.CompilerServices;
using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>What surrounds a layer's own computation: most of it only for an outermost call, one not made by another layer.</summary>
internal static class LayerCall
{
    private const string Usable =
        "one on this thread, with gradients on, not made from inside another layer, and not gone back through before";

    /// <summary>Each layer's latest outermost call on this thread. It outlasts the call, so it is no part of the context.</summary>
    [ThreadStatic]
    private static ConditionalWeakTable<Layer, Latest>? t_latest;

    /// <summary>Whether a model is running that does not hold the layer.</summary>
    public static bool IsInsideModelWithout(Layer layer) => CallContext.Current.Model?.Inventory.Holds(layer) == false;

    public static NDarray[] Run(Layer layer, Arguments arguments, Func<Arguments, NDarray[]> body)
    {
        RuntimeHelpers.EnsureSufficientExecutionStack();
        CallContext context = ThreadedCall.ContextFor(layer);
        if (context.Model is not null)
        {
            return Observed(context, layer, arguments, body);
        }

        using OpContext.Scope adopted = context.Enter();
        var model = new RunningModel(layer, layer.Inventory);
        bool isDirect = context.Training is null;
        bool remembers = isDirect && context.Recorder is null && GradMode.Enabled;
        Value[] inputs = Array.ConvertAll(arguments.Arrays, array => Admit(array, model.Inventory.FloatType, remembers));
        Edge[] ends = Array.ConvertAll(inputs, Edge.Of);
        if (isDirect)
        {
            t_latest?.Remove(layer);
        }

        NDarray[] outputs;
        using (AdaptedWeights.Including(context with { Model = model }, model.Inventory).Enter())
        {
            outputs = Observed(context, layer, arguments.With(inputs), model.Inventory.Adapters.Count > 0 ? Adapted(body) : body);
        }

        return remembers ? Remember(model, inputs, ends, outputs) : outputs;
    }

    /// <summary>Makes a layer's adapters apply until the result is disposed; null if it has none.</summary>
    public static OpContext.Scope? WithAdapters(Layer layer) =>
        layer.Inventory is { Adapters.Count: > 0 } inventory ? AdaptedWeights.Including(CallContext.Current, inventory).Enter() : null;

    /// <summary>The gradient of each input of the layer's latest outermost call; null for one that holds no floats.</summary>
    public static NDarray?[] Backward(Layer layer, IReadOnlyList<NDarray> gradients)
    {
        if (t_latest is null || !t_latest.TryGetValue(layer, out Latest? call))
        {
            throw Errors.State(
                $"{layer.Kind}: backward needs a call of this layer to go back through: {Usable}.");
        }

        if (Array.Exists(call.Weights, weight => weight.Array.Live != weight.Value || weight.Value.Region.Version != weight.Version))
        {
            throw Errors.State(
                $"{layer.Kind}: the weights have changed since the layer was called. Call backward before the optimizer's step.");
        }

        if (!call.IsFaithful)
        {
            throw Errors.State($"{layer.Kind}: the call wrote in place through a view, so its gradient would be wrong.");
        }

        Require(
            gradients.Count == call.Outputs.Length,
            $"{layer.Kind}: backward needs {call.Outputs.Length} gradients, one for each output, got {gradients.Count}.");
        using GradMode.Scope off = GradMode.Use(false);
        var pass = new BackwardPass(
            [.. call.Outputs.Zip(gradients, (output, gradient) => BackwardPass.Seed(output, Promotion.Given(gradient).Value))],
            call.Inputs.Select(input => input.End).Where(end => end.Node is not null),
            allLeaves: true);
        NDarray?[] results = Array.ConvertAll(call.Inputs, input => input.End.Node is null ? null
            : pass.GradientOf(input.End) is { } gradient ? NDarray.Of(gradient.Clone())
            : ND.Zeros(input.Spec.Shape, input.Spec.DType));
        pass.Accumulate();
        pass.Release();
        t_latest.Remove(layer);
        return results;
    }

    /// <summary>A weight that a model gives as an output has met no op, and so not yet its adapter.</summary>
    private static Func<Arguments, NDarray[]> Adapted(Func<Arguments, NDarray[]> body) =>
        arguments => [.. OpContext.Read([.. body(arguments).Select(output => output.Value)]).Select(NDarray.Of)];

    /// <summary>Keeps what <see cref="Backward"/> needs of a call, and returns the outputs as the caller should see them.</summary>
    private static NDarray[] Remember(RunningModel model, Value[] inputs, Edge[] ends, NDarray[] outputs)
    {
        IEnumerable<StateArray> parameters = model.Inventory.Arrays.Where(array => array.IsParameter);
        var call = new Latest(
            [.. inputs.Zip(ends, (input, end) => (input.Spec, end))],
            Array.ConvertAll(outputs, output => Fixed(output.Value)),
            [.. parameters.Select(array => (array, array.Live, array.Live.Region.Version))],
            IsFaithful: !model.HasUnfollowedWrite);
        t_latest ??= [];
        t_latest.AddOrUpdate(model.Root, call);

        // A history kept for Backward alone is none of the caller's business.
        return Array.ConvertAll(outputs, output => output.Value.Tape is { RequiresGrad: false, Producer: not null }
            ? NDarray.Of(output.Value.Bare())
            : output);
    }

    /// <summary>Converts a float input to the model's dtype, and marks on the tape where <see cref="Backward"/> must stop.</summary>
    private static Value Admit(NDarray array, DType? floatType, bool mark)
    {
        Value value = Promotion.To(array.DType.IsFloat() ? floatType ?? array.DType : array.DType, array);
        if (mark && value.DType.IsFloat())
        {
            return TapeNode.Watch(value);
        }

        // Another model's parameter is fair as an input.
        return value.IsLayerState ? Engine.Apply(ViewOps.Alias, Attributes.None, value)[0] : value;
    }

    /// <summary>An output with the history that it has now, which a later in-place write would replace.</summary>
    private static Value Fixed(Value output)
    {
        ViewLink.Refresh(output);
        if (output.Tape.Producer is null)
        {
            return output;
        }

        Value copy = output.Bare();
        copy.Tape = output.Tape with { RequiresGrad = false };
        return copy;
    }

    private static NDarray[] Observed(CallContext context, Layer layer, Arguments arguments, Func<Arguments, NDarray[]> body)
    {
        Recorder? unrefused = context.Recorder is { Refusal: null } recorder ? recorder : null;
        int earlier = unrefused?.Places.Count ?? 0;
        if (arguments.Method == Arguments.Forward && layer.Members.Hooks is [_, ..] hooks)
        {
            body = RegisteredHook.After(body, hooks);
        }

        try
        {
            return context.Log is { } log ? log.Observe(layer, arguments, body) : body(arguments);
        }
        finally
        {
            unrefused?.Refusal?.Place.Layer ??= Describe(layer, context.Model?.Inventory);
            for (int i = earlier; i < unrefused?.Places.Count; i++)
            {
                unrefused.Places[i].Layer ??= Describe(layer, context.Model?.Inventory);
            }
        }
    }

    /// <summary>For messages: the layer's kind, and its path in a model.</summary>
    public static string Describe(Layer layer, Inventory? model) =>
        model?.Layers.Find(entry => entry.Layer == layer).Path is { Length: > 0 } path
            ? $"the layer '{path}' ({layer.Kind})"
            : $"the layer {layer.Kind}";

    private sealed record Latest(
        (Spec Spec, Edge End)[] Inputs, Value[] Outputs, (StateArray Array, Value Value, int Version)[] Weights, bool IsFaithful);
}
