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
        Rehearsal.Start();
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        Action<string> warn = options.OnWarning ?? Warnings.Warn;
        Stream seekable = stream.CanSeek ? stream : new SpoolStream(stream);
        OnnxModel model = FileFaults.Report(() => ModelReader.Read(seekable, path, OperatorTable.All.RequireSupport));
        if (options.Inputs is { Count: > 0 } inputs)
        {
            FixedInputs.Apply(model, inputs);
        }

        // They wait until the model is built, so that what the user's handler throws is not taken for a fault of the file.
        List<string> warnings = [];
        StoredModel built = FileFaults.Report(() => Build(model, warnings.Add));
        warnings.ForEach(warn);
        return built.Root;
    }

    private static StoredModel Build(OnnxModel model, Action<string> warn)
    {
        WeightRecovery.Run(model, warn);
        if (Array.Exists(model.Graph.Inputs, input => input.Axes is null))
        {
            return OpenRanks.Build(model);
        }

        StoredModel built = Assemble(model, warn);
        built.MakeUpSample = MadeUpSample.For;
        return built;
    }

    private static StoredModel Assemble(OnnxModel model, Action<string> warn)
    {
        try
        {
            return ModelAssembly.Build(model, warn);
        }
        catch (InvalidDataException) when (InputDefaults.HoldsSettings(model))
        {
            InputDefaults.FixSettings(model);
            return ModelAssembly.Build(model, warn);
        }
    }
}
