using NDNet.Autograd;
using NDNet.IO;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>What imports a model again. One that takes any rank has no graph of its own to copy or pickle.</summary>
internal sealed class ImportRecipe(NDarray contents, IReadOnlyDictionary<string, NDarray> inputs)
{
    /// <summary>The file's bytes.</summary>
    public NDarray Contents => contents;

    /// <summary>The inputs that were fixed.</summary>
    public IReadOnlyDictionary<string, NDarray> Inputs => inputs;

    /// <param name="stream">The file.</param>
    /// <param name="start">Where in it the model starts.</param>
    /// <param name="model">What has been read from it, before any rewriting.</param>
    /// <param name="fixedInputs">The names of the inputs that were fixed.</param>
    /// <returns>Null if the file is not all of the model.</returns>
    public static ImportRecipe? Of(Stream stream, long start, OnnxModel model, IEnumerable<string> fixedInputs)
    {
        if (model.HasExternalData)
        {
            return null;
        }

        stream.Position = start;
        Value bytes = new Source(stream).ReadArray(new(DType.UInt8), [(int)(stream.Length - start)], Region.AllocateUnpooled);
        return new(NDarray.Of(bytes), fixedInputs.ToDictionary(name => name, name => model.Tensors[name]));
    }
}
