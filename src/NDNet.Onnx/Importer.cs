using NDNet.Autograd;
using NDNet.IO;
using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>The stages from a file to a model.</summary>
internal static class Importer
{
    /// <exception cref="InvalidDataException">The model is malformed, or uses what NDNet lacks.</exception>
    public static Layer Import(Stream stream, string? path, OnnxOptions options)
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        Action<string> warn = options.OnWarning ?? Warnings.Warn;
        OnnxModel model = ModelReader.Read(stream.CanSeek ? stream : new SpoolStream(stream), path, OperatorTable.All.RequireSupport);
        if (options.Inputs is { Count: > 0 } inputs)
        {
            FixedInputs.Apply(model, inputs);
        }

        WeightRecovery.Run(model, warn);
        return ModelAssembly.Build(model, warn).Root;
    }
}
