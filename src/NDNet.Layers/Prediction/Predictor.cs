using System.Text.Json.Nodes;
using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The settings of a <see cref="Predictor"/>.</summary>
public sealed record PredictorOptions
{
    /// <summary>The entry point to run.</summary>
    public string Method { get; init; } = Arguments.Forward;

    /// <summary>Where the plans run. The weights are uploaded once, and outputs come back to the CPU.</summary>
    public Device Device { get; init; } = Device.Cpu;

    /// <summary>Overrides <see cref="ND.Threads"/> for each prediction. A busy server does best with 1.</summary>
    public int? Threads { get; init; }
}

/// <summary>
/// Runs a model in evaluation mode, on a snapshot of its weights, through a plan for each shape of input. Any number of
/// threads may share one, and the model may go on training meanwhile.
/// </summary>
public sealed unsafe partial class Predictor
{
    private readonly Layer _model;
    private readonly PredictorOptions _options;
    private readonly CallContext _context;
    private readonly PredictionPlans _plans;
    private readonly string _metadata;
    private readonly bool _stateful;
    private readonly bool _cached;
    private bool _hasWarnedOfNoCache;

    /// <param name="model">Any model: built in, loaded, or a subclass.</param>
    /// <param name="options">The entry point, the device and the threads.</param>
    public Predictor(Layer model, PredictorOptions? options = null)
        : this(model, options, weights: null)
    {
    }

    /// <summary>On the given weights, by name, in place of the model's present ones.</summary>
    internal Predictor(Layer model, PredictorOptions? options, IDictionary<string, NDarray>? weights)
    {
        ArgumentNullException.ThrowIfNull(model);
        _options = options ?? new();
        _ = Workers.Check(_options.Threads ?? 1);
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        ILoadedModel? file = model.Loaded;
        _model = file?.Duplicate() ?? model;
        _context = new() { Training = false, Snapshot = new(_model, weights) };
        _plans = new(Device.Backend, Record)
        {
            MayChange = !model.Inventory.IsBuiltIn,
            MayStage = MayRunInStages(model.Inventory),
            Hooks = [.. model.Inventory.Hooks.Select(entry => entry.Hook)],
        };
        _stateful = model.Inventory.IsStateful;
        _cached = model.Inventory.IsCached;
        _schemas = TableSchema.In(model);
        _floatType = model.Inventory.FloatType;
        _metadata = file?.Metadata ?? "{}";
        var (inputs, outputs) = file?.Describe(_options.Method) ?? ([], []);
        Inputs = [.. inputs];
        Outputs = [.. outputs];
        AxisRanges = file?.AxisRanges(_options.Method) ?? new Dictionary<string, AxisRange>();
    }

    /// <summary>What a loaded model takes. Empty for a model that was not loaded from a file.</summary>
    public IReadOnlyList<ArraySignature> Inputs { get; }

    /// <summary>What a loaded model gives. Empty for a model that was not loaded from a file.</summary>
    public IReadOnlyList<ArraySignature> Outputs { get; }

    /// <summary>The lengths that a loaded model's dynamic axes may have, by name. An axis that may have any is left out.</summary>
    public IReadOnlyDictionary<string, AxisRange> AxisRanges { get; }

    /// <summary>A copy of the metadata that the model was saved with.</summary>
    public JsonObject Metadata => JsonNode.Parse(_metadata)!.AsObject();

    private Device Device => _options.Device ?? Device.Cpu;

    /// <summary>
    /// The state for a batch of streams, at their start. A model with stateful layers needs one for every call. A model with
    /// causal self-attention keeps its KV cache there, and without one takes each call for a whole sequence.
    /// </summary>
    public StreamState NewState(int batch = 1)
    {
        Require(_stateful || _cached, $"Predictor: the model has no stateful layers and no KV cache, so there is no state to carry.");
        Require(batch > 0, $"Predictor: the batch size must be positive, got {batch}.");
        return new(this, batch) { Cache = _cached ? new(batch, Device.Remote) : null };
    }

    /// <summary>The output for the next steps of some streams, whose state moves on.</summary>
    public NDarray Run(NDarray input, StreamState state) => Run(Arguments.Of([input]), state, isSingle: true)[0];

    /// <summary>All outputs for the next steps of some streams, whose state moves on.</summary>
    public IReadOnlyList<NDarray> RunMany(IReadOnlyList<NDarray> inputs, StreamState state) => Run(Arguments.Of(inputs), state);

    /// <summary>The output of a model that has one, as a new array.</summary>
    public NDarray Run(params IReadOnlyList<NDarray> inputs) => _model.Single(RunMany(inputs));

    /// <summary>All outputs, as new arrays.</summary>
    public IReadOnlyList<NDarray> RunMany(params IReadOnlyList<NDarray> inputs) => Run(Arguments.Of(inputs), null);

    /// <summary>Stores the outputs in contiguous arrays of the right shapes and dtypes. Once warm, it allocates nothing.</summary>
    public void RunInto(ReadOnlySpan<NDarray> inputs, ReadOnlySpan<NDarray> outputs, StreamState? state = null)
    {
        using StreamState.Turn turn = StreamState.Take(state);
        PredictionPlan plan = _plans.For(inputs, null, CacheUseOf(state, inputs));
        if (IsStaged(plan, state))
        {
            RunStages(plan, inputs, outputs);
            return;
        }

        if (plan.Plan is null)
        {
            EagerPrediction eager = RunEagerly(plan, inputs, state);
            RequireRoom(outputs, eager.Specs);
            for (int i = 0; i < outputs.Length; i++)
            {
                Eager.Write(outputs[i].Value, eager.Outputs[i]);
            }

            eager.Commit();
            return;
        }

        RequireRoom(outputs, plan.Plan.Outputs);
        using Workers.Limit threads = Workers.Use(_options.Threads);
        using Workspace workspace = plan.Plan.BorrowWorkspace();
        Bind(workspace, plan, inputs, state);
        workspace.Run();
        for (int i = 0; i < outputs.Length; i++)
        {
            Value target = outputs[i].Value;
            using Region.WriteScope write = target.Region.Write();
            workspace.Read(i, target.Address);
        }

        plan.Commit(workspace, state);
    }

    /// <summary>Runs a model with one float32 input and one float32 output. Once warm, it allocates nothing.</summary>
    /// <param name="input">The elements, in row-major order.</param>
    /// <param name="shape">The input's shape.</param>
    /// <param name="output">Where the result goes, in row-major order.</param>
    /// <param name="state">For a model with stateful layers.</param>
    /// <returns>How many elements were written.</returns>
    public int Run(ReadOnlySpan<float> input, ReadOnlySpan<int> shape, Span<float> output, StreamState? state = null)
    {
        // Checked before there is a plan for it, or a wrong shape alone could claim gigabytes.
        double elements = 1;
        foreach (int length in shape)
        {
            elements *= length;
        }

        Require(elements == input.Length, $"Predictor: shape {Text.Tuple(shape)} does not match the {input.Length} elements given.");
        using StreamState.Turn turn = StreamState.Take(state);
        PredictionPlan plan = _plans.For(DType.Float32, shape, CacheUseOf(state, shape));
        if (IsStaged(plan, state))
        {
            return RunStages(plan, input, output);
        }

        if (plan.Plan is null)
        {
            EagerPrediction eager = RunEagerly(plan, [ND.Array(input, plan.Key.Inputs[0].Shape)], state);
            int count = RequireRoom(output, eager.Specs);
            new ReadOnlySpan<float>(eager.Outputs[0].Address, count).CopyTo(output);
            eager.Commit();
            GC.KeepAlive(eager);
            return count;
        }

        int size = RequireRoom(output, plan.Plan.Outputs);
        using Workers.Limit threads = Workers.Use(_options.Threads);
        using Workspace workspace = plan.Plan.BorrowWorkspace();
        plan.BindState(workspace, Validated(state));
        fixed (float* source = input, destination = output)
        {
            workspace.Bind(0, (byte*)source);
            workspace.Run();
            workspace.Read(0, (byte*)destination);
            plan.Commit(workspace, state);
        }

        return size;
    }

    internal NDarray[] Run(Arguments arguments, StreamState? state, bool isSingle = false)
    {
        using StreamState.Turn turn = StreamState.Take(state);
        PredictionPlan plan = _plans.For(arguments.Arrays, arguments.Names, CacheUseOf(state, arguments.Arrays));
        if (IsStaged(plan, state))
        {
            NDarray[] outputs = RunStages(plan, arguments.Arrays);
            _model.RequireSingle(isSingle ? outputs.Length : 1);
            return outputs;
        }

        if (plan.Plan is null)
        {
            // The model's code may keep its inputs, so only a collection can tell when they are free.
            Array.ForEach(arguments.Arrays, input => input.Value.Region.IsTransient = false);
            Ledger.MakeRoom(0);
            EagerPrediction eager = RunEagerly(plan, arguments.Arrays, state);
            _model.RequireSingle(isSingle ? eager.Outputs.Length : 1);
            NDarray[] copies = Array.ConvertAll(eager.Outputs, output => NDarray.Of(output.Clone()));
            eager.Commit();
            return copies;
        }

        _model.RequireSingle(isSingle ? plan.Plan.Outputs.Length : 1);
        using Ledger.DeferScope warm = Ledger.Defer();
        Value[] results = Array.ConvertAll(plan.Plan.Outputs, Value.Allocate);
        using Workers.Limit threads = Workers.Use(_options.Threads);
        using Workspace workspace = plan.Plan.BorrowWorkspace();
        Bind(workspace, plan, arguments.Arrays, state);
        fixed (byte** addresses = new byte*[results.Length])
        {
            for (int i = 0; i < results.Length; i++)
            {
                addresses[i] = results[i].Address;
            }

            workspace.RunInto(addresses);
        }

        plan.Commit(workspace, state);
        return Array.ConvertAll(results, NDarray.Of);
    }

    /// <summary>A route for inputs like these, or null if the model cannot be traced.</summary>
    internal PredictionRoute? RouteFor(Arguments example, StreamState? state = null) =>
        _plans.For(example.Arrays, example.Names, CacheUseOf(state, example.Arrays)) is { Plan: { } plan, Key: var key }
            ? new(this, key, plan.Outputs)
            : null;

    /// <summary>The call of a route.</summary>
    /// <param name="key">What the inputs are.</param>
    /// <param name="arrays">The addresses of the inputs, and then of new memory for the outputs.</param>
    /// <param name="outputs">What that memory has room for.</param>
    /// <param name="state">For a model with stateful layers.</param>
    internal void Run(PlanKey key, byte** arrays, Spec[] outputs, StreamState? state)
    {
        using StreamState.Turn turn = StreamState.Take(state);
        PredictionPlan plan = _plans.For(key, CacheUseOf(state, key.Inputs is [var first, ..] ? first.Shape : []));
        if (plan.Plan?.Outputs is not { } given || (given != outputs && !given.AsSpan().SequenceEqual(outputs)))
        {
            throw Errors.State($"Predictor: the model's code has changed since it first ran on such inputs. Make a new predictor.");
        }

        using Workers.Limit threads = Workers.Use(_options.Threads);
        using Workspace workspace = plan.Plan.BorrowWorkspace();
        plan.BindState(workspace, Validated(state));
        for (int i = 0; i < key.Inputs.Length; i++)
        {
            workspace.Bind(i, arrays[i]);
        }

        workspace.RunInto(arrays + key.Inputs.Length);
        plan.Commit(workspace, state);
    }

    private static void RequireRoom(ReadOnlySpan<NDarray> outputs, Spec[] results)
    {
        Require(
            outputs.Length == results.Length,
            $"Predictor: the model gives {results.Length} outputs, but there are {outputs.Length} arrays for them.");
        for (int i = 0; i < results.Length; i++)
        {
            Value target = Promotion.Given(outputs[i]).Value;
            Require(
                target.Spec == results[i] && target.Layout.IsContiguous && !target.IsReadOnly && !target.RequiresGrad,
                $"Predictor: output {i} needs a contiguous, writable {results[i]} array without gradient, got {target.Spec}.");
        }
    }

    /// <summary>Returns how many elements the only result has.</summary>
    private static int RequireRoom(Span<float> output, Spec[] results)
    {
        Require(
            results is [{ DType: DType.Float32 }],
            $"Predictor: this overload needs a model with one float32 output. Use RunMany or RunInto.");
        Shape shape = results[0].Shape;
        Require(
            shape.Size <= output.Length,
            $"Predictor: the output of shape {shape} has {shape.Size} elements, but there is room for {output.Length}.");
        return (int)shape.Size;
    }

    private void Bind(Workspace workspace, PredictionPlan plan, ReadOnlySpan<NDarray> inputs, StreamState? state)
    {
        plan.BindState(workspace, Validated(state));
        for (int i = 0; i < inputs.Length; i++)
        {
            workspace.Bind(i, inputs[i].Value);
        }
    }

    internal EagerPrediction RunEagerly(PredictionPlan plan, ReadOnlySpan<NDarray> inputs, StreamState? state)
    {
        using Workers.Limit threads = Workers.Use(_options.Threads);
        Arguments arguments = ArgumentsOf(plan.Key, Array.ConvertAll(inputs.ToArray(), input => input.Value.OnHost()));
        return new(_model, arguments, _context with { Carries = Validated(state)?.Carries }, plan.UsesThreads);
    }

    private CacheUse CacheUseOf(StreamState? state, ReadOnlySpan<NDarray> inputs) =>
        state?.Cache is null ? default : CacheUseOf(state, inputs is [var first, ..] ? Promotion.Given(first).Shape : []);

    private CacheUse CacheUseOf(StreamState? state, ReadOnlySpan<int> firstInput) =>
        state?.Cache is null ? default : Validated(state)!.Cache!.UseFor(firstInput);

    private StreamState? Validated(StreamState? state)
    {
        Require(state is not null || !_stateful, $"Predictor: the model has stateful layers, so a call needs a state from new_state.");
        Require(state is null || state.Owner == this, $"Predictor: the state belongs to another predictor.");
        if (state is not null && Recorder.Current is { } recorder)
        {
            throw recorder.Refuse("it moves a predictor's stream on");
        }

        return state;
    }

    private Trace Record(PlanKey key, Carries carries)
    {
        using OpContext.Scope scope = (_context with { Carries = carries }).Enter();
        return Trace.Of(key.Inputs, values => _model.Call(ArgumentsOf(key, values)).Select(output => output.Value), mergesNumbers: true);
    }

    private Arguments ArgumentsOf(PlanKey key, Value[] inputs) => new(Array.ConvertAll(inputs, NDarray.Of), key.Names, _options.Method);
}
