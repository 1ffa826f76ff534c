using System.Collections.ObjectModel;
using System.Text.Json;

namespace NDNet.IO;

/// <summary>The JSON file that says in which safetensors file each tensor of a large model lies, as <c>*.index.json</c> does.</summary>
/// <param name="Shards">For each tensor, its file's path from the index's folder.</param>
/// <param name="Metadata">The index's own metadata. A value that is not a string is given as JSON.</param>
internal sealed record ShardIndex(OrderedDictionary<string, string> Shards, IReadOnlyDictionary<string, string> Metadata)
{
    private const int MaxLength = 100_000_000;

    private static readonly JsonDocumentOptions HandEdited =
        new() { AllowTrailingCommas = true, CommentHandling = JsonCommentHandling.Skip };

    public static ShardIndex Read(Stream stream)
    {
        Expect(stream.CanSeek && stream.Length <= MaxLength, $"A shard index must be a regular file of at most {MaxLength} bytes.");
        using var text = new StreamReader(stream, leaveOpen: true);
        try
        {
            using var json = JsonDocument.Parse(text.ReadToEnd(), HandEdited);
            JsonElement map = Member(json.RootElement, "weight_map")
                ?? throw Errors.File($"This JSON file is not a shard index: it has no object named 'weight_map'.");
            var metadata = Entries(Member(json.RootElement, "metadata"), entry => entry.Value.ToString());
            return new(Entries(map, ShardOf), new ReadOnlyDictionary<string, string>(metadata));
        }
        catch (JsonException error)
        {
            throw Errors.File(
                $"The shard index is not valid JSON, at byte {error.BytePositionInLine + 1} of line {error.LineNumber + 1}.", error);
        }
        catch (InvalidOperationException error)
        {
            throw Errors.File($"The shard index has a string with a lone surrogate.", error);
        }
    }

    /// <summary>Reads each tensor from the shard that is listed for it.</summary>
    /// <param name="path">The index as the user named it. If that is a link, the shards are beside the link.</param>
    /// <param name="open">Makes a shard's source, from its path and its stream.</param>
    public SafetensorsFile ReadShards(string path, Func<string, Stream, Source> open)
    {
        var omissions = new Omissions();
        var found = new Dictionary<string, NDarray>();
        foreach (var names in Shards.GroupBy(entry => entry.Value, entry => entry.Key))
        {
            string shard = Path.Join(Path.GetDirectoryName(path), names.Key);
            HashSet<string> listed = [.. names];
            foreach (var (name, tensor) in Source.Open(shard, stream => ReadShard(open(shard, stream), listed, omissions)).Tensors)
            {
                found[name] = tensor;
            }
        }

        omissions.Report(found.Count);
        var tensors = new OrderedDictionary<string, NDarray>(
            Shards.Keys.Where(found.ContainsKey).Select(name => KeyValuePair.Create(name, found[name])));
        return new(new ReadOnlyDictionary<string, NDarray>(tensors), Metadata);
    }

    private static JsonElement? Member(JsonElement root, string name)
    {
        JsonProperty[] members = root.ValueKind == JsonValueKind.Object ? [.. root.EnumerateObject().Where(at => at.NameEquals(name))] : [];
        Expect(members.Length <= 1, $"The shard index has the key '{name}' twice.");
        return members is [{ Value.ValueKind: JsonValueKind.Object } member] ? member.Value : null;
    }

    private static OrderedDictionary<string, string> Entries(JsonElement? map, Func<JsonProperty, string> read)
    {
        var entries = new OrderedDictionary<string, string>();
        foreach (JsonProperty entry in map?.EnumerateObject() ?? Enumerable.Empty<JsonProperty>())
        {
            Expect(entries.TryAdd(entry.Name, read(entry)), $"The shard index has the key {Names.Quote(entry.Name)} twice.");
        }

        return entries;
    }

    /// <summary>A name cannot lead out of the index's folder. A link can, but the index did not make that.</summary>
    private static string ShardOf(JsonProperty entry)
    {
        string tensor = Names.Quote(entry.Name);
        Expect(entry.Value.ValueKind == JsonValueKind.String, $"The shard of {tensor} is not a file's name.");
        string name = entry.Value.GetString()!;
        string[] steps = [.. name.Split('/', '\\').Where(step => step is not ("" or "."))];
        Expect(
            steps.Length > 0 && name is not ['/' or '\\', ..] && !name.AsSpan().ContainsAny(':', '\0')
                && Array.TrueForAll(steps, step => step.AsSpan().ContainsAnyExcept('.', ' ')),
            $"The shard of {tensor} is {Names.Quote(name)}, which does not name a file within the index's folder.");
        return Path.Join(steps);
    }

    private SafetensorsFile ReadShard(Source source, HashSet<string> listed, Omissions omissions)
    {
        var header = SafetensorsHeader.Read(source);
        string? absent = listed.Except(header.Entries.Select(entry => entry.Name)).FirstOrDefault();
        Expect(absent is null, $"The index lists the tensor {Names.Quote(absent)} in this shard, which does not hold it.");
        foreach (SafetensorsHeader.Entry entry in header.Entries.Where(entry => !Shards.ContainsKey(entry.Name)))
        {
            omissions.Add(entry.Place, "A shard holds it, but the index does not list it.");
        }

        return Safetensors.ReadTensors(source, header, omissions, listed.Contains);
    }
}
