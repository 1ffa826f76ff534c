namespace NDNet.Layers;

/// <summary>
/// The lengths of an axis that are worth trying: those in its range that lie a multiple of the stride from one that works. A model
/// that cuts the axis into patches of 16 has a stride of 16.
/// </summary>
internal sealed record AxisLattice(string Name, int Origin, int Stride, AxisRange Range)
{
    /// <summary>No length past this is traced unless the user states it, since code may do work in proportion to a length.</summary>
    public const int Horizon = 1 << 24;

    /// <summary>Long, yet short enough for several axes to have it at once.</summary>
    public const int Moderate = 1 << 14;

    public int First => Origin - (Origin - Math.Max(Range.Least ?? 1, 1)) / Stride * Stride;

    public int Last => Origin + ((Range.Greatest ?? Math.Max(Horizon, Origin)) - Origin) / Stride * Stride;

    public bool Contains(int length) => (length - Origin) % Stride == 0;

    /// <summary>The next point at or below a length; or the first.</summary>
    public int Snap(long length) => (int)(First + (Math.Clamp(length, First, Last) - First) / Stride * Stride);

    /// <summary>A point up to a length, as likely to have few digits as many.</summary>
    public int Draw(Random random, int greatest) =>
        Snap((long)(First * Math.Pow((greatest + 1.0) / First, random.NextDouble())));

    /// <summary>Two neighbouring points between two given ones: a test holds at the first of either pair, and not at the second.</summary>
    public (int Inside, int Outside) Bisect(int inside, int outside, Func<int, bool> holds)
    {
        while (Math.Abs((long)inside - outside) > Stride)
        {
            long low = Math.Min(inside, outside), high = Math.Max(inside, outside);
            long middle = high > 4 * low ? (long)Math.Sqrt(low * high) : (low + high) / 2;
            int length = (int)(low + Math.Max((middle - low) / Stride, 1) * Stride);
            if (holds(length))
            {
                inside = length;
            }
            else
            {
                outside = length;
            }
        }

        return (inside, outside);
    }
}
