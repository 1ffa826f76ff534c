using System.Text.Json;
using System.Text.Json.Nodes;
using Google.Protobuf;

namespace NDNet.Onnx;

/// <summary>Reads a file as an <see cref="OnnxModel"/>: first its graphs, and its tensors only once those have passed a check.</summary>
internal static class ModelReader
{
    /// <summary>A note of the graph with this before a key of the metadata says that NDNet's exporter wrote its value as JSON.</summary>
    private const string JsonMark = "ndnet.json:";

    /// <summary>Before this version of the format, every initializer had to be listed as an input.</summary>
    private const int FirstVersionWithDefaults = 4;

    /// <param name="stream">One that can seek. The model runs from its position to its end.</param>
    /// <param name="path">Where the model lies, if it is a file.</param>
    /// <param name="check">Is shown the graph before any weight is read.</param>
    public static OnnxModel Read(Stream stream, string? path, Action<OnnxGraph> check)
    {
        Expect(stream.Length - stream.Position <= int.MaxValue, $"this is not an ONNX model, which is smaller than 2 GB.");
        try
        {
            using var wire = new WireReader(stream);
            return Read(new ModelProto(wire, stream.Length), new TensorReader(stream, path), check);
        }
        catch (InvalidProtocolBufferException error)
        {
            throw WireReader.Damaged(error);
        }
    }

    private static OnnxModel Read(ModelProto proto, TensorReader reader, Action<OnnxGraph> check)
    {
        var resolver = new GraphResolver(proto, reader);
        check(resolver.Graph);
        var model = new OnnxModel
        {
            Graph = resolver.Graph,
            Declared = resolver.Declared,
            Notes = proto.Graph!.Notes,
            Metadata = proto.Notes.Count == 0 ? "{}" : Metadata(proto.Notes, proto.Graph.Notes),
        };
        foreach (ValueInfoProto input in proto.Graph.Inputs)
        {
            if (!resolver.Initializers.ContainsKey(input.Name))
            {
                Expect(input.Type is not null, $"the input '{input.Name}' is not a tensor, and NDNet takes nothing else.");
                _ = input.Type.Value.Element() ?? throw input.Type.Value.Lacking($"the input '{input.Name}'");
            }
            else if (proto.IrVersion >= FirstVersionWithDefaults)
            {
                model.OptionalInputs.Add(input.As(input.Name));
            }
        }

        foreach (var (name, tensor) in resolver.Initializers)
        {
            if (resolver.Needed.Contains(name) || TensorReader.CanRead(tensor))
            {
                Add(model, name, reader.Read(tensor, name), tensor);
                _ = model.Initializers.Add(name);
            }
        }

        foreach (var (name, value) in resolver.Constants)
        {
            if (resolver.Needed.Contains(name))
            {
                Add(model, name, value is TensorProto tensor ? resolver.Shared(tensor, name) : Numbers(value), value as TensorProto);
            }
        }

        model.HasExternalData = reader.HasReadExternalData;
        return model;
    }

    private static void Add(OnnxModel model, string name, NDarray array, TensorProto? tensor)
    {
        model.Tensors[name] = array;
        if (tensor?.Type is ElementType.Int4 or ElementType.UInt4 or ElementType.Float16 or ElementType.BFloat16)
        {
            model.WidenedFrom[name] = tensor.Type;
        }
    }

    private static NDarray Numbers(object value) => value switch
    {
        long integer => ND.Array([integer]).Reshape([]),
        long[] integers => ND.Array(integers),
        double real => ND.Array([(float)real]).Reshape([]),
        _ => ND.Array(Array.ConvertAll((double[])value, real => (float)real)),
    };

    private static string Metadata(Dictionary<string, string> notes, Dictionary<string, string> marks)
    {
        JsonObject metadata = [];
        foreach (var (key, text) in notes)
        {
            metadata[key] = marks.ContainsKey(JsonMark + key) ? ParsedOrText(text) : text;
        }

        return metadata.ToJsonString();
    }

    /// <summary>Another tool may have edited a value that was JSON.</summary>
    private static JsonNode? ParsedOrText(string text)
    {
        try
        {
            // The object around it takes one of the 64 levels, and writing it out finds half of a surrogate pair.
            JsonNode? value = JsonNode.Parse(text, documentOptions: new() { AllowDuplicateProperties = false, MaxDepth = 63 });
            _ = value?.ToJsonString();
            return value;
        }
        catch (Exception error) when (error is JsonException or InvalidOperationException)
        {
            return text;
        }
    }
}
