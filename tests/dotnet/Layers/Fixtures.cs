using NDNet.Layers;

namespace NDNet.Tests.Layers;

/// <summary>The model files that every release must open. tests/python/support/format_fixtures.py adds to them.</summary>
internal static class Fixtures
{
    private static readonly string Folder = Path.Join(AppContext.BaseDirectory, "models");

    public static IEnumerable<string> Names =>
        Directory.GetFiles(Folder).Select(path => Path.GetFileNameWithoutExtension(path)).Order(StringComparer.Ordinal);

    public static IEnumerable<StoredModel> All => Names.Select(name => StoredModel.Of(Models.Load(Read(name)))!);

    public static IEnumerable<StoredNode> Nodes => All.SelectMany(model => model.Description.Entries)
        .SelectMany(entry => entry.Graph.Nodes.Concat(entry.TrainingGraph?.Nodes ?? []));

    public static byte[] Read(string name) => File.ReadAllBytes(Path.Join(Folder, name + ".ndnet"));
}
