using NDNet.Autograd;
using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>The stages from a file that has been read to a model.</summary>
internal static class Importer
{
    /// <exception cref="InvalidDataException">The model is malformed, or uses what NDNet lacks.</exception>
    public static Layer Import(OnnxModel model, Action<string> warn)
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        OperatorTable.All.RequireSupport(model.Graph);
        return ModelAssembly.Build(model, warn).Root;
    }
}
