using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Layers;

/// <content>Calls of a model that reads data, and cancelling one that loops.</content>
public sealed unsafe partial class Predictor
{
    /// <summary>As <see cref="Run(IReadOnlyList{NDarray})"/>, for one input.</summary>
    /// <param name="input">The input.</param>
    /// <param name="cancellationToken">Is looked at first, and then between the iterations of any loop in the model.</param>
    public NDarray Run(NDarray input, CancellationToken cancellationToken) => _model.Single(RunMany([input], cancellationToken));

    /// <summary>All outputs, as new arrays.</summary>
    /// <param name="inputs">The inputs.</param>
    /// <param name="cancellationToken">Is looked at first, and then between the iterations of any loop in the model.</param>
    public IReadOnlyList<NDarray> RunMany(IReadOnlyList<NDarray> inputs, CancellationToken cancellationToken) =>
        RunMany(inputs, null, cancellationToken);

    /// <summary>All outputs for the next steps of some streams. A call that is cancelled leaves their state as it was.</summary>
    /// <param name="inputs">The inputs.</param>
    /// <param name="state">For a model with stateful layers.</param>
    /// <param name="cancellationToken">Is looked at first, and then between the iterations of any loop in the model.</param>
    public IReadOnlyList<NDarray> RunMany(IReadOnlyList<NDarray> inputs, StreamState? state, CancellationToken cancellationToken)
    {
        using LoopWatch.Scope watched = LoopWatch.Use(cancellationToken);
        return Run(Arguments.Of(inputs), state);
    }

    /// <summary>The key for inputs like these, if the model runs on them in stages.</summary>
    internal PlanKey? StagedKeyFor(Arguments example) =>
        _plans.For(example.Arrays, example.Names) is { Paths: not null } plan ? plan.Key : null;

    /// <summary>The call of a route, whose caller can only guess at the outputs' shapes.</summary>
    /// <param name="key">What the inputs are.</param>
    /// <param name="arrays">The addresses of the inputs, and then of memory for the outputs.</param>
    /// <param name="room">What that memory has room for.</param>
    /// <returns>Null if the outputs were those, and else the outputs.</returns>
    internal NDarray[]? RunStages(PlanKey key, byte** arrays, Spec[] room)
    {
        using Workers.Limit threads = Workers.Use(_options.Threads);
        using var call = new StagedCall(this, _plans, _plans.For(key));
        call.Run(arrays);
        if (!room.AsSpan().SequenceEqual(call.Outputs))
        {
            return call.NewOutputs();
        }

        for (int i = 0; i < room.Length; i++)
        {
            call.Read(i, arrays[key.Inputs.Length + i]);
        }

        return null;
    }

    /// <summary>Traces the model for a call, which runs it meanwhile.</summary>
    internal void Record(PlanKey key, StagedCall call)
    {
        using OpContext.Scope scope = (_context with { Stages = call }).Enter();
        _ = Trace.Of(key.Inputs, Follow, mergesNumbers: true);

        Value[] Follow(Value[] inputs)
        {
            call.Finish((Trace)Recorder.Current!, Array.ConvertAll(_model.Call(ArgumentsOf(key, inputs)), output => output.Value));
            return [];
        }
    }

    /// <summary>Tracing such a model again gives the same nodes, and a call that fails or is repeated leaves nothing behind.</summary>
    private static bool MayRunInStages(Inventory model) =>
        model.IsBuiltIn && !model.IsStateful && !model.Layers.Exists(entry => entry.Layer.MayWriteBuffers);

    private bool IsStaged(PredictionPlan plan, StreamState? state) => plan.Paths is not null && Validated(state) is null;

    private void RunStages(PredictionPlan plan, ReadOnlySpan<NDarray> inputs, ReadOnlySpan<NDarray> outputs)
    {
        using Workers.Limit threads = Workers.Use(_options.Threads);
        using var call = new StagedCall(this, _plans, plan);
        call.Run(inputs);
        RequireRoom(outputs, call.Outputs);
        for (int i = 0; i < outputs.Length; i++)
        {
            Value target = outputs[i].Value;
            using Region.WriteScope write = target.Region.Write();
            call.Read(i, target.Address);
        }
    }

    private int RunStages(PredictionPlan plan, ReadOnlySpan<float> input, Span<float> output)
    {
        using Workers.Limit threads = Workers.Use(_options.Threads);
        using var call = new StagedCall(this, _plans, plan);
        fixed (float* source = input, destination = output)
        {
            byte* address = (byte*)source;
            call.Run(&address);
            int size = RequireRoom(output, call.Outputs);
            call.Read(0, (byte*)destination);
            return size;
        }
    }

    private NDarray[] RunStages(PredictionPlan plan, ReadOnlySpan<NDarray> inputs)
    {
        using Workers.Limit threads = Workers.Use(_options.Threads);
        using var call = new StagedCall(this, _plans, plan);
        call.Run(inputs);
        return call.NewOutputs();
    }
}
