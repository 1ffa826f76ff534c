namespace NDNet.Layers;

/// <summary>Resizes (N, C, H, W) images, by repeating cells or by bilinear interpolation.</summary>
public sealed class Upsample2D : Layer
{
    /// <param name="options">The scale of each axis or the result's size, and the mode.</param>
    public Upsample2D(Upsample2DOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        Options = options;
    }

    /// <param name="scaleFactor">Each axis gets ⌊length·factor⌋ cells.</param>
    /// <param name="mode">How the new cells are found.</param>
    public Upsample2D(double scaleFactor, UpsampleMode mode = UpsampleMode.Nearest)
        : this(new Upsample2DOptions { ScaleFactor = (scaleFactor, scaleFactor), Mode = mode })
    {
    }

    /// <summary>The scale of each axis or the result's size, and the mode.</summary>
    public Upsample2DOptions Options
    {
        get => Configuration<Upsample2DOptions>();
        set
        {
            ArgumentNullException.ThrowIfNull(value);
            _ = value.Checked(Kind);
            Configure(value);
        }
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => Options.ScaleFactor is var (down, across)
        ? (FormattableString)$"({down}, {across}){OtherSettings}"
        : $"size={Options.Size}{OtherSettings}";

    private string OtherSettings =>
        (Options.Mode == UpsampleMode.Bilinear ? ", mode='bilinear'" : "") + (Options.AlignCorners ? ", align_corners=True" : "");

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.Rank == 4, $"Upsample2D: expected input of shape (N, C, H, W), got {x.Shape}.");
        return ND.Upsample2D(Promotion.AsFloat(x), Options);
    }
}
