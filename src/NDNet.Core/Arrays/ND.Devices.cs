using NDNet.Autograd;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// The array itself if it lies on the device, and else a row-major copy there, through which gradients flow back. Functions run
    /// where their arguments lie. Under a trace it changes nothing, since the whole plan runs on one device.
    /// </summary>
    /// <exception cref="DeviceException">The device could not be opened, or has failed.</exception>
    public static TArray ToDevice<TArray>(this TArray x, Device device)
        where TArray : NDarray
    {
        ArgumentNullException.ThrowIfNull(device);
        return x.MovedTo(device.Remote);
    }

    /// <summary>For masks, positions and options: takes one from the CPU to where another array lies.</summary>
    internal static TArray Beside<TArray>(this TArray helper, NDarray x)
        where TArray : NDarray =>
        Placement.Of(x.Value) is { } device && Placement.Of(helper.Value) is null ? helper.MovedTo(device) : helper;

    /// <summary>As <see cref="Full(Shape, NDarray, DType?)"/>, with only the fill value crossing to the device.</summary>
    internal static NDarray FullOn(IEagerDevice? device, Shape shape, NDarray fillValue, DType? dtype) =>
        device is null || Recorder.Current is not null
            ? Full(shape, fillValue, dtype).MovedTo(device)
            : Full(shape, Full(Promotion.Given(fillValue).Shape, fillValue, dtype).MovedTo(device));

    private static TArray MovedTo<TArray>(this TArray x, IEagerDevice? device)
        where TArray : NDarray
    {
        Value value = Promotion.Given(x).Value, moved = Placement.Move(value, device);
        return moved == value ? x : (TArray)NDarray.Of(moved);
    }
}
