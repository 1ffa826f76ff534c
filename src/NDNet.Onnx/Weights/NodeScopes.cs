using System.Text.RegularExpressions;
using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>Finds which layer each node belongs to, from what the exporter left of the module tree.</summary>
internal sealed partial class NodeScopes
{
    private readonly OnnxModel _model;

    /// <summary>The layers that the initializers' names speak of.</summary>
    private readonly HashSet<string> _owners = [];

    /// <summary>The layers that the nodes' names have spoken of so far.</summary>
    private readonly HashSet<string> _seen = [];

    private NodeScopes(OnnxModel model)
    {
        _model = model;
        foreach (string name in model.Initializers)
        {
            LayerPath.AddLineage(_owners, LayerPath.Parent(LayerPath.From(name)));
        }
    }

    [GeneratedRegex(@"_\d+$")]
    private static partial Regex CallNumber { get; }

    /// <summary>Sets each node's scope.</summary>
    public static void Assign(OnnxModel model)
    {
        List<OnnxNode> nodes = new Dataflow(model.Graph).Nodes;
        string[] scopes = Interpolate(nodes.ConvertAll(new NodeScopes(model).Find));
        for (int place = 0; place < nodes.Count; place++)
        {
            nodes[place].Scope = scopes[place];
        }
    }

    /// <summary>Fills the gaps among the scopes of a run of nodes: a node that has none goes with the nodes on both sides of it.</summary>
    public static string[] Interpolate(List<string?> known)
    {
        string[] scopes = new string[known.Count];
        string after = "", before = "";
        for (int place = scopes.Length - 1; place >= 0; place--)
        {
            after = known[place] ?? after;
            scopes[place] = after;
        }

        for (int place = 0; place < scopes.Length; place++)
        {
            before = known[place] ?? before;
            scopes[place] = LayerPath.Common(before, scopes[place]);
        }

        return scopes;
    }

    /// <summary>PyTorch's newer exporter lists the modules around a node, and then the node itself: ['', 'fc', 'linear'].</summary>
    public static string? Noted(OnnxNode node) =>
        node.Notes.GetValueOrDefault("pkg.torch.onnx.name_scopes")?.Split('\'') is [_, "", _, _, _, ..] parts ? parts[^4] : null;

    /// <summary>Appends a module's name to a path, less the start of it that repeats the path's end.</summary>
    private static string Descend(string path, string module)
    {
        for (int dot = module.LastIndexOf('.'); dot > 0; dot = module.LastIndexOf('.', dot - 1))
        {
            if (("." + path).EndsWith("." + module[..dot], StringComparison.Ordinal))
            {
                return path + module[dot..];
            }
        }

        return Members.Join(path, module);
    }

    private string? Find(OnnxNode node) => (Noted(node) ?? Named(node.Name) ?? OfWeights(node)) switch
    {
        { Length: > 0 } scope => LayerPath.From(scope),
        var rootOrNone => rootOrNone,
    };

    /// <summary>The older exporter writes a node of layer1.0.fc as /layer1/layer1.0/fc/Gemm, and NDNet as layer1.0.fc/Gemm.</summary>
    private string? Named(string name)
    {
        string[] parts = name.Split('/');
        if (parts.Length == 2)
        {
            return parts[0];
        }

        if (parts is not ["", _, ..] || parts.Length > LayerPath.MaxDepth + 1 || Array.Exists(parts, IsTooDeep))
        {
            return null;
        }

        string path = "";
        foreach (string module in parts[1..^1])
        {
            path = Descend(path, module);

            // A module's later calls are numbered, as in relu_1.
            string first = CallNumber.Replace(path, "");
            if (_seen.Contains(first) && !_owners.Contains(path))
            {
                path = first;
            }

            _ = _seen.Add(path);
        }

        return path;

        static bool IsTooDeep(string module) => module.AsSpan().Count('.') >= LayerPath.MaxDepth;
    }

    private string? OfWeights(OnnxNode node) =>
        node.Inputs.Where(_model.IsFloatInitializer).Select(LayerPath.Parent).FirstOrDefault(owner => owner.Length > 0);
}
