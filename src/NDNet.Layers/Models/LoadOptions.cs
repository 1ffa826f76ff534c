namespace NDNet.Layers;

/// <summary>The settings of <see cref="ModelFile.Load(string, LoadOptions)"/>.</summary>
public sealed record LoadOptions
{
    /// <summary>
    /// Whether the weights stay in the file's pages, which processes share, until they are written to. Training never changes the file.
    /// While the model lives, the file may be replaced or deleted, but not changed in place: truncating it ends the process.
    /// </summary>
    public bool MemoryMap { get; init; }
}
