using NDNet.IO;
using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>Opens ONNX models, with no native library.</summary>
public static class OnnxFile
{
    /// <summary>
    /// Imports a model, in evaluation mode. It is like one from <see cref="ModelFile.Load(string)"/>: it takes the graph's inputs in
    /// order or by name, it trains, and <see cref="ModelFile.Save(Layer, string, SaveOptions?)"/> stores it without an example.
    /// </summary>
    /// <param name="path">The file. Its external data must lie in the same folder.</param>
    /// <param name="options">Inputs to fix, and where warnings go.</param>
    /// <exception cref="InvalidDataException">The model is malformed, or uses operators that NDNet lacks. All are listed.</exception>
    /// <exception cref="ArgumentException">The options fix an input that the model lacks, or to a value that does not suit it.</exception>
    public static Layer Load(string path, OnnxOptions? options = null) =>
        Source.Open(path, stream => Importer.Import(stream, path, options ?? new()).Root);

    /// <summary>As <see cref="Load(string, OnnxOptions?)"/>, for a model without external data.</summary>
    /// <param name="stream">The rest of it is the model. It is left open. One that cannot seek is first copied into memory.</param>
    /// <param name="options">Inputs to fix, and where warnings go.</param>
    /// <inheritdoc cref="Load(string, OnnxOptions?)" path="/exception"/>
    public static Layer Load(Stream stream, OnnxOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(stream);
        Require(stream.CanRead, $"The stream is closed, or not open for reading.");
        return Importer.Import(stream, null, options ?? new()).Root;
    }
}
