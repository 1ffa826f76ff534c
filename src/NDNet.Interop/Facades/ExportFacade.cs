using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>What writing a model in another format needs.</summary>
internal static class ExportFacade
{
    /// <summary>
    /// What a model file would hold: its description, the user's metadata and the tensors. Then the signature of each value of
    /// one entry point's graph, and as JSON what it must check of its inputs' lengths; both null if there is no such entry point.
    /// </summary>
    public static object Pack(Layer model, (NDarray[] Arrays, string[]? Names)[] examples, SaveOptions options, string method)
    {
        var (description, tensors, metadata) = ModelWriter.Build(
            model, [.. examples.Select(example => new Arguments(example.Arrays, example.Names))], options);
        StoredEntry? entry = Array.Find(description.Entries, stored => stored.Name == method);
        NDarray[]? example = entry is { Witnesses: [] } ? ExampleFor(StoredModel.Of(model)!, method, examples) : null;
        return (
            DescriptionWriter.Write(description), metadata, tensors.ToDictionary(),
            entry is null ? null : ValueSignatures.Of(entry, tensors, example).Select(x => x is null ? null : ModelFacade.Describe(x)),
            entry is null ? null : Formula.ListOf(ValueSignatures.Unenforced(entry, tensors).Requirements).ToString());
    }

    /// <summary>An older file at the path stays whole until the new one is complete.</summary>
    public static void Write(string path, NDarray bytes) =>
        AtomicFile.Write(path, stream => RawBytes.ForEach(bytes.Value, stream.Write));

    private static NDarray[]? ExampleFor(StoredModel model, string method, (NDarray[] Arrays, string[]? Names)[] examples) =>
        method == Arguments.Forward && examples is [var (arrays, names)]
            ? new Arguments(arrays, names).InOrder(model.Root.InputNames(method), model.Root.Kind)
            : model.Entry(method) is { Tolerances: not null } entry ? model.Sample(entry, inputs: true) : null;
}
