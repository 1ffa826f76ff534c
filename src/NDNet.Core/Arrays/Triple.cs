namespace NDNet;

/// <summary>A size along the three axes of a volume. One number, as <c>3</c>, stands for all three.</summary>
/// <param name="Depth">From slice to slice, or frame to frame.</param>
/// <param name="Height">Down a slice.</param>
/// <param name="Width">Across a slice.</param>
public readonly record struct Triple(int Depth, int Height, int Width)
{
    /// <summary>The same size along all three axes.</summary>
    public static implicit operator Triple(int all) => new(all, all, all);

    /// <summary>Depth by height by width.</summary>
    public static implicit operator Triple((int Depth, int Height, int Width) sizes) => new(sizes.Depth, sizes.Height, sizes.Width);

    /// <summary>As <c>(1, 3, 5)</c>.</summary>
    public override string ToString() => FormattableString.Invariant($"({Depth}, {Height}, {Width})");

    internal Pair InSlice => new(Height, Width);

    internal int[] ToArray() => [Depth, Height, Width];
}
