using System.Text.Json;
using System.Text.Json.Nodes;
using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>What the layers of a loaded model share: the file's description, its tensors by name, and its metadata.</summary>
internal sealed class StoredModel : ILoadedModel
{
    private readonly Dictionary<string, StoredLayer> _layers = [];
    private Dictionary<string, NDarray> _tensors;
    private HashSet<string>? _tied;
    private bool? _writesBuffers;

    /// <summary>
    /// Builds the tree of layers, in evaluation mode, over tensors that nothing else uses; and proves the graphs sound.
    /// </summary>
    public StoredModel(Description description, IReadOnlyDictionary<string, NDarray> tensors, string metadata)
    {
        Description = description;
        Metadata = metadata;
        _tensors = new(tensors);
        try
        {
            // Writing it out reaches every string, so a predictor cannot later meet one that is not text.
            JsonNode? parsed = JsonNode.Parse(metadata, documentOptions: new() { AllowDuplicateProperties = false });
            Expect(parsed is JsonObject, $"The model's metadata is not a JSON object.");
            _ = parsed.ToJsonString();
            BuildLayers();
            BuildState();
            Root.Eval();
            Array.ForEach(description.Entries, ValidateGraphs);
        }
        catch (Exception error) when (error is ArgumentException or InvalidOperationException or JsonException
            or OverflowException or InsufficientMemoryException)
        {
            throw Errors.File($"The model is not valid: {error.Message}", error);
        }
    }

    /// <summary>Builds a model again from the <see cref="Tensors"/> of one that was validated, adopting their handles.</summary>
    public StoredModel(string description, IReadOnlyDictionary<string, NDarray> tensors, string metadata)
        : this(new(tensors), DescriptionReader.Read(description, tensors), metadata)
    {
    }

    /// <summary>As that, from a description that has been read.</summary>
    public StoredModel(Dictionary<string, NDarray> tensors, Description description, string metadata)
    {
        Description = description;
        Metadata = metadata;
        _tensors = tensors;
        BuildLayers();
        foreach (StoredTensorInfo info in Description.Tensors)
        {
            Register(info.Name, (StateArray)tensors[info.Name]);
        }

        Root.Eval();
    }

    public Description Description { get; }

    /// <summary>The parameters, buffers, constants and samples, by their names in the file.</summary>
    public IReadOnlyDictionary<string, NDarray> Tensors => _tensors;

    public string Metadata { get; }

    /// <summary>For an imported model, which comes without a sample: finds inputs for one, or gives null.</summary>
    public Func<StoredModel, NDarray[]?>? MakeUpSample { get; set; }

    /// <summary>
    /// For an imported model that takes any rank: gives the entry point for some inputs. Its description has only its layers and
    /// state, so predictors and saving take it for code.
    /// </summary>
    public Func<NDarray[], StoredEntry>? EntryFor { get; set; }

    public StoredLayer Root => _layers[""];

    public bool WritesBuffers => _writesBuffers ??= Description.Entries.SelectMany(entry => entry.Graphs)
        .SelectMany(graph => graph.Nodes).Any(node => node.Op == Ops.StateOps.NextState);

    private bool IsAsLoaded => Root.Inventory.Layers.TrueForAll(layer => layer.Layer == _layers.GetValueOrDefault(layer.Path))
        && Root.Inventory.State.TrueForAll(state => ReferenceEquals(state.Array, _tensors.GetValueOrDefault(state.Name)));

    /// <summary>Whether nothing has been replaced or added, so that the graphs as they were read still say all that it does.</summary>
    public bool IsUnchanged => IsAsLoaded && Root.Inventory is { Hooks.Count: 0 } inventory
        && inventory.Layers.Count == _layers.Count && inventory.State.Count == Description.Tensors.Length;

    /// <summary>The file that a model was loaded from; null for any other layer, a part of a loaded model included.</summary>
    public static StoredModel? Of(Layer layer) => layer.Loaded as StoredModel;

    public StoredLayer Layer(string path) => _layers[path];

    /// <summary>Other threads may go on reading the tensors meanwhile.</summary>
    public void AddConstants(Dictionary<string, NDarray> constants) => _tensors = new(_tensors.Concat(constants));

    /// <summary>
    /// What a node of a layer reads under a name. State is looked up in the tree as it stands, as code would look it up, since
    /// another array or another layer may have taken its place.
    /// </summary>
    public NDarray Tensor(string name, StoredLayer reader)
    {
        NDarray saved = _tensors[name];
        if (saved is not StateArray || IsTied(name))
        {
            return saved;
        }

        return reader.ResolveState(name)
            ?? throw Errors.State($"The saved model reads '{name}', which the layer that now stands there does not have.");
    }

    /// <summary>Whether several members hold the tensor. Graphs use one name for them all.</summary>
    public bool IsTied(string name) => (_tied ??= FindTied()).Contains(name);

    public StoredEntry Entry(string method) => Array.Find(Description.Entries, entry => entry.Name == method) ?? throw Errors.Value(
        $"The model has no method '{method}', only {string.Join(", ", Description.Entries.Select(entry => $"'{entry.Name}'"))}.");

    /// <summary>What a dtype in the file stands for now, since the model may have been converted.</summary>
    public DType Current(DType saved) => saved == Description.FloatType ? Root.Inventory.FloatType ?? saved : saved;

    /// <summary>The same for an attribute, if it names a dtype.</summary>
    public object Current(string attribute, object saved) =>
        saved is string name && attribute.StartsWith("dtype", StringComparison.Ordinal) ? Current(DTypes.Parse(name)).Name() : saved;

    public Spec[] ExampleSpecs(string method) => ExampleSpecs(Entry(method));

    public Spec[] ExampleSpecs(StoredEntry entry) =>
        Array.ConvertAll(entry.Inputs, input => new Spec(Current(input.DType), input.ShapeAt(entry.Sizes)));

    public NDarray[] Sample(StoredEntry entry, bool inputs) =>
        [.. (inputs ? entry.Inputs : entry.Outputs).Select((_, index) => _tensors[Description.SampleName(entry.Name, inputs, index)])];

    public (IReadOnlyList<ArraySignature> Inputs, IReadOnlyList<ArraySignature> Outputs) Describe(string method)
    {
        StoredEntry entry = Entry(method);
        ArraySignature[] inputs = Array.ConvertAll(entry.Inputs, Converted);
        try
        {
            return (inputs, IsAsLoaded
                ? Array.ConvertAll(entry.Outputs, Converted)
                : Probes.OutputsOf(Root, new(method, inputs, entry.Sizes, null, null) { OutputNames = EntryRequest.NamesOf(entry) }));
        }
        catch (UntraceableException refusal) when (refusal.NeedsData)
        {
            // A new layer may have changed any length.
            return (inputs, Array.ConvertAll(
                entry.Outputs, output => new ArraySignature(output.Name, Current(output.DType), new AxisSignature[output.Axes.Count])));
        }

        ArraySignature Converted(ArraySignature array) => array.As(Current(array.DType));
    }

    public IReadOnlyDictionary<string, AxisRange> AxisRanges(string method) => Entry(method).Limits.Ranges;

    public Layer? Duplicate()
    {
        if (!IsUnchanged)
        {
            return null;
        }

        Inventory inventory = Root.Inventory;
        using WeightLock.Scope whole = WeightLock.ForCopy();
        var copies = inventory.Arrays.ToDictionary(array => array, array => new StateArray(array.Settled.Snapshot(), array.IsParameter));
        StoredModel duplicate = Over(array => copies[array]);
        foreach (var (path, layer) in _layers)
        {
            duplicate._layers[path].SetOwnTrainable(layer.Trainable);
        }

        return duplicate.Root;
    }

    /// <summary>The file's model as it was loaded, over other parameters and buffers.</summary>
    public StoredModel Over(Func<StateArray, StateArray> replace) => new(
        _tensors.ToDictionary(entry => entry.Key, entry => entry.Value is StateArray array ? replace(array) : entry.Value),
        Description, Metadata);

    /// <summary>A shared layer's tensor has several names too, but is one member of one layer.</summary>
    private HashSet<string> FindTied() =>
    [
        .. Description.Tensors.GroupBy(info => _tensors[info.Name], info => info.Name)
            .Where(names => names.Select(Members.Split).DistinctBy(place => (_layers[place.Parent], place.Name)).Count() > 1)
            .SelectMany(names => names),
    ];

    private void BuildLayers()
    {
        var stateful = Description.Entries.SelectMany(entry => entry.Graphs).SelectMany(graph => graph.Nodes)
            .Where(node => node.Op == Ops.SequenceOps.CarryIn || node.Op == Ops.SequenceOps.CarryOut)
            .Select(node => node.Layer).ToHashSet();
        var cached = Description.Entries.SelectMany(entry => entry.Graph.Nodes)
            .Where(node => node.Op is Ops.CacheMarkOp).Select(node => node.Layer).ToHashSet();
        var normalizing = Description.Entries[0].Graph.Nodes
            .Where(node => node.Op == Ops.BatchNormOps.BatchNorm).Select(node => node.Layer).ToHashSet();
        foreach (StoredLayerInfo info in Description.Layers)
        {
            StoredLayer layer = info.SameAs is null
                ? new(this, info.Path, info.Kind) { HasBatchNorm = normalizing.Contains(info.Path), Schema = info.Schema }
                : _layers[info.SameAs];
            _layers[info.Path] = layer;
            layer.SetOwnTrainable(info.Trainable);
            layer.Memory.IsStateful = stateful.Contains(layer.Path);
            layer.Memory.IsCached = cached.Contains(layer.Path);
            if (info.Path.Length > 0)
            {
                var (parent, name) = Members.Split(info.Path);
                _layers[parent].Set(name, layer);
            }
        }
    }

    private void BuildState()
    {
        foreach (StoredTensorInfo info in Description.Tensors)
        {
            StateArray array = info.SameAs is null
                ? new(_tensors[info.Name].Value, info.IsParameter)
                : _tensors.GetValueOrDefault(info.SameAs) as StateArray
                    ?? throw Errors.File($"'{info.Name}' is tied to '{info.SameAs}', which does not come before it.");
            array.RequiresGrad = array.IsParameter && !info.Frozen && array.Live.Narrow is null;
            Register(info.Name, array);
        }
    }

    private void Register(string path, StateArray array)
    {
        var (parent, name) = Members.Split(path);
        Expect(_layers.ContainsKey(parent), $"The tensor '{path}' belongs to no layer of the model.");
        _layers[parent].Set(name, _tensors[path] = array);
    }

    /// <summary>Traces each graph, which validates every node and runs none, and refuses one that could never fit in memory.</summary>
    private void ValidateGraphs(StoredEntry entry)
    {
        string mismatch = $"The graph of '{entry.Name}' does not give the outputs that its signature lists.";
        foreach (bool training in entry.TrainingGraph is null ? [false] : (bool[])[false, true])
        {
            Graph graph;
            try
            {
                graph = ModelTrace.Of(Root, new([], null, entry.Name), ExampleSpecs(entry), training).Graph;
            }
            catch (UntraceableException refusal) when (refusal.NeedsData)
            {
                // The rest has no shapes until there is data. Its ops are validated as they run.
                Expect(training || entry.Graph.Calls[0].Outputs.Length == entry.Outputs.Length, $"{mismatch}");
                continue;
            }
            catch (ArgumentException) when (training)
            {
                // The example may be too small to train on. Whatever is wrong shows when the model is trained.
                return;
            }

            // The signature speaks of evaluation only: training may give more, such as an auxiliary head's output.
            Spec[] outputs = Array.ConvertAll(graph.Outputs, id => graph.Specs[id]);
            Expect(training || (outputs.Length == entry.Outputs.Length && entry.Outputs.Zip(outputs).All(Agree)), $"{mismatch}");
            graph.CheckFits();
        }

        // An output's rank may depend on a length, as after squeeze.
        static bool Agree((ArraySignature Listed, Spec Given) output) => output.Listed.DType == output.Given.DType
            && (output.Listed.Axes.Count != output.Given.Rank || output.Listed.Fits(output.Given.Shape));
    }
}
