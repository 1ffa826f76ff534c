namespace NDNet.Layers;

/// <summary>Batches that the user's code makes, anew for each pass.</summary>
/// <param name="Batches">Each is one step.</param>
/// <param name="Count">How many there are, if that is known.</param>
internal sealed record BatchStream(IEnumerable<Dataset> Batches, int? Count) : IData
{
    public static BatchStream Of(IEnumerable<Examples> batches)
    {
        ArgumentNullException.ThrowIfNull(batches);
        return new(
            batches.Select(batch => batch?.Data ?? throw Errors.Value($"A batch is null.")),
            batches.TryGetNonEnumeratedCount(out int count) ? count : null);
    }
}
