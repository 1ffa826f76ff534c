namespace NDNet.Gpu;

/// <summary>A place in a device's memory: a buffer's handle, and the bytes from its start. OpenCL cannot add the two on the host.</summary>
internal readonly record struct DeviceAddress(ulong Buffer, long Offset)
{
    public static DeviceAddress operator +(DeviceAddress address, long bytes) => new(address.Buffer, address.Offset + bytes);
}
