using System.Text.Json;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>An object of a tokenizer's JSON. It knows which options were read, so that any other is refused and none is ignored.</summary>
internal sealed class Component
{
    private readonly JsonElement _json;
    private readonly string _role;
    private readonly HashSet<string> _read = ["type"];

    private Component(JsonElement json, string role)
    {
        Expect(json.ValueKind == JsonValueKind.Object, $"The {role} must be a JSON object.");
        _json = json;
        _role = role;
    }

    public string? Type => Text("type");

    public bool IsEmpty => !_json.EnumerateObject().Any();

    private string Title => _json.TryGetProperty("type", out JsonElement type) ? $"{_role} {Names.Quote(type.ToString())}" : _role;

    /// <summary>Builds something from a whole file, and reports whatever is malformed in it as bad data.</summary>
    public static T Parse<T>(string json, string role, Func<Component, T> build) => Open(json, role, root => Read(root, role, build));

    /// <summary>As <see cref="Parse"/>, for a file that is a list of objects.</summary>
    public static T[] ParseList<T>(string json, string role, string itemRole, Func<Component, T> build) => Open(json, role, root =>
    {
        Expect(root.ValueKind == JsonValueKind.Array, $"The {role} must be a JSON list.");
        return root.EnumerateArray().Select(item => Read(item, itemRole, build)).ToArray();
    });

    public static T Read<T>(JsonElement json, string role, Func<Component, T> build)
    {
        var component = new Component(json, role);
        try
        {
            T built = build(component);
            string? unread = json.EnumerateObject().Select(option => option.Name).FirstOrDefault(name => !component._read.Contains(name));
            Expect(unread is null, $"The {component.Title} has the option {Names.Quote(unread)}, which is not supported.");
            return built;
        }
        catch (Exception error) when (error is InvalidOperationException or FormatException or IndexOutOfRangeException)
        {
            // These are JsonElement's words for a value of the wrong kind, and for a list that is too short.
            throw Errors.File($"The {role} is malformed: {error.Message}", error);
        }
    }

    /// <summary>Null if the option is absent or null.</summary>
    public JsonElement? Find(string name)
    {
        _read.Add(name);
        return _json.TryGetProperty(name, out JsonElement value) && value.ValueKind != JsonValueKind.Null ? value : null;
    }

    public JsonElement Get(string name) => Find(name) ?? throw Errors.File($"The {Title} lacks '{name}'.");

    public string? Text(string name) => Find(name)?.GetString();

    public string RequiredText(string name) => Get(name).GetString()!;

    public bool Flag(string name, bool absent = false) => Find(name)?.GetBoolean() ?? absent;

    public T? Part<T>(string name, string role, Func<Component, T> build)
        where T : class => Find(name) is { } part ? Read(part, role, build) : null;

    public T[] Parts<T>(string name, string role, Func<Component, T> build) =>
        [.. Get(name).EnumerateArray().Select(part => Read(part, role, build))];

    /// <summary>For options that have no effect on ids or on text.</summary>
    public void Skip(params ReadOnlySpan<string> names) => _read.UnionWith(names.ToArray());

    public void SkipTheRest() => _read.UnionWith(_json.EnumerateObject().Select(option => option.Name));

    /// <summary>Refuses the option's value, unless the condition holds.</summary>
    public void Supports(string name, bool condition) =>
        Expect(condition, $"The {Title} has {name} = {Names.Quote(Find(name)?.GetRawText().Trim('"'))}, which is not supported.");

    /// <summary>A copy that outlives the file's document, for a reader that makes its own checks.</summary>
    public JsonElement Whole()
    {
        SkipTheRest();
        return _json.Clone();
    }

    public InvalidDataException Unsupported() => Errors.File($"The {Title} is not supported{(Type is null ? " without a type" : "")}.");

    private static T Open<T>(string json, string role, Func<JsonElement, T> read)
    {
        try
        {
            using var document = JsonDocument.Parse(json);
            return read(document.RootElement);
        }
        catch (JsonException error)
        {
            throw Errors.File(
                $"The {role} is not valid JSON, at byte {error.BytePositionInLine + 1} of line {error.LineNumber + 1}.", error);
        }
    }
}
