using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// The graphs of the layers and adapters that a loaded model has been given, for <see cref="EntryCopy"/>. Each is traced on its own.
/// Nothing says which lengths of its inputs may vary, so all are taken to.
/// </summary>
/// <param name="model">The loaded model.</param>
/// <param name="request">Its entry point, whose example shows what each layer is called with.</param>
/// <param name="tensors">Names the arrays that the graphs read.</param>
internal sealed class NewLayers(Layer model, EntryRequest request, TensorNames tensors)
{
    /// <summary>Stating a range lets an axis turn out to have only one length.</summary>
    private static readonly AxisRange AnyLength = new(0, null);

    private readonly Dictionary<Layer, StoredEntry> _entries = [];
    private readonly InputLog _log = new();

    /// <summary>What the model gives for the example; null unless that had to be run.</summary>
    public Spec[]? ModelOutputs { get; private set; }

    public bool DifferInTraining => _entries.Values.Any(entry => entry.TrainingGraph is not null);

    /// <summary>Appends a call of a layer, and returns its outputs. It refuses inputs that its graph is not right for.</summary>
    public int[] Append(Layer layer, bool training, GraphDraft draft, int[] inputs, int depth)
    {
        StoredEntry entry = _entries.GetValueOrDefault(layer) ?? Fit(layer, RequestFor(InputsOf(layer)));
        string path = PathOf(layer);
        Require(inputs.Length == entry.Inputs.Length, $"save: the new layer '{path}' is called with different numbers of inputs.");
        int place = draft.Calls.Count, start = draft.Nodes.Count;

        // These move no axis, and fail on another rank.
        int[] given = [.. inputs.Zip(entry.Inputs, (id, input) => draft.Add(
            ViewOps.PermuteDims, path, new(id), ("axes", Formula.ListOf(input.Axes.Select((_, axis) => Formula.Of((long)axis))))))];
        foreach (Formula requirement in Requirements(entry.Limits))
        {
            given[0] = draft.Add(
                DynamicOps.Check, path, new(given[0]), ("condition", requirement.Renumbered(input => inputs[input])),
                ("message", Formula.Of($"The layer '{path}' was not saved for inputs of these lengths.")));
        }

        int[] outputs = new LayerGraphCopy(this, layer, entry.GraphFor(training), draft).Append(given, depth);
        draft.Calls[place] = draft.Calls[place] with { Start = start, Inputs = inputs };
        return outputs;
    }

    /// <summary>Appends the call that adds an adapter's update to its weight, which is a value of the draft, and returns the sum.</summary>
    public int AppendAdapter(Layer adapter, NDarray weight, GraphDraft draft, int value, int depth)
    {
        ArraySignature input = new("weight", weight.DType, [.. weight.Shape.Select(length => new AxisSignature(length, null))]);
        StoredEntry entry = _entries.GetValueOrDefault(adapter)
            ?? Fit(adapter, new(Arguments.Forward, [input], new Dictionary<string, int>(), null, null));
        return new LayerGraphCopy(this, adapter, entry.Graph, draft).Append([value], depth)[0];
    }

    /// <summary>An axis goes with one of the first input that has its length: that in the same place, or else any longer than 1.</summary>
    private static EntryRequest RequestFor(Spec[] inputs)
    {
        var sizes = new OrderedDictionary<string, int>();
        ArraySignature[] signature = [.. inputs.Select((input, index) => new ArraySignature(
            FormattableString.Invariant($"x{index}"), input.DType, [.. input.Shape.Select((length, axis) => Axis(index, axis, length))]))];
        EntryRequest request = new(Arguments.Forward, signature, sizes, null, null);
        return request.Within(sizes.Keys.ToDictionary(name => name, _ => AnyLength));

        AxisSignature Axis(int index, int axis, int length)
        {
            int[] first = [.. inputs[0].Shape];
            int twin = axis < first.Length && first[axis] == length ? axis : length > 1 ? Array.IndexOf(first, length) : -1;
            string name = FormattableString.Invariant($"x{(twin < 0 ? index : 0)}_axis{(twin < 0 ? axis : twin)}");
            sizes[name] = Math.Max(length, 1);
            return new(null, name);
        }
    }

    /// <summary>The limits that exclude anything, and that axes of one name have one length.</summary>
    private static IEnumerable<Formula> Requirements(LengthLimits limits)
    {
        IEnumerable<string> free = limits.Ranges.Keys.Where(axis => limits.RangeOf(axis) == AnyLength);
        IEnumerable<Formula> alike = limits.Inputs.SelectMany((input, index) => input.Axes.Select(
            (named, axis) => Algebra.Apply("equal", new Formula.Dim(index, axis), limits.LengthOf(named.Name!))));
        return (limits with { Ranges = limits.Ranges.RemoveRange(free) }).Requirements.Concat(alike.Where(equal => !equal.IsConstant));
    }

    private StoredEntry Fit(Layer layer, EntryRequest own)
    {
        try
        {
            _entries[layer] = ModelWriter.Fit(layer, own, tensors);
            return _entries[layer];
        }
        catch (ArgumentException error)
        {
            throw new ArgumentException(
                $"{error.Message} This is about the new layer '{PathOf(layer)}', which is traced on its own, for any lengths. "
                    + "To limit those, save and load that layer alone before it goes into the model.",
                error);
        }
    }

    private string PathOf(Layer layer) => model.Inventory.Layers.Find(entry => entry.Layer == layer).Path;

    private Spec[] InputsOf(Layer layer)
    {
        ModelOutputs ??= RunExample();
        Require(
            _log.Inputs.ContainsKey(layer),
            $"save: the example does not reach the new layer '{PathOf(layer)}', so it cannot be traced. Give an example that does. "
                + $"If none reaches all the new layers, save and load the model between the replacements.");
        return _log.Inputs[layer];
    }

    private Spec[] RunExample()
    {
        using Generator.Scope generator = new Generator(0).Use();
        NDarray[] example = request.Sample ?? Array.ConvertAll(request.Specs(request.Sizes), spec => ND.Ones(spec.Shape, spec.DType));
        var context = new CallContext { Training = false, Snapshot = new(model), Carries = new(), Log = _log };
        return new EagerPrediction(model, (request with { Sample = example }).Call, context, usesThreads: false).Specs;
    }

    /// <summary>Notes what each layer is first called with.</summary>
    private sealed class InputLog : CallLog
    {
        public Dictionary<Layer, Spec[]> Inputs { get; } = [];

        public override NDarray[] Observe(Layer layer, Arguments arguments, Func<Arguments, NDarray[]> body)
        {
            _ = Inputs.TryAdd(layer, Array.ConvertAll(arguments.Arrays, array => array.Value.Spec));
            return body(arguments);
        }
    }

    /// <summary>Copies a layer's own graph, in which paths start from that layer.</summary>
    private sealed class LayerGraphCopy(NewLayers layers, Layer root, StoredGraph graph, GraphDraft draft) : GraphCopy(graph, draft)
    {
        private readonly Dictionary<string, string> _paths =
            root.Inventory.Layers.ToDictionary(entry => entry.Path, entry => layers.PathOf(entry.Layer));

        protected override string PathOf(string layer) => _paths[layer];
    }
}
