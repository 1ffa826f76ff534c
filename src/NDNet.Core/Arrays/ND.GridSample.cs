using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>Reads images or volumes at the places that a grid names. Gradients flow to both.</summary>
    /// <param name="x">Floats of shape (N, C, H, W) or (N, C, D, H, W).</param>
    /// <param name="grid">
    /// Of shape (N, H′, W′, 2) or (N, D′, H′, W′, 3). Each place is (x, y) or (x, y, z), from −1 at the start of an axis to 1 at its end.
    /// </param>
    /// <param name="mode">How to read between cells.</param>
    /// <param name="paddingMode">What lies outside.</param>
    /// <param name="alignCorners">Whether −1 and 1 are the centres of the corner cells, and not their outer edges.</param>
    /// <returns>Of shape (N, C, H′, W′) or (N, C, D′, H′, W′), in x's dtype.</returns>
    public static TArray GridSample<TArray>(
        TArray x, NDarray grid, GridSampleMode mode = GridSampleMode.Bilinear, GridPaddingMode paddingMode = GridPaddingMode.Zeros,
        bool alignCorners = false)
        where TArray : NDarray => Named("grid_sample", () =>
    {
        Require(Enum.IsDefined(mode), $"{mode} is not a mode.");
        Require(Enum.IsDefined(paddingMode), $"{paddingMode} is not a padding mode.");
        var attributes = new Attributes(
            ("mode", GridSampleOp.Modes[(int)mode]), ("padding_mode", GridSampleOp.Paddings[(int)paddingMode]),
            ("align_corners", alignCorners));
        NDarray places = Promotion.Given(grid).AsType(Promotion.Given(x).DType).Beside(x);
        return (TArray)Promotion.Apply(SamplingOps.GridSample, attributes, null, x.Value, places.Value);
    });
}
