using System.Text.Json;

namespace NDNet.Layers;

/// <summary>The fields of an object in a model's description. One that is null counts as absent.</summary>
internal static class JsonFields
{
    public static JsonElement Field(JsonElement json, string name) =>
        Optional(json, name) ?? throw Errors.File($"The model's description lacks a field '{name}'.");

    public static JsonElement? Optional(JsonElement json, string name) =>
        json.TryGetProperty(name, out JsonElement value) && value.ValueKind != JsonValueKind.Null ? value : null;

    public static string Text(JsonElement json, string name) => Field(json, name).GetString()!;

    public static int Whole(JsonElement json, string name) => Field(json, name).GetInt32();

    public static T[] List<T>(JsonElement json, string name, Func<JsonElement, T> read) =>
        [.. Field(json, name).EnumerateArray().Select(read)];
}
