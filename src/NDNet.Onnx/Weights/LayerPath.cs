using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>Paths in a tree of layers, such as layer1.0.conv1.</summary>
internal static class LayerPath
{
    /// <summary>A deeper path is not taken for a tree of layers.</summary>
    public const int MaxDepth = 32;

    /// <summary>A name as a path that layers accept, which is the name itself wherever possible.</summary>
    public static string From(string name)
    {
        string[] atoms = Array.ConvertAll(
            name.Split('.'), atom => atom is "" or Members.ReservedName or "__metadata__" ? atom + "_" : atom);
        return string.Join(atoms.Length <= MaxDepth ? '.' : '_', atoms);
    }

    public static string Parent(string path) => path[..Math.Max(path.LastIndexOf('.'), 0)];

    public static string Last(string path) => path[(path.LastIndexOf('.') + 1)..];

    /// <summary>Whether a path is a layer's own, or lies inside that layer.</summary>
    public static bool IsWithin(string path, string layer) => Common(path, layer) == layer;

    /// <summary>Adds a layer and those around it, but for the root, to a set that is only ever filled so.</summary>
    public static void AddLineage(HashSet<string> layers, string path)
    {
        while (path.Length > 0 && layers.Add(path))
        {
            path = Parent(path);
        }
    }

    /// <summary>The innermost layer that holds or is both.</summary>
    public static string Common(string a, string b)
    {
        if (a == b)
        {
            return a;
        }

        int shared = (a + ".").AsSpan().CommonPrefixLength(b + ".");
        return Parent((a + ".")[..shared]);
    }
}
