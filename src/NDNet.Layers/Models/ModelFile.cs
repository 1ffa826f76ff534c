namespace NDNet.Layers;

/// <summary>
/// Saves and loads models. The file is a safetensors file that also holds the model's graph and no code, so loading needs
/// none of the classes that the model was written with.
/// </summary>
public static class ModelFile
{
    /// <summary>Loads a model, in evaluation mode, with the names and paths that it was saved with. It can go on training.</summary>
    /// <exception cref="InvalidDataException">The file is damaged, is not a model, or needs a newer release.</exception>
    public static Layer Load(string path) => Open(Safetensors.ReadWhole(path)).Root;

    /// <inheritdoc cref="Load(string)"/>
    public static Layer Load(Stream stream) => Open(Safetensors.ReadWhole(stream)).Root;

    /// <summary>As <see cref="Load(string)"/>, with a choice of where the weights lie.</summary>
    /// <inheritdoc cref="Load(string)" path="/exception"/>
    public static Layer Load(string path, LoadOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        return options.MemoryMap ? Open(Safetensors.Map(path)).Root : Load(path);
    }

    /// <summary>Replays the stored sample on this machine, and returns the largest difference from the stored output.</summary>
    /// <exception cref="InvalidDataException">The difference is past the file's tolerance, or there is no sample.</exception>
    public static double Verify(string path) => Samples.Check(Open(Safetensors.ReadWhole(path)), required: true);

    /// <inheritdoc cref="Verify(string)"/>
    public static double Verify(Stream stream) => Samples.Check(Open(Safetensors.ReadWhole(stream)), required: true);

    /// <summary>As <see cref="Verify(string)"/>, on a device.</summary>
    /// <inheritdoc cref="Verify(string)" path="/exception"/>
    public static double Verify(string path, Device device)
    {
        ArgumentNullException.ThrowIfNull(device);
        return Samples.Check(Open(Safetensors.ReadWhole(path)), required: true, device);
    }

    /// <inheritdoc cref="Verify(string, Device)"/>
    public static double Verify(Stream stream, Device device)
    {
        ArgumentNullException.ThrowIfNull(device);
        return Samples.Check(Open(Safetensors.ReadWhole(stream)), required: true, device);
    }

    /// <summary>Saves a model. An older file at the path stays whole until the new one is complete.</summary>
    /// <param name="model">Any model that can be traced.</param>
    /// <param name="path">Where to write it.</param>
    /// <param name="options">The example and the metadata. A loaded model keeps its own, and needs none.</param>
    /// <exception cref="ArgumentException">The model does something that a graph cannot express.</exception>
    public static void Save(Layer model, string path, SaveOptions? options = null) =>
        Save(model, path, Examples(options ??= new()), options);

    /// <summary>Saves a model that has one input, whose first axis may have any length.</summary>
    public static void Save(Layer model, string path, NDarray example) => Save(model, path, new SaveOptions { Example = [example] });

    /// <summary>As <see cref="Save(Layer, string, SaveOptions?)"/>, to a stream.</summary>
    public static void Save(Layer model, Stream stream, SaveOptions? options = null)
    {
        var (tensors, fields) = ModelWriter.Pack(model, Examples(options ??= new()), options);
        Safetensors.Write(stream, tensors, fields);
    }

    internal static void Save(Layer model, string path, IReadOnlyList<Arguments> examples, SaveOptions options)
    {
        var (tensors, fields) = ModelWriter.Pack(model, examples, options);
        Safetensors.Write(path, tensors, fields);
    }

    private static Arguments[] Examples(SaveOptions options) =>
    [
        .. options.Example is { } example ? [Arguments.Of(example)] : (Arguments[])[],
        .. options.Methods?.Select(method => Arguments.Of(method.Value) with { Method = method.Key }) ?? [],
    ];

    private static StoredModel Open(SafetensorsFile file)
    {
        string description = Container.Field(Container.Model.Check(file), ModelWriter.DescriptionKey);
        IReadOnlyDictionary<string, NDarray> tensors = NarrowTensors.Join(file.Tensors, file.Metadata);
        return new(DescriptionReader.Read(description, tensors), tensors, Container.Field(file, ModelWriter.MetadataKey));
    }
}
