using System.Text.Json;
using System.Text.Json.Nodes;
using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;
using static NDNet.Layers.JsonFields;

namespace NDNet.Layers;

/// <summary>How a file holds narrow weights: each as its parts, with a field of the header that lists them.</summary>
internal static class NarrowTensors
{
    public const string Key = "ndnet.narrow";

    /// <summary>The oldest model format that has them.</summary>
    public const int Format = 2;

    private const string Prefix = Members.ReservedName + ".narrow.";

    /// <summary>The tensors with each narrow one replaced by its parts. If there are any, their list is added to the fields.</summary>
    public static IReadOnlyDictionary<string, NDarray> Split(
        IReadOnlyDictionary<string, NDarray> tensors, Dictionary<string, string> fields)
    {
        var stored = new OrderedDictionary<string, NDarray>();
        var firstNames = new Dictionary<NarrowWeight, string>();
        JsonArray list = [];
        foreach (var (name, tensor) in tensors)
        {
            if (tensor.Value.Narrow is not { } memory)
            {
                stored[name] = tensor;
                continue;
            }

            // A tied weight's parts are stored once.
            string first = firstNames.TryAdd(memory.Weight, name) ? name : firstNames[memory.Weight];
            foreach (var (index, part) in memory.Parts.Index())
            {
                stored[PartName(first, index)] = NDarray.Of(part.Bare());
            }

            NarrowFormat format = memory.Weight.Format;
            list.Add((JsonNode)new JsonObject
            {
                ["name"] = name,
                ["parts"] = first,
                ["dtype"] = tensor.DType.Name(),
                ["form"] = memory.FormName,
                ["shape"] = new JsonArray([.. format.Shape.Select(length => JsonValue.Create(length))]),
                ["block"] = format.Block,
                ["zero_points"] = format.HasZeroPoints,
                ["transposed"] = !memory.IsWhole(tensor.Value, isTransposed: false),
                ["round_input"] = memory.RoundsInput,
            });
        }

        if (list.Count > 0)
        {
            fields[Key] = list.ToJsonString();
        }

        return stored;
    }

    /// <summary>Undoes <see cref="Split"/>, for a file that is not trusted.</summary>
    public static IReadOnlyDictionary<string, NDarray> Join(
        IReadOnlyDictionary<string, NDarray> stored, IReadOnlyDictionary<string, string> fields)
    {
        if (!fields.TryGetValue(Key, out string? text))
        {
            return stored;
        }

        try
        {
            using var list = JsonDocument.Parse(text, new() { AllowDuplicateProperties = false });
            var tensors = new OrderedDictionary<string, NDarray>(
                stored.Where(entry => !entry.Key.StartsWith(Prefix, StringComparison.Ordinal)));
            foreach (JsonElement json in list.RootElement.EnumerateArray())
            {
                string name = Text(json, "name");
                Expect(tensors.TryAdd(name, NDarray.Of(Read(json, stored))), $"The model holds the tensor '{name}' twice.");
            }

            return tensors;
        }
        catch (Exception error) when (error is JsonException or InvalidOperationException or FormatException or ArgumentException)
        {
            throw Errors.File($"The model's list of narrow weights is malformed: {error.Message}", error);
        }
    }

    private static string PartName(string weight, int part) => $"{Prefix}{weight}.{NarrowFormat.PartNames[part]}";

    private static Value Read(JsonElement json, IReadOnlyDictionary<string, NDarray> stored)
    {
        int block = Whole(json, "block");
        var format = NarrowFormat.Of(new(
            ("form", Text(json, "form")), ("shape", List(json, "shape", length => length.GetInt64())), ("block", block == 0 ? null : block),
            ("zero_points", Flag("zero_points"))));
        DType dtype = DTypes.Parse(Text(json, "dtype"));
        Expect(dtype.IsFloat() && (format.Shape.Count == 2 || !Flag("transposed")), $"'{Text(json, "name")}' cannot be a narrow weight.");
        Term[] parts = [.. format.Parts.Select(Part)];
        return new NarrowMemory(new(format, parts), dtype, Flag("round_input")).ToValue(Flag("transposed"));

        bool Flag(string name) => Field(json, name).GetBoolean();

        Value Part(Spec spec, int index)
        {
            string name = PartName(Text(json, "parts"), index);
            return stored.GetValueOrDefault(name)?.Value is { } part && part.Spec == spec
                ? part
                : throw Errors.File($"The model lacks a tensor '{name}' of {spec}.");
        }
    }
}
