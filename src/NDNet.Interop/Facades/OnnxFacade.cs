using NDNet.Autograd;
using NDNet.Layers;
using NDNet.Onnx;

namespace NDNet.Interop;

/// <summary>The ONNX importer. As with <see cref="TextFacade"/>, NDNet.Onnx is loaded when Python first calls one of these.</summary>
internal static class OnnxFacade
{
    public static Layer Load(string path, IReadOnlyDictionary<string, NDarray> inputs) => OnnxFile.Load(path, Options(inputs));

    /// <summary>Imports a model from the bytes that its file would have.</summary>
    public static Layer LoadBytes(NDarray bytes, IReadOnlyDictionary<string, NDarray> inputs) => Import(bytes, Options(inputs), null).Root;

    /// <summary>The arguments of <see cref="Model"/>, for a copy of a model that takes any rank.</summary>
    public static (NDarray, IReadOnlyDictionary<string, NDarray>, IReadOnlyDictionary<string, NDarray>) ModelParts(StoredModel model)
    {
        ImportRecipe recipe = OpenRanks.RecipeOf(model) ?? throw Errors.Type(
            $"A model that takes any rank and has external data cannot be copied or pickled. Save it with an example, and load that.");
        return (recipe.Contents, model.Tensors.Where(tensor => tensor.Value is StateArray).ToDictionary(), recipe.Inputs);
    }

    /// <summary>The first import has given the warnings.</summary>
    public static StoredModel Model(
        NDarray bytes, IReadOnlyDictionary<string, NDarray> state, IReadOnlyDictionary<string, NDarray> inputs) =>
        Import(bytes, new() { Inputs = inputs, OnWarning = _ => { } }, state);

    /// <summary>The operators that a file may use.</summary>
    public static string[] Operators() =>
        [.. OperatorTable.All.Names.Where(name => !char.IsLower(name[0]) || name.Contains('.')), "Constant"];

    private static unsafe StoredModel Import(NDarray bytes, OnnxOptions options, IReadOnlyDictionary<string, NDarray>? state)
    {
        Value contents = bytes.Value.Contiguous();
        long length = contents.Spec.Bytes;
        using Stream stream = length == 0 ? new MemoryStream() : new UnmanagedMemoryStream(contents.Address, length);
        StoredModel model = Importer.Import(stream, null, options, state);
        GC.KeepAlive(contents);
        return model;
    }

    private static OnnxOptions Options(IReadOnlyDictionary<string, NDarray> inputs) =>
        new() { Inputs = inputs, OnWarning = message => Warnings.Warn($"onnx.load: {message}") };
}
