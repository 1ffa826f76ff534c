namespace NDNet.Storage;

/// <summary>One allocation of a device's driver.</summary>
internal abstract class DeviceBuffer
{
    /// <summary>May be called on any thread, with work on the buffer still queued. It never throws.</summary>
    public abstract void Free();
}

/// <summary>A place in a device's memory, which stays valid for as long as its region is reachable.</summary>
/// <param name="Memory">A region on the device.</param>
/// <param name="Offset">In bytes.</param>
internal readonly record struct DeviceSpan(Region Memory, long Offset = 0)
{
    public DeviceBuffer Buffer => Memory.Buffer;
}

/// <summary>The right to use a buffer, for a region that lies on a device and so has no address.</summary>
internal abstract unsafe class DeviceLease(IDeviceMemory device, DeviceBuffer buffer, long bytes) : Lease(null, bytes)
{
    public IDeviceMemory Device => device;

    public DeviceBuffer Buffer => buffer;
}
