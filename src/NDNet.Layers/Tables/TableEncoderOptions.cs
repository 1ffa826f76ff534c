namespace NDNet.Layers;

/// <summary>The settings of a <see cref="TableEncoder"/>.</summary>
public sealed record TableEncoderOptions
{
    /// <summary>Columns that are categories although they hold numbers, such as a store's id.</summary>
    public IReadOnlyList<string> Categories { get; init; } = [];

    /// <summary>The features for each column of categories. By default 2√categories rounded up, from 1 to 32.</summary>
    public int? EmbeddingDim { get; init; }

    /// <summary>A category that fewer rows have counts as unseen.</summary>
    public int MinFrequency { get; init; } = 1;

    /// <summary>The most categories that a column keeps, up to a million. The rarest count as unseen.</summary>
    public int MaxCategories { get; init; } = 10_000;
}
