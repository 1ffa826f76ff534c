using System.Text.Json;
using NDNet.Storage;
using static NDNet.Layers.JsonFields;

namespace NDNet.Layers;

/// <summary>Reads a model's description, and checks that its parts agree.</summary>
internal static class DescriptionReader
{
    public const int MaxDepth = 256;

    public const int MaxMembers = 30_000;

    public static Description Read(string json, IReadOnlyDictionary<string, NDarray> tensors)
    {
        try
        {
            using var document = JsonDocument.Parse(json, new() { AllowDuplicateProperties = false, MaxDepth = MaxDepth });
            return Model(document.RootElement, tensors);
        }
        catch (Exception error) when (error is JsonException or InvalidOperationException or FormatException or ArgumentException)
        {
            throw Errors.File($"The model's description is malformed: {error.Message}", error);
        }
    }

    private static Description Model(JsonElement json, IReadOnlyDictionary<string, NDarray> tensors)
    {
        int members = Field(json, "layers").GetArrayLength() + Field(json, "tensors").GetArrayLength();
        Expect(members <= MaxMembers, $"The model has {members} layers, parameters and buffers, but the limit is {MaxMembers}.");
        StoredLayerInfo[] layers = List(json, "layers", layer => new StoredLayerInfo(
            Text(layer, "path"), Text(layer, "kind"), Field(layer, "trainable").GetBoolean(), SameAs(layer))
        {
            Schema = Optional(layer, "columns") is { } columns ? TableSchema.Read(columns) : null,
        });
        LayerTree.Check(layers);
        var graphs = new GraphReader([.. layers.Where(layer => layer.SameAs is null).Select(layer => layer.Path)], tensors);
        StoredTensorInfo[] state = List(json, "tensors", tensor => new StoredTensorInfo(
            graphs.Tensor(Text(tensor, "name")), Field(tensor, "parameter").GetBoolean(), Field(tensor, "frozen").GetBoolean(),
            SameAs(tensor)));
        Expect(
            state.Select(tensor => tensor.Name).Concat(layers.Select(layer => layer.Path)).Distinct().Count() == members,
            $"Two of the model's layers, parameters and buffers have the same name.");
        StoredEntry[] entries = List(json, "entries", entry => Entry(entry, graphs));
        Expect(entries is [{ Name: Arguments.Forward }, ..], $"The model's first entry point is not 'forward'.");
        Expect(entries.DistinctBy(entry => entry.Name).Count() == entries.Length, $"Two of the model's entry points have one name.");
        DType? floatType = Optional(json, "dtype") is { } dtype ? DTypes.Parse(dtype.GetString()!) : null;
        Expect(floatType?.IsFloat() ?? true, $"The model's dtype is not float32 or float64.");
        return new(floatType, layers, state, entries);
    }

    private static StoredEntry Entry(JsonElement json, GraphReader graphs)
    {
        string name = Text(json, "name");
        ArraySignature[] inputs = List(json, "inputs", Signature), outputs = List(json, "outputs", Signature);
        Expect(inputs.DistinctBy(input => input.Name).Count() == inputs.Length, $"Two inputs of '{name}' have one name.");
        Expect(
            inputs.All(input => input.Default is null || (input != inputs[0] && input.Axes.SequenceEqual(inputs[0].Axes))),
            $"An input of '{name}' has a default, but is the first or lacks the first's shape.");
        var sizes = Field(json, "sizes").EnumerateObject().ToDictionary(size => size.Name, size => size.Value.GetInt32());
        Expect(
            inputs.SelectMany(input => input.Axes).All(axis => axis.Length is not null || sizes.GetValueOrDefault(axis.Name!) > 0),
            $"An input of '{name}' has a dynamic axis without a positive size.");
        var entry = new StoredEntry(
            name, inputs, outputs, sizes, graphs.Read(Field(json, "graph"), inputs.Length),
            Optional(json, "training_graph") is { } training ? graphs.Read(training, inputs.Length) : null,
            Optional(json, "tolerances") is null ? null : List(json, "tolerances", tolerance => tolerance.GetDouble()))
        {
            Limits = Limits(json, inputs),
        };
        foreach (JsonProperty optional in Optional(json, "optional_inputs")?.EnumerateObject() ?? Enumerable.Empty<JsonProperty>())
        {
            entry.Optional[optional.Name] = graphs.Tensor(optional.Value.GetString()!);
        }

        if (entry.Tolerances is { } tolerances)
        {
            Expect(
                tolerances.Length == outputs.Length && tolerances.All(tolerance => tolerance >= 0 && double.IsFinite(tolerance)),
                $"The sample of '{name}' does not have a finite tolerance for each output.");
            foreach (string tensor in entry.SampleNames)
            {
                _ = graphs.Tensor(tensor);
            }
        }

        return entry;
    }

    private static LengthLimits Limits(JsonElement json, ArraySignature[] inputs)
    {
        LengthLimits limits = LengthLimits.None(inputs) with
        {
            Conditions = Optional(json, "conditions") is null ? [] : List(json, "conditions", Formula.Read),
        };
        Expect(
            limits.Conditions.SelectMany(condition => condition.Parts).OfType<Formula.Dim>().All(dim => limits.NameOf(dim) is not null),
            $"A condition uses a length that is no dynamic axis of an input.");
        foreach (JsonProperty range in Optional(json, "ranges")?.EnumerateObject() ?? Enumerable.Empty<JsonProperty>())
        {
            Expect(
                inputs.SelectMany(input => input.Axes).Any(axis => axis.Name == range.Name),
                $"There is a range for the axis '{range.Name}', which no input has.");
            AxisRange ends = new(Optional(range.Value, "least")?.GetInt32(), Optional(range.Value, "greatest")?.GetInt32());
            limits = limits.With(range.Name, ends);
        }

        return limits;
    }

    private static string? SameAs(JsonElement json) => Optional(json, "same_as")?.GetString();

    private static ArraySignature Signature(JsonElement json) =>
        new(Text(json, "name"), DTypes.Parse(Text(json, "dtype")), List(json, "shape", Axis))
        {
            Default = Optional(json, "default")?.GetInt64(),
        };

    private static AxisSignature Axis(JsonElement json) =>
        json.ValueKind == JsonValueKind.Number ? new(json.GetInt32(), null) : new(null, json.GetString());
}
