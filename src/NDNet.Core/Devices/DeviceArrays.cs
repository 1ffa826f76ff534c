using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Devices;

/// <summary>Makes and copies arrays on a device. Neither a trace nor the tape sees any of it.</summary>
internal static unsafe class DeviceArrays
{
    /// <summary>Row-major, with undefined contents.</summary>
    public static Value Allocate(this DeviceBackend device, Spec spec) =>
        new(spec.DType, device.Allocate(spec.Bytes), Layout.Dense(spec.Shape));

    /// <summary>The row-major elements at a place.</summary>
    public static Value At(DeviceSpan place, Spec spec) =>
        new(spec.DType, place.Memory, new(spec.Shape, Layout.Dense(spec.Shape).Strides, place.Offset / spec.DType.Size()));

    /// <summary>An array of this device as a plan takes it: itself if it starts its region and is row-major, else such a copy.</summary>
    public static Value RowMajor(this DeviceBackend device, Value value)
    {
        if (value.Region.Device != device)
        {
            throw Errors.Value($"An array on {value.Region.Device?.Name} cannot be used on {device.Name}. Move it with to_device.");
        }

        return value.Layout is { IsContiguous: true, Offset: 0 } ? value : device.Clone(value);
    }

    /// <summary>A row-major copy of an array of this device.</summary>
    public static Value Clone(this DeviceBackend device, Value value)
    {
        Value copy = device.Allocate(value.Spec);
        device.Copy(copy, value);
        return copy;
    }

    /// <summary>Both lie on this device and do not overlap. The source broadcasts to the target.</summary>
    public static void Copy(this DeviceBackend device, Value to, Value from)
    {
        device.RequireAlive();
        if (to.Shape.Size > 0)
        {
            device.Copy(to.Memory, from.Memory with { Layout = from.Layout.BroadcastTo(to.Shape) });
        }

        GC.KeepAlive(to);
        GC.KeepAlive(from);
    }
}
