using System.Text.Json.Nodes;

namespace NDNet.Layers;

/// <summary>
/// The settings of <see cref="ModelFile.Save(Layer, string, SaveOptions?)"/>. A loaded model keeps its own wherever one is
/// null.
/// </summary>
public sealed record SaveOptions
{
    /// <summary>An input for each argument of the model, which fixes the signature. Only a loaded model needs none.</summary>
    public IReadOnlyList<NDarray>? Example { get; init; }

    /// <summary>The axes of every input whose length may vary; by default the first. All others are checked on each call.</summary>
    public IReadOnlyList<int>? DynamicAxes { get; init; }

    /// <summary>
    /// In place of <see cref="DynamicAxes"/>: by input name, the names of its dynamic axes. Axes of one name have one length.
    /// </summary>
    public IReadOnlyDictionary<string, IReadOnlyDictionary<int, string>>? NamedAxes { get; init; }

    /// <summary>
    /// The least and greatest length of dynamic axes, by name: "batch", "axis1" and so on, or as in <see cref="NamedAxes"/>. The model
    /// is traced only within them, and the file refuses other lengths. Without one, an axis gets the range in which the model works.
    /// </summary>
    public IReadOnlyDictionary<string, AxisRange>? AxisRanges { get; init; }

    /// <summary>Names for the inputs; by default "x", then "x1" and so on.</summary>
    public IReadOnlyList<string>? InputNames { get; init; }

    /// <summary>Further entry points to store, each with its example.</summary>
    public IReadOnlyDictionary<string, IReadOnlyList<NDarray>>? Methods { get; init; }

    /// <summary>Anything that should travel with the model, such as the names of its classes.</summary>
    public JsonObject? Metadata { get; init; }

    /// <summary>
    /// Whether to store the example, or its first 16 rows, with the model's output for it, for <see cref="ModelFile.Verify(string)"/>.
    /// That is real data, which anyone with the file can read. A model that fails on fewer rows stores them all.
    /// </summary>
    public bool StoreSample { get; init; } = true;

    /// <summary>Tensors that no graph reads, under names that start with <see cref="ModelWriter.TextPrefix"/>.</summary>
    internal IReadOnlyDictionary<string, NDarray>? Attachments { get; init; }
}
