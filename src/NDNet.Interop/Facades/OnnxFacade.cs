using NDNet.Autograd;
using NDNet.Layers;
using NDNet.Onnx;

namespace NDNet.Interop;

/// <summary>The ONNX importer. As with <see cref="TextFacade"/>, NDNet.Onnx is loaded when Python first calls one of these.</summary>
internal static class OnnxFacade
{
    public static Layer Load(string path, IReadOnlyDictionary<string, NDarray> inputs) => OnnxFile.Load(path, Options(inputs));

    /// <summary>Imports a model from the bytes that its file would have.</summary>
    public static unsafe Layer LoadBytes(NDarray bytes, IReadOnlyDictionary<string, NDarray> inputs)
    {
        Value contents = bytes.Value.Contiguous();
        long length = contents.Spec.Bytes;
        using Stream stream = length == 0 ? new MemoryStream() : new UnmanagedMemoryStream(contents.Address, length);
        Layer model = OnnxFile.Load(stream, Options(inputs));
        GC.KeepAlive(contents);
        return model;
    }

    /// <summary>The operators that a file may use.</summary>
    public static string[] Operators() =>
        [.. OperatorTable.All.Names.Where(name => !char.IsLower(name[0]) || name.Contains('.')), "Constant"];

    private static OnnxOptions Options(IReadOnlyDictionary<string, NDarray> inputs) =>
        new() { Inputs = inputs, OnWarning = message => Warnings.Warn($"onnx.load: {message}") };
}
