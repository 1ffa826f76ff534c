namespace NDNet.Onnx;

/// <summary>The settings of <see cref="OnnxFile.Load(string, OnnxOptions?)"/>.</summary>
public sealed record OnnxOptions
{
    /// <summary>
    /// Values for some of the model's inputs, by name. Each becomes a constant, which the model no longer takes, and a branch that it
    /// decides is taken once and for all.
    /// </summary>
    public IReadOnlyDictionary<string, NDarray>? Inputs { get; init; }

    /// <summary>
    /// Is told what the import could not recover, such as a weight that the exporter dropped. By default that goes to
    /// <see cref="Warnings.Issued"/>.
    /// </summary>
    public Action<string>? OnWarning { get; init; }
}
