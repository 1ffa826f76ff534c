using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// How a kernel that includes pixels.cl sees (N, C, H, W) images: channels-last, or row-major with each channel as an image of its own.
/// </summary>
/// <param name="Axes">The memory order.</param>
/// <param name="Channels">How many lie side by side.</param>
internal readonly record struct PixelOrder(int[]? Axes, int Channels)
{
    /// <summary>The one that is nearest to how some images lie.</summary>
    public static PixelOrder Of(Operand images) => images.Layout.Innermost() == 1 ? ChannelsLast(images) : new(null, 1);

    public static PixelOrder ChannelsLast(Operand images) => new(Layout.ChannelsLast, images.Shape[1]);
}
