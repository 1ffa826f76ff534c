namespace NDNet.Gpu;

/// <summary>The devices that the OpenCL and CUDA drivers offer. They are looked for once, and each is opened on first use.</summary>
public static class GpuDevices
{
    private static readonly Lazy<DeviceList> Found = new(() =>
    {
        var (devices, advice) = Discovery.Find();
        return new(devices, advice);
    });

    /// <summary>All but <see cref="Device.Cpu"/>. A driver may also offer the processor, for which IsGpu is false.</summary>
    public static IReadOnlyList<Device> All => Found.Value.Devices;

    /// <summary>For each kind of driver that offers no GPU, a sentence that says what to install.</summary>
    public static IReadOnlyList<string> Advice => Found.Value.Advice;

    /// <summary>The device of a name such as "opencl:1" or "cpu"; or the best one for "gpu", "cuda" or "opencl".</summary>
    /// <param name="name">"gpu" is a real GPU, through CUDA if possible. One with memory of its own comes before an integrated one.</param>
    /// <param name="localRank">This process's number among those that share the machine. They take equally good devices in turn.</param>
    /// <exception cref="DeviceException">There is no such device. The message says what to install.</exception>
    public static Device Find(string name, int localRank = 0)
    {
        ArgumentNullException.ThrowIfNull(name);
        ArgumentOutOfRangeException.ThrowIfNegative(localRank);
        return name == Device.Cpu.Name ? Device.Cpu : Found.Value.Find(name, localRank);
    }
}
