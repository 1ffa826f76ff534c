using NDNet.Autograd;
using NDNet.IO;
using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>The stages from a file to a model.</summary>
internal static class Importer
{
    /// <param name="stream">The rest of it is the model.</param>
    /// <param name="path">Where the model lies, if it is a file.</param>
    /// <param name="options">Inputs to fix, and where warnings go.</param>
    /// <param name="state">For a copy of a model that takes any rank: the parameters and buffers that it has by now.</param>
    /// <exception cref="InvalidDataException">The model is malformed, or uses what NDNet lacks.</exception>
    public static StoredModel Import(Stream stream, string? path, OnnxOptions options, IReadOnlyDictionary<string, NDarray>? state = null)
    {
        Rehearsal.Start();
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        Action<string> warn = options.OnWarning ?? Warnings.Warn;
        Stream seekable = stream.CanSeek ? stream : new SpoolStream(stream);
        long start = seekable.Position;
        OnnxModel model = FileFaults.Report(() => ModelReader.Read(seekable, path, OperatorTable.All.RequireSupport));
        if (options.Inputs is { Count: > 0 } inputs)
        {
            FixedInputs.Apply(model, inputs);
        }

        // They wait until the model is built, so that what the user's handler throws is not taken for a fault of the file.
        List<string> warnings = [];
        StoredModel built = FileFaults.Report(() => Array.Exists(model.Graph.Inputs, input => input.Axes is null)
            ? OpenRanks.Build(model, ImportRecipe.Of(seekable, start, model, options.Inputs?.Keys ?? []), state, warnings.Add)
            : Build(model, warnings.Add));
        warnings.ForEach(warn);
        return built;
    }

    private static StoredModel Build(OnnxModel model, Action<string> warn)
    {
        WeightRecovery.Run(model, warn);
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
