using NDNet.Ops;

namespace NDNet;

/// <summary>The zeros around a volume: a number, a (depth, height, width) triple, <see cref="Same"/> or <see cref="Valid"/>.</summary>
public readonly record struct Padding3D
{
    private Padding3D(Triple cells, bool same)
    {
        Cells = cells;
        IsSame = same;
    }

    /// <inheritdoc cref="Padding.Valid"/>
    public static Padding3D Valid => default;

    /// <inheritdoc cref="Padding.Same"/>
    public static Padding3D Same => new(0, same: true);

    internal Triple Cells { get; }

    internal bool IsSame { get; }

    internal Padding InSlice => IsSame ? Padding.Same : (Cells.Height, Cells.Width);

    /// <summary>For images whose rows are a volume's slices.</summary>
    internal Padding InDepth => IsSame ? Padding.Same : (Cells.Depth, 0);

    /// <summary>This many cells on all six sides.</summary>
    public static implicit operator Padding3D(int cells) => new(cells, same: false);

    /// <summary>Cells at both ends of each axis.</summary>
    public static implicit operator Padding3D((int Depth, int Height, int Width) cells) => new(cells, same: false);

    /// <summary>"same" or "valid".</summary>
    public static implicit operator Padding3D(string name) => name switch
    {
        "same" => Same,
        "valid" => Valid,
        _ => throw Errors.Value($"padding must be a number, three numbers, 'same' or 'valid', got '{name}'."),
    };

    /// <summary>As <c>(0, 1, 1)</c> or <c>'same'</c>.</summary>
    public override string ToString() => IsSame ? "'same'" : Cells.ToString();

    /// <summary>The attributes that <see cref="Windows"/> reads.</summary>
    internal Attributes Slide(Triple stride, Triple dilation) => new(
        ("stride", stride.ToArray()), ("dilation", dilation.ToArray()),
        IsSame ? ("same", true) : ("padding", (int[])[.. Cells.ToArray(), .. Cells.ToArray()]));

    internal void CheckForPool(string pool, Triple window) => Require(
        Cells.Depth <= window.Depth / 2 && Cells.Height <= window.Height / 2 && Cells.Width <= window.Width / 2,
        $"{pool}: padding {this} must be at most half of the window {window}.");
}
