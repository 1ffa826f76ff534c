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

    /// <summary>Overrides <see cref="ND.Threads"/> for each prediction. A busy server does best with 1.</summary>
    public int? Threads { get; init; }
}

/// <summary>
/// Runs a model in evaluation mode, on a snapshot of its weights, through a plan for each shape of input. Any number of
/// threads may share one, and the model may go on training meanwhile.
/// </summary>
public sealed unsafe class Predictor
{
    private readonly Layer _model;
    private readonly PredictorOptions _options;
    private readonly CallContext _context;
    private readonly PredictionPlans _plans;
    private readonly string _metadata;
    private readonly bool _stateful;

    /// <param name="model">Any model: built in, loaded, or a subclass.</param>
    /// <param name="options">The entry point and the threads.</param>
    public Predictor(Layer model, PredictorOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(model);
        (_model, _options) = (model, options ?? new());
        _ = Workers.Check(_options.Threads ?? 1);
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        _context = new() { Training = false, Snapshot = new(model) };
        (_plans, _stateful) = (new(Record), model.Inventory.IsStateful);
        ILoadedModel? file = model.Loaded;
        _metadata = file?.Metadata ?? "{}";
        var (inputs, outputs) = file?.Describe(_options.Method) ?? ([], []);
        (Inputs, Outputs) = ([.. inputs], [.. outputs]);
    }

    /// <summary>What a loaded model takes. Empty for a model that was not loaded from a file.</summary>
    public IReadOnlyList<ArraySignature> Inputs { get; }

    /// <summary>What a loaded model gives. Empty for a model that was not loaded from a file.</summary>
    public IReadOnlyList<ArraySignature> Outputs { get; }

    /// <summary>A copy of the metadata that the model was saved with.</summary>
    public JsonObject Metadata => JsonNode.Parse(_metadata)!.AsObject();

    /// <summary>The state for a batch of streams, at their start. A model with stateful layers needs one for every call.</summary>
    public StreamState NewState(int batch = 1)
    {
        Require(_stateful, $"Predictor: the model has no stateful layers, so there is no state to carry.");
        Require(batch > 0, $"Predictor: the batch size must be positive, got {batch}.");
        return new(this, batch);
    }

    /// <summary>The output for the next steps of some streams, whose state moves on.</summary>
    public NDarray Run(NDarray input, StreamState state) => _model.Single(RunMany([input], state));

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
        using PredictionPlans.Loan loan = _plans.Borrow(inputs, null);
        Value[] results = Compute(loan, inputs, null, state);
        Require(
            outputs.Length == results.Length,
            $"Predictor: the model gives {results.Length} outputs, but there are {outputs.Length} arrays for them.");
        for (int i = 0; i < results.Length; i++)
        {
            Value target = Promotion.Given(outputs[i]).Value;
            Require(
                target.Spec == results[i].Spec && target.Layout.IsContiguous && !target.IsReadOnly && !target.RequiresGrad,
                $"Predictor: output {i} needs a contiguous, writable {results[i].Spec} array without gradient, got {target.Spec}.");
        }

        for (int i = 0; i < results.Length; i++)
        {
            Value target = outputs[i].Value;
            using Region.WriteScope write = target.Region.Write();
            Buffer.MemoryCopy(results[i].Address, target.Address, target.Spec.Bytes, target.Spec.Bytes);
        }

        loan.Commit();
        GC.KeepAlive(results);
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
        using PredictionPlans.Loan loan = _plans.Borrow(DType.Float32, shape);
        Value[] results;
        if (loan.Workspace is { } workspace)
        {
            fixed (float* address = input)
            {
                workspace.Bind(0, (byte*)address);
                results = Replay(loan, state);
            }
        }
        else
        {
            results = Compute(loan, [ND.Array(input, loan.Inputs[0].Shape)], null, state);
        }

        Require(
            results is [{ DType: DType.Float32 }],
            $"Predictor: this overload needs a model with one float32 output. Use RunMany or RunInto.");
        long size = results[0].Shape.Size;
        Require(
            size <= output.Length,
            $"Predictor: the output of shape {results[0].Shape} has {size} elements, but there is room for {output.Length}.");
        new ReadOnlySpan<float>(results[0].Address, (int)size).CopyTo(output);
        loan.Commit();
        GC.KeepAlive(results);
        return (int)size;
    }

    internal NDarray[] Run(Arguments arguments, StreamState? state)
    {
        using StreamState.Turn turn = StreamState.Take(state);
        using PredictionPlans.Loan loan = _plans.Borrow(arguments.Arrays, arguments.Names);
        Value[] results = Compute(loan, arguments.Arrays, arguments.Names, state);
        NDarray[] outputs = Array.ConvertAll(results, result => NDarray.Of(result.Clone()));
        loan.Commit();
        return outputs;
    }

    /// <summary>The plan for inputs like these, or null if the model cannot be traced.</summary>
    internal PredictionRoute? RouteFor(Arguments example)
    {
        using PredictionPlans.Loan loan = _plans.Borrow(example.Arrays, example.Names);
        return loan.Workspace is { } workspace
            ? new(this, loan.Entry, Array.ConvertAll(workspace.Outputs, output => output.Spec))
            : null;
    }

    /// <summary>Runs a plan whose inputs are bound.</summary>
    internal Value[] Replay(PredictionPlans.Loan loan, StreamState? state)
    {
        using Workers.Limit threads = Workers.Use(_options.Threads);
        return loan.Replay(CarriesOf(state));
    }

    /// <summary>Contiguous outputs, which are good until the loan ends.</summary>
    private Value[] Compute(PredictionPlans.Loan loan, ReadOnlySpan<NDarray> inputs, string[]? names, StreamState? state)
    {
        if (loan.Workspace is not { } workspace)
        {
            using GradMode.Scope off = GradMode.Use(false);
            using Workers.Limit threads = Workers.Use(_options.Threads);
            NDarray[] arrays = Array.ConvertAll(inputs.ToArray(), input => NDarray.Of(input.Value));
            using OpContext.Scope scope = (_context with { Carries = CarriesOf(state) }).Enter();
            return Array.ConvertAll(Call(arrays, names), output => output.Contiguous());
        }

        for (int i = 0; i < inputs.Length; i++)
        {
            workspace.Bind(i, inputs[i].Value);
        }

        return Replay(loan, state);
    }

    private Carries? CarriesOf(StreamState? state)
    {
        Require(state is not null || !_stateful, $"Predictor: the model has stateful layers, so a call needs a state from new_state.");
        Require(state is null || state.Owner == this, $"Predictor: the state belongs to another predictor.");
        if (state is not null && Recorder.Current is { } recorder)
        {
            throw recorder.Refuse("it moves a predictor's stream on");
        }

        return state?.Carries;
    }

    private Trace Record(Spec[] inputs, string[]? names, Carries carries)
    {
        using OpContext.Scope scope = (_context with { Carries = carries }).Enter();
        return Trace.Of(inputs, values => Call(Array.ConvertAll(values, NDarray.Of), names));
    }

    private Value[] Call(NDarray[] inputs, string[]? names) =>
        Array.ConvertAll(_model.Call(new(inputs, names, _options.Method)), output => output.Value);
}
