using System.Text.Json.Nodes;
using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>Turns a model into the tensors and header fields of its file.</summary>
internal static class ModelWriter
{
    public const string DescriptionKey = "ndnet.model";
    public const string MetadataKey = "ndnet.metadata";
    public const string TextPrefix = Members.ReservedName + ".text.";

    /// <param name="model">What to save.</param>
    /// <param name="examples">An example for each entry point; a loaded model keeps those of its own that have none.</param>
    /// <param name="options">The dynamic axes, the metadata and whether to store a sample.</param>
    public static (IReadOnlyDictionary<string, NDarray> Tensors, Dictionary<string, string> Fields) Pack(
        Layer model, IReadOnlyList<Arguments> examples, SaveOptions options)
    {
        var (description, tensors, metadata) = Build(model, examples, options);
        Dictionary<string, string> fields = new() { [DescriptionKey] = DescriptionWriter.Write(description), [MetadataKey] = metadata };
        tensors = NarrowTensors.Split(tensors, fields);
        int format = fields.ContainsKey(NarrowTensors.Key) ? Math.Max(description.Format, NarrowTensors.Format) : description.Format;
        return (tensors, (Container.Model with { Version = format }).Seal(tensors, fields));
    }

    /// <summary>What <see cref="Pack"/> writes out.</summary>
    public static (Description Description, IReadOnlyDictionary<string, NDarray> Tensors, string Metadata) Build(
        Layer model, IReadOnlyList<Arguments> examples, SaveOptions options)
    {
        ArgumentNullException.ThrowIfNull(model);
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        var tensors = new TensorNames(model.Inventory);
        Description description = Describe(
            model, tensors, Requests(model, OnHost(examples), options).Select(request => Entry(model, request, tensors)));
        string metadata = options.Metadata?.ToJsonString() ?? StoredModel.Of(model)?.Metadata ?? "{}";
        VerifyRoundTrip(description, tensors.Tensors, metadata);
        WarnOfObservers(model.Inventory);
        if (!options.StoreSample)
        {
            foreach (string name in description.Entries.SelectMany(entry => entry.SampleNames))
            {
                _ = tensors.Tensors.Remove(name);
            }

            description = description with { Entries = [.. description.Entries.Select(entry => entry with { Tolerances = null })] };
        }

        foreach (var (name, tensor) in options.Attachments ?? AttachmentsOf(model))
        {
            tensors.Tensors[name] = tensor;
        }

        return (description, tensors.Tensors, metadata);
    }

    /// <summary>A loaded model keeps its tokenizer, even if it is saved by code that knows nothing of text.</summary>
    private static IEnumerable<KeyValuePair<string, NDarray>> AttachmentsOf(Layer model) =>
        StoredModel.Of(model)?.Tensors.Where(tensor => tensor.Key.StartsWith(TextPrefix, StringComparison.Ordinal)) ?? [];

    private static Description Describe(Layer model, TensorNames tensors, IEnumerable<StoredEntry> entries)
    {
        Inventory inventory = model.Inventory;
        var paths = new Dictionary<Layer, string>();
        return new(
            inventory.FloatType,
            [.. inventory.Layers.Select(entry => new StoredLayerInfo(
                entry.Path, entry.Layer.Kind, entry.Layer.Trainable,
                paths.TryAdd(entry.Layer, entry.Path) ? null : paths[entry.Layer])
            {
                Schema = paths[entry.Layer] == entry.Path ? (entry.Layer as ITableInput)?.Schema : null,
            })],
            tensors.Infos,
            [.. entries]);
    }

    private static void WarnOfObservers(Inventory inventory)
    {
        string[] paths = [.. inventory.Hooks.Where(entry => entry.Hook.OnlyObserves).Select(entry => $"'{entry.Path}'").Distinct()];
        if (paths.Length > 0)
        {
            Warnings.Warn(
                $"save: a file holds what a forward hook does to the output, and no code. So the loaded model will not call the "
                + $"hooks that only observe the layers at {string.Join(", ", paths)}.");
        }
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

    private static Arguments[] OnHost(IEnumerable<Arguments> examples) =>
        [.. examples.Select(example => example with { Arrays = Array.ConvertAll(example.Arrays, array => array.ToDevice(Device.Cpu)) })];

    private static EntryRequest[] Requests(Layer model, IReadOnlyList<Arguments> examples, SaveOptions options)
    {
        StoredModel? loaded = StoredModel.Of(model);
        if (!examples.Any(example => example.Method == Arguments.Forward) && OwnExample(model, options) is { } own)
        {
            examples = [new(own), .. examples];
        }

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

        string[] axes = [.. requests.SelectMany(request => request.Sizes.Keys).Distinct()];
        foreach (string name in options.AxisRanges?.Keys ?? [])
        {
            Require(axes.Contains(name), $"save: axis_ranges names '{name}', but the dynamic axes are [{string.Join(", ", axes)}].");
        }

        return Array.ConvertAll(requests, request => request.Within(options.AxisRanges));
    }

    /// <summary>Made-up inputs, for a model that knows what it takes: a pretrained or imported one, or one that takes a table.</summary>
    private static NDarray[]? OwnExample(Layer model, SaveOptions options) => model.Signature?.Example
        ?? (options.StoreSample && StoredModel.Of(model) is { } loaded ? loaded.MakeUpSample?.Invoke(loaded) : null)
        ?? (model.Loaded is null
            && model.Inventory.Layers.Select(entry => entry.Layer).OfType<TableEncoder>().Distinct().ToArray() is [var encoder]
            && model.InputNames(Arguments.Forward).Count == 1 ? [encoder.MadeUpRows()] : null);

    private static StoredEntry Entry(Layer model, EntryRequest request, TensorNames tensors)
    {
        try
        {
            StoredEntry entry = CopyOrFit(model, request, tensors);
            OptionalInputs.Keep(model, entry);
            if (request.Sample is null)
            {
                return entry;
            }

            // The sample's sizes, since loading checks that they fit in memory, and the example may be a whole data set.
            var (sizes, tolerances) = Samples.Store(model, request with { Limits = entry.Limits }, tensors.Tensors);
            return entry with { Sizes = sizes, Tolerances = tolerances };
        }
        catch (UntraceableException refusal)
        {
            string advice = refusal.NeedsData
                ? " Such a model can be saved on its own, without hooks, and with the inputs and axes that it was loaded with."
                : "";
            throw Errors.Value($"save: the model cannot be stored as a graph, because {refusal.Reason}.{advice}");
        }
    }

    /// <summary>A changed model is traced whole if it can be, since that shows more of its lengths than its new layers alone do.</summary>
    private static StoredEntry CopyOrFit(Layer model, EntryRequest request, TensorNames tensors)
    {
        if (StoredModel.Of(model) is not { } loaded || !EntryCopy.IsPossible(loaded, request))
        {
            return Fit(model, request, tensors);
        }

        if (loaded.IsUnchanged)
        {
            return EntryCopy.Of(loaded, request, tensors);
        }

        try
        {
            return Fit(model, request, tensors);
        }
        catch (Exception error) when (error is UntraceableException or ArgumentException && loaded.Entry(request.Method).IsDynamic)
        {
            return EntryCopy.Of(loaded, request, tensors);
        }
    }

    /// <summary>Traces an entry point at many lengths, in both modes.</summary>
    public static StoredEntry Fit(Layer model, EntryRequest request, TensorNames tensors)
    {
        var evaluation = new EntryFitting(new(model, request, training: false), request.Limits, tensors);
        var training = new EntryFitting(new(model, request, training: true), evaluation.Limits, tensors);
        LengthLimits limits = training.Limits;
        evaluation.Report(limits);
        training.Report(limits);

        StoredGraph graph = evaluation.Graph!;
        StoredGraph? trainingGraph = training.Graph is { } other
            && !JsonNode.DeepEquals(DescriptionWriter.Write(other), DescriptionWriter.Write(graph)) ? other : null;
        Probe[] witnesses = evaluation.Witnesses;
        return new(request.Method, request.Inputs, request.Named(Probes.Outputs(witnesses)), request.Sizes, graph, trainingGraph, null)
        {
            Limits = limits,
            Witnesses = Array.ConvertAll(witnesses, probe => probe.Sizes),
        };
    }
}
