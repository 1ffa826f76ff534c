namespace NDNet.Layers;

/// <summary>The advice that follows an error about a shape, when the shape gives the mistake away.</summary>
internal static class Hints
{
    public static string Flatten(Shape given, int features) =>
        given.Count > 2 && given[1..].Size == features ? " Put a Flatten layer before it." : "";

    public static string Channels(Shape given, int channels) => given.Count == 3 ? Layout1D(given, channels) : Layout2D(given, channels);

    public static string Layout1D(Shape given, int channels) => given switch
    {
        [_, _, var last] when last == channels => " Channels come first: use x.transpose(0, 2, 1).",
        [_, _] when channels == 1 => " Add a channel axis: use x[:, None].",
        _ => "",
    };

    public static string Layout2D(Shape given, int channels) => given switch
    {
        [_, _, _, var last] when last == channels => " Channels come first: use x.transpose(0, 3, 1, 2).",
        [_, _, _] when channels == 1 => " Add a channel axis: use x[:, None].",
        [var first, _, _] when first == channels => " Add a batch axis: use x[None].",
        _ => "",
    };

    public static string Layout3D(Shape given, int channels) => given switch
    {
        [_, _, _, _, var last] when last == channels => " Channels come first: use x.transpose(0, 4, 1, 2, 3).",
        [_, _, var third, _, _] when third == channels => " Channels come before the depth: use x.swapaxes(1, 2).",
        [_, _, _, _] when channels == 1 => " Add a channel axis: use x[:, None].",
        [var first, _, _, _] when first == channels => " Add a batch axis: use x[None].",
        _ => "",
    };
}
