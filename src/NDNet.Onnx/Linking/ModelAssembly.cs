using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Makes a loaded model of a graph that has been translated.</summary>
internal sealed class ModelAssembly
{
    private readonly OnnxModel _model;
    private readonly GraphBuilder _builder;
    private readonly Linker _linker;
    private readonly SignatureSearch _search;

    private ModelAssembly(Translator translator)
    {
        _model = translator.Model;
        _builder = translator.Builder;
        var tree = new CallTree(_builder.Main);
        _linker = new(_builder.Main, tree);
        _search = new(_builder, tree);
    }

    public static StoredModel Build(OnnxModel model, Action<string> warn)
    {
        var translator = new Translator(model);
        translator.TranslateModel();
        return new ModelAssembly(translator).Build(warn);
    }

    public static IEnumerable<StoredTensorInfo> DescribeState(OnnxState state) => state.Aliases
        .Select(alias => new StoredTensorInfo(alias, state.IsParameter, false, state.Path))
        .Prepend(new(state.Path, state.IsParameter, false, null));

    public static void CheckMembers(StoredLayerInfo[] layers, StoredTensorInfo[] state)
    {
        int members = layers.Length + state.Length;
        Expect(
            members <= DescriptionReader.MaxMembers,
            $"the model has {members} layers and weights, past {DescriptionReader.MaxMembers}.");
        LayerTree.Check(layers);
    }

    /// <summary>The optional inputs, each with the path of its state, if that is among some tensors.</summary>
    public static Dictionary<string, string> DescribeDefaults(OnnxModel model, Dictionary<string, NDarray> tensors)
    {
        Dictionary<string, string> paths = [];
        foreach (var (name, key) in model.Defaults)
        {
            if (model.State.TryGetValue(key, out OnnxState? state) && tensors.ContainsKey(state.Path))
            {
                paths[name] = state.Path;
            }
        }

        return paths;
    }

    private StoredModel Build(Action<string> warn)
    {
        StoredLayerInfo[] layers = DescribeLayers();
        StoredTensorInfo[] state = [.. _linker.State.SelectMany(DescribeState)];
        DType? floatType = _linker.State.Select(tensor => (DType?)_linker.Tensors[tensor.Path].DType)
            .FirstOrDefault(dtype => dtype!.Value.IsFloat());
        CheckMembers(layers, state);
        StoredModel built = _search.Search(sizes =>
            new(new Description(floatType, layers, state, [DescribeEntry(sizes)]), _linker.Tensors, _model.Metadata));
        if (_search.Fixed.Count > 0)
        {
            warn($"the model works only with {SignatureSearch.Spell(_search.Fixed)}.");
        }

        return built;
    }

    /// <summary>In summaries a layer goes by its operator, if it has just one.</summary>
    private StoredLayerInfo[] DescribeLayers()
    {
        HashSet<string> parents = [.. _linker.Layers.Keys.Select(path => Members.Split(path).Parent)];

        // A tied parameter is listed under the name that comes first in the tree, which should be its own.
        HashSet<string> first =
            ["", .. _linker.State.Where(state => state.Aliases.Length > 0).SelectMany(state => CallTree.Lineage(state.Path))];
        return [.. _linker.Layers.OrderBy(layer => !first.Contains(layer.Key))
            .Select(layer => new StoredLayerInfo(layer.Key, Kind(layer.Key, layer.Value), true, null))];

        string Kind(string path, HashSet<string> operators)
        {
            if (path.Length == 0)
            {
                return "OnnxModel";
            }

            return operators.Count == 1 && !parents.Contains(path) ? Title(operators.Single()) : "Block";
        }

        static string Title(string op) =>
            string.Concat(op.Split('.')[^1].Split('_').Select(word => char.ToUpperInvariant(word[0]) + word[1..]));
    }

    private StoredEntry DescribeEntry(Dictionary<InputAxis, int> sizes)
    {
        Dictionary<InputAxis, string> names = NameAxes();
        ArraySignature[] inputs = Describe(_model.Graph.Inputs, _builder.Main.Inputs, names);
        LengthLimits limits = LengthLimits.None(inputs);
        foreach (var (axis, name) in names)
        {
            limits = limits.With(name, new(null, (int?)axis.Greatest));
        }

        ArraySignature[] outputs = Describe(_model.Graph.Outputs, _builder.Main.Outputs, names);
        Dictionary<string, int> sizesByName = names.ToDictionary(axis => axis.Value, axis => sizes[axis.Key]);
        return new(Arguments.Forward, inputs, outputs, sizesByName, _linker.Graph, null, null)
        {
            Limits = limits,
            Optional = DescribeDefaults(_model, _linker.Tensors),
        };
    }

    /// <summary>Axes that may differ need different names, so the second "len" becomes "len_2".</summary>
    private Dictionary<InputAxis, string> NameAxes()
    {
        HashSet<string> taken = [.. _builder.Constraints.Axes.Select(axis => axis.Name)];
        Dictionary<string, int> counts = [];
        Dictionary<InputAxis, string> names = [];
        foreach (InputAxis axis in _search.Free)
        {
            names[axis] = counts.TryAdd(axis.Name, 1) ? axis.Name : Numbered(axis.Name);
        }

        return names;

        string Numbered(string stem)
        {
            string name;
            do
            {
                counts[stem]++;
                name = FormattableString.Invariant($"{stem}_{counts[stem]}");
            }
            while (!taken.Add(name));

            return name;
        }
    }

    private ArraySignature[] Describe(OnnxValue[] declared, Tensor[] tensors, Dictionary<InputAxis, string> names)
    {
        return [.. declared.Zip(tensors, (value, tensor) =>
            new ArraySignature(value.Name, tensor.DType, Array.ConvertAll(tensor.Shape, Axis)))];

        AxisSignature Axis(Expr length) => length.Evaluate(FixedLength) is { } constant
            ? new(int.CreateSaturating(constant), null)
            : new(null, _builder.Constraints.AxisOf(length.Atom) is { } axis ? names[axis.Leader] : null);

        long? FixedLength(Atom atom) =>
            _builder.Constraints.AxisOf(atom) is { } axis && _search.Fixed.TryGetValue(axis.Leader, out int length) ? length : null;
    }
}
