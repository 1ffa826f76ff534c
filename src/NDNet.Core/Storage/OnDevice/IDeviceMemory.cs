namespace NDNet.Storage;

/// <summary>The memory of a device other than the CPU. All that is done to it takes effect in the order of the calls.</summary>
internal unsafe interface IDeviceMemory
{
    string Name { get; }

    /// <summary>Whether the device has failed for good, and all that lay on it is gone.</summary>
    bool IsLost { get; }

    /// <summary>The contents are undefined. The memory is used again once the region has been collected or released.</summary>
    Region Allocate(long bytes);

    /// <summary>The host's memory is free again on return.</summary>
    void Upload(DeviceSpan to, byte* from, long bytes);

    void Download(byte* to, DeviceSpan from, long bytes);
}
