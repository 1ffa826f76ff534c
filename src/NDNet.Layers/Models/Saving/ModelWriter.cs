using System.Text.Json.Nodes;
using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>Turns a model into the tensors and header fields of its file.</summary>
internal static class ModelWriter
{
    public const string DescriptionKey = "ndnet.model";
    public const string MetadataKey = "ndnet.metadata";

    /// <param name="model">What to save.</param>
    /// <param name="examples">An example for each entry point; a loaded model keeps those of its own that have none.</param>
    /// <param name="options">The dynamic axes, the metadata and whether to store a sample.</param>
    public static (IReadOnlyDictionary<string, NDarray> Tensors, Dictionary<string, string> Fields) Pack(
        Layer model, IReadOnlyList<Arguments> examples, SaveOptions options)
    {
        ArgumentNullException.ThrowIfNull(model);
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        var tensors = new TensorNames(model.Inventory);
        Description description = Describe(
            model, tensors, Requests(model, examples, options).Select(request => Entry(model, request, tensors, traceTraining: true)));
        string metadata = options.Metadata?.ToJsonString() ?? StoredModel.Of(model)?.Metadata ?? "{}";
        VerifyRoundTrip(description, tensors.Tensors, metadata);
        if (!options.StoreSample)
        {
            foreach (string name in description.Entries.SelectMany(entry => entry.SampleNames))
            {
                _ = tensors.Tensors.Remove(name);
            }

            description = description with { Entries = [.. description.Entries.Select(entry => entry with { Tolerances = null })] };
        }

        Dictionary<string, string> fields = new() { [DescriptionKey] = DescriptionWriter.Write(description), [MetadataKey] = metadata };
        return (tensors.Tensors, Container.Model.Seal(tensors.Tensors, fields));
    }

    /// <summary>The model as saving and loading would give it, if its mode does no more than switch Dropout and BatchNorm.</summary>
    /// <param name="model">What to trace.</param>
    /// <param name="forward">Its signature.</param>
    /// <param name="kinds">What to call the layers, by path.</param>
    /// <param name="metadata">As JSON.</param>
    public static StoredModel Freeze(Layer model, EntryRequest forward, IReadOnlyDictionary<string, string> kinds, string metadata)
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        var tensors = new TensorNames(model.Inventory);
        Description description = Describe(model, tensors, [Entry(model, forward, tensors, traceTraining: false)]);
        description = description with { Layers = [.. description.Layers.Select(layer => layer with { Kind = kinds[layer.Path] })] };
        return new(DescriptionReader.Read(DescriptionWriter.Write(description), tensors.Tensors), tensors.Tensors, metadata);
    }

    private static Description Describe(Layer model, TensorNames tensors, IEnumerable<StoredEntry> entries)
    {
        Inventory inventory = model.Inventory;
        var paths = new Dictionary<Layer, string>();
        return new(
            inventory.FloatType,
            [.. inventory.Layers.Select(entry => new StoredLayerInfo(
                entry.Path, entry.Layer.Kind, entry.Layer.Trainable,
                paths.TryAdd(entry.Layer, entry.Path) ? null : paths[entry.Layer]))],
            tensors.Infos,
            [.. entries]);
    }

    /// <summary>No file is written that would not load, or that would not give the model's own answers.</summary>
    private static void VerifyRoundTrip(Description description, IReadOnlyDictionary<string, NDarray> tensors, string metadata)
    {
        try
        {
            Description read = DescriptionReader.Read(DescriptionWriter.Write(description), tensors);
            Samples.Check(new StoredModel(read, tensors, metadata), required: false);
        }
        catch (InvalidDataException error)
        {
            throw new ArgumentException($"save: the file would not load, or would not do what the model does. {error.Message}", error);
        }
    }

    private static EntryRequest[] Requests(Layer model, IReadOnlyList<Arguments> examples, SaveOptions options)
    {
        StoredModel? loaded = StoredModel.Of(model);
        Require(
            examples.Any(example => example.Method == Arguments.Forward)
                || (loaded is not null && options is { DynamicAxes: null, NamedAxes: null, InputNames: null }),
            $"save: an example input is needed, to trace the model and fix its signature.");
        EntryRequest[] requests =
        [
            .. examples.Select(example => EntryRequest.Of(model, example, options))
                .SelectMany(request => request.Method == Arguments.Forward && model is Seq2Seq seq2seq
                    ? Seq2SeqEntries.Of(seq2seq, request)
                    : [request])
                .Concat(loaded?.Description.Entries.Select(entry => EntryRequest.Of(loaded, entry)) ?? [])
                .DistinctBy(request => request.Method).OrderBy(request => request.Method != Arguments.Forward),
        ];
        string[] inputs = [.. requests.SelectMany(request => request.Inputs).Select(input => input.Name).Distinct()];
        foreach (string name in options.NamedAxes?.Keys ?? [])
        {
            Require(
                inputs.Contains(name),
                $"save: dynamic_axes names the input '{name}', but the inputs are {string.Join(", ", inputs)}.");
        }

        return requests;
    }

    private static StoredEntry Entry(Layer model, EntryRequest request, TensorNames tensors, bool traceTraining)
    {
        try
        {
            var (graph, probes) = Fit(training: false);
            StoredGraph? training = traceTraining ? Fit(training: true).Graph : null;
            if (training is not null && JsonNode.DeepEquals(DescriptionWriter.Write(training), DescriptionWriter.Write(graph!)))
            {
                training = null;
            }

            var entry = new StoredEntry(
                request.Method, request.Inputs, request.Named(Probes.Outputs(probes)), request.Sizes, graph!, training, null);
            if (request.Sample is null)
            {
                return entry;
            }

            // The sample's sizes, since loading checks that they fit in memory, and the example may be a whole data set.
            var (sizes, tolerances) = Samples.Store(model, request, tensors.Tensors);
            return entry with { Sizes = sizes, Tolerances = tolerances };
        }
        catch (UntraceableException refusal)
        {
            throw Errors.Value($"save: the model cannot be stored as a graph, because {refusal.Reason}.");
        }

        (StoredGraph? Graph, List<(ModelTrace, IReadOnlyDictionary<string, int>)> Probes) Fit(bool training)
        {
            var fitting = new GraphFitting(tensors);
            List<(ModelTrace, IReadOnlyDictionary<string, int>)> probes = [];
            foreach (var (trace, sizes) in Probes.Of(model, request, training))
            {
                fitting.Add(trace, sizes);
                probes.Add((trace, sizes));
            }

            return (fitting.IsEmpty ? null : fitting.Build(), probes);
        }
    }
}
