using System.Text.RegularExpressions;

namespace NDNet.Onnx;

/// <summary>The parameters and buffers that an exporter lists in a graph's notes, as PyTorch's newer one and NDNet's do.</summary>
internal sealed partial class StateListing
{
    private const string Signature = "pkg.torch.export.ExportedProgram.graph_signature", Mark = "ndnet.state:";

    private readonly Dictionary<string, OnnxState> _byArgument = [];
    private readonly HashSet<string> _constants = [];

    public StateListing(Dictionary<string, string> notes)
    {
        if (notes.TryGetValue(Signature, out string? signature))
        {
            IsSignature = true;
            foreach (Match line in SignatureLine.Matches(signature))
            {
                Add(line.Groups["argument"].Value, line.Groups["kind"].Value, line.Groups["path"].Value);
            }
        }

        foreach (var (key, kind) in notes)
        {
            if (key.StartsWith(Mark, StringComparison.Ordinal))
            {
                ByPath[key[Mark.Length..]] = new(key[Mark.Length..], kind == "parameter");
            }
        }
    }

    /// <summary>Whether the list is PyTorch's, which has all the module's state, even what the file lacks.</summary>
    public bool IsSignature { get; }

    /// <summary>In the module's order.</summary>
    public OrderedDictionary<string, OnnxState> ByPath { get; } = [];

    [GeneratedRegex(@"^(?<argument>\w+): (?<kind>PARAMETER|BUFFER|CONSTANT_TENSOR) target='(?<path>.*)'", RegexOptions.Multiline)]
    private static partial Regex SignatureLine { get; }

    public OnnxState? Find(string path) => ByPath.GetValueOrDefault(path);

    /// <summary>The state that PyTorch's calls know by a name, such as p_fc_weight.</summary>
    public OnnxState? Argument(string name) => _byArgument.GetValueOrDefault(name);

    /// <summary>Whether the module had a tensor of this name, as state or as a plain attribute.</summary>
    public bool Knows(string name) => ByPath.ContainsKey(name) || _constants.Contains(name);

    private void Add(string argument, string kind, string path)
    {
        if (kind == "CONSTANT_TENSOR")
        {
            _ = _constants.Add(path);
            return;
        }

        ByPath[path] = new(path, kind == "PARAMETER");
        _byArgument[argument] = ByPath[path];
    }
}
