using NDNet.Autograd;
using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>
/// Serves a model that has an input of unknown rank. Its layers and their state exist from the start, and a graph is translated when
/// a call first has some ranks.
/// </summary>
internal sealed class OpenRanks
{
    private readonly Lock _gate = new();
    private readonly Dictionary<string, StoredEntry> _entries = [];
    private readonly OnnxModel _model;
    private readonly OnnxValue[] _declared;
    private readonly ImportRecipe? _recipe;
    private readonly StoredModel _shared;

    private OpenRanks(OnnxModel model, ImportRecipe? recipe, IReadOnlyDictionary<string, NDarray>? copied)
    {
        _model = model;
        _recipe = recipe;
        _declared = model.Graph.Inputs;
        Dictionary<string, NDarray> state = State();
        _shared = new(copied?.ToDictionary() ?? state, Describe(state), model.Metadata) { EntryFor = EntryFor };
    }

    /// <param name="model">The model, as it was read.</param>
    /// <param name="recipe">What its copies are made from, if there can be any.</param>
    /// <param name="copied">The parameters and buffers, if they are not to be the file's.</param>
    /// <param name="warn">Is told what could not be recovered.</param>
    public static StoredModel Build(
        OnnxModel model, ImportRecipe? recipe, IReadOnlyDictionary<string, NDarray>? copied, Action<string> warn)
    {
        WeightRecovery.Run(model, warn);
        return new OpenRanks(model, recipe, copied)._shared;
    }

    /// <summary>Null unless the model takes any rank and can be copied.</summary>
    public static ImportRecipe? RecipeOf(StoredModel model) => (model.EntryFor?.Target as OpenRanks)?._recipe;

    /// <summary>Every layer that a graph might call, and in place of that graph a list of empty calls.</summary>
    private Description Describe(Dictionary<string, NDarray> tensors)
    {
        StoredTensorInfo[] state = [.. _model.State.Values.SelectMany(ModelAssembly.DescribeState)];
        string[] paths = [.. state.Select(tensor => Members.Split(tensor.Name).Parent)
            .Concat(_model.Graph.AllNodes.Select(node => node.Scope)).SelectMany(path => CallTree.Lineage(path)).Prepend("").Distinct()];
        StoredLayerInfo[] layers = Array.ConvertAll(
            paths, path => new StoredLayerInfo(path, path.Length == 0 ? "OnnxModel" : "Block", true, null));
        ModelAssembly.CheckMembers(layers, state);

        var graph = new StoredGraph([], Array.ConvertAll(paths, path => new StoredCall(path, 0, 0, 0, [], [])));
        ArraySignature[] inputs = Array.ConvertAll(_declared, input => new ArraySignature(input.Name, input.DType!.Value, []));
        DType? floatType = tensors.Values.Select(tensor => (DType?)tensor.DType).FirstOrDefault(dtype => dtype!.Value.IsFloat());
        var entry = new StoredEntry(Arguments.Forward, inputs, [], new Dictionary<string, int>(), graph, null, null)
        {
            Optional = ModelAssembly.DescribeDefaults(_model, tensors),
        };
        return new(floatType, layers, state, [entry]);
    }

    /// <summary>With handles of their own, since each translation makes state of the model's.</summary>
    private Dictionary<string, NDarray> State()
    {
        Dictionary<string, NDarray> tensors = [];
        foreach (var (key, state) in _model.State)
        {
            var array = new StateArray(_model.Tensors[key].Value.Bare(), state.IsParameter);
            Array.ForEach([state.Path, .. state.Aliases], path => tensors[path] = array);
        }

        return tensors;
    }

    private StoredEntry EntryFor(NDarray[] inputs)
    {
        Require(
            inputs.Length == _declared.Length,
            $"The model expects {_declared.Length} inputs ({string.Join(", ", _declared.Select(input => input.Name))}), "
                + $"got {inputs.Length}.");
        OnnxValue[] ranked = [.. _declared.Zip(
            inputs, (input, array) => new OnnxValue(input.Name, input.DType, input.Axes ?? new AxisSignature[array.Rank]))];
        string ranks = string.Join(", ", ranked.Select(input => input.Axes!.Length));
        lock (_gate)
        {
            return _entries.TryGetValue(ranks, out StoredEntry? known) ? known : _entries[ranks] = Translate(ranked, ranks);
        }
    }

    private StoredEntry Translate(OnnxValue[] inputs, string ranks)
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        _model.Graph.Inputs = inputs;
        foreach (string key in _model.State.Keys)
        {
            _model.Tensors[key] = NDarray.Of(_model.Tensors[key].Value.Bare());
        }

        StoredModel translated;
        try
        {
            // A length that the graph fixes needs no warning here, since the file promised nothing of it.
            translated = FileFaults.Report(() => ModelAssembly.Build(_model, warn: _ => { }));
        }
        catch (InvalidDataException error)
        {
            throw new ArgumentException($"With inputs of the ranks ({ranks}), {error.Message}", error);
        }

        StoredEntry entry = translated.Entry(Arguments.Forward);
        Dictionary<string, string> names = [];
        Dictionary<string, NDarray> constants = [];
        foreach (var (name, tensor) in translated.Tensors.Where(tensor => tensor.Value is not StateArray))
        {
            names[name] = Description.ConstantName(_shared.Tensors.Count + constants.Count);
            constants[names[name]] = tensor;
        }

        _shared.AddConstants(constants);
        StoredNode[] nodes = entry.Graph.NodesReading(name => new(-1, names.GetValueOrDefault(name, name)));
        return entry with { Graph = new(nodes, entry.Graph.Calls) };
    }
}
