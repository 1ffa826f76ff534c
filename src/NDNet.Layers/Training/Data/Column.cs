using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>One input or target of a data set.</summary>
/// <param name="Spec">That of all the rows.</param>
/// <param name="Read">Gives a range of the rows, or if there are indices the rows that they name.</param>
internal sealed record Column(Spec Spec, Func<Range, NDarray?, NDarray> Read)
{
    private const long ChunkBytes = 1 << 20;

    /// <summary>The most rows that <see cref="Chunks"/> may ask for at once.</summary>
    public int MostRows { get; init; } = int.MaxValue;

    public static Column Of(NDarray given)
    {
        NDarray array = NDarray.Of(Promotion.Given(given).Value.Bare());
        return new(array.Value.Spec, (rows, indices) => indices is null ? array.At(rows) : Gather(array, indices));
    }

    /// <summary>All the rows, about a megabyte at a time. Each chunk is good until the next.</summary>
    public IEnumerable<(int Start, NDarray Rows)> Chunks()
    {
        long rows = Spec.Shape[0], step = Math.Clamp(ChunkBytes / Math.Max(1, Spec.Shape[1..].Size * Spec.DType.Size()), 1, MostRows);
        for (long start = 0; start < rows; start += step)
        {
            NDarray chunk = Read((int)start..(int)Math.Min(rows, start + step), null);
            yield return ((int)start, chunk);
            chunk.Value.Region.ReleaseIfTransient();
        }
    }

    private static NDarray Gather(NDarray array, NDarray indices)
    {
        NDarray rows = array.Take(indices, 0);
        rows.Value.Region.IsTransient = true;
        return rows;
    }
}
