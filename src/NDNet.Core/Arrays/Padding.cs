using NDNet.Ops;

namespace NDNet;

/// <summary>
/// The zeros around an image or a signal: a number, a (height, width) pair, <see cref="Same"/>, <see cref="Valid"/> or
/// <see cref="Causal"/>.
/// </summary>
public readonly record struct Padding
{
    private Padding(Pair cells, bool same)
    {
        Cells = cells;
        IsSame = same;
    }

    /// <summary>None.</summary>
    public static Padding Valid => default;

    /// <summary>Enough for ⌈size/stride⌉ outputs at any stride; an odd cell goes after.</summary>
    public static Padding Same => new(0, same: true);

    /// <summary>For a 1-D convolution: dilation·(k − 1) cells before the signal and none after, so no output sees a later step.</summary>
    public static Padding Causal => new() { IsCausal = true };

    /// <summary>All that slides a window reads this, and so refuses causal padding unless it has asked for that first.</summary>
    internal Pair Cells
    {
        get => IsCausal ? throw Errors.Value($"padding 'causal' is only for Conv1D.") : field;
    }

    internal bool IsCausal { get; private init; }

    internal bool IsSame { get; }

    /// <summary>This many cells on all four sides.</summary>
    public static implicit operator Padding(int cells) => new(cells, same: false);

    /// <summary>Cells above and below, and cells left and right.</summary>
    public static implicit operator Padding((int Height, int Width) cells) => new(cells, same: false);

    /// <summary>"same", "valid" or "causal".</summary>
    public static implicit operator Padding(string name) => name switch
    {
        "same" => Same,
        "valid" => Valid,
        "causal" => Causal,
        _ => throw Errors.Value($"padding must be a number, a pair, 'same', 'valid' or, for Conv1D, 'causal', got '{name}'."),
    };

    /// <summary>As <c>(1, 1)</c> or <c>'same'</c>.</summary>
    public override string ToString() => IsSame ? "'same'" : IsCausal ? "'causal'" : Cells.ToString();

    /// <summary>The attributes that <see cref="Windows"/> reads.</summary>
    internal Attributes Slide(Pair? kernel, Pair stride, Pair dilation) => new(
        ("kernel", kernel?.ToArray()), ("stride", stride.ToArray()), ("dilation", dilation.ToArray()),
        IsSame ? ("same", true) : ("padding", new[] { Cells.Height, Cells.Width, Cells.Height, Cells.Width }));

    /// <summary>As <see cref="Slide"/>, for a convolution of signals. The op checks the weight's shape and the dilation.</summary>
    internal Attributes ConvolveAlong(Shape weight, int stride, int dilation)
    {
        long past = weight is [_, _, var size] ? (size - 1L) * dilation : 0;
        return IsCausal ? SlideAlong(stride, dilation, past, 0) : SlideAlong(stride, dilation, CellsAlong("conv1d"), Cells.Width);
    }

    /// <summary>As <see cref="Slide"/>, for a pool of signals.</summary>
    internal Attributes PoolAlong(string name, int window, int stride, int dilation)
    {
        int cells = CellsAlong(name);
        Require(cells <= window / 2, $"{name}: padding {cells} must be at most half of the window {window}.");
        return SlideAlong(stride, dilation, cells, cells).With("kernel", new[] { window });
    }

    internal int CellsAlong(string name) => Cells.Height == Cells.Width
        ? Cells.Width
        : throw Errors.Value($"{name}: padding must be one number, 'same' or 'valid', got {this}.");

    internal void CheckForTranspose(string name, Pair extra, Pair stride, Pair dilation)
    {
        Require(!IsSame || extra == 0, $"{name}: output_padding must be 0 with padding 'same', got {extra}.");
        Require(
            (uint)extra.Height < Math.Max(stride.Height, dilation.Height)
                && (uint)extra.Width < Math.Max(stride.Width, dilation.Width),
            $"{name}: output_padding must be at least 0, and less than the stride {stride} or the dilation {dilation}, got {extra}.");
    }

    internal void CheckForPool(string pool, Pair window) => Require(
        Cells.Height <= window.Height / 2 && Cells.Width <= window.Width / 2,
        $"{pool}: padding {this} must be at most half of the window {window}.");

    private Attributes SlideAlong(int stride, int dilation, long before, long after) => new(
        ("stride", new[] { stride }), ("dilation", new[] { dilation }), IsSame ? ("same", true) : ("padding", new[] { before, after }));
}
