using NDNet.Cpu;
using NDNet.Devices;
using NDNet.Graphs;

namespace NDNet;

/// <summary>
/// Where arrays lie and models run: <see cref="Cpu"/>, or one that <c>GpuDevices</c> in the package NDNet.Gpu has found. A device is
/// opened on its first use.
/// </summary>
public sealed class Device
{
    private readonly Lazy<Backend> _backend;

    internal Device(string name, string description, long memoryBytes, bool isGpu, Func<Device, Backend> open)
    {
        Name = name;
        Description = description;
        Memory = memoryBytes;
        IsGpu = isGpu;
        _backend = new(() => open(this));
    }

    /// <summary>The processor, which is the default everywhere.</summary>
    public static Device Cpu { get; } =
        new("cpu", "The processor", GC.GetGCMemoryInfo().TotalAvailableMemoryBytes, isGpu: false, _ => CpuBackend.Instance);

    /// <summary>"cpu", or such as "cuda:0" and "opencl:1".</summary>
    public string Name { get; }

    /// <summary>What its driver calls it.</summary>
    public string Description { get; }

    /// <summary>How much memory it has, in bytes.</summary>
    public long Memory { get; }

    /// <summary>False for the CPU, also where a driver presents that as an OpenCL device.</summary>
    public bool IsGpu { get; }

    /// <summary>Whether it shares the processor's memory, which makes it the weaker of two GPUs.</summary>
    internal bool IsIntegrated { get; init; }

    /// <exception cref="DeviceException">It could not be opened.</exception>
    internal Backend Backend => _backend.Value;

    /// <summary>Null for the CPU.</summary>
    internal DeviceBackend? Remote => Backend as DeviceBackend;

    /// <summary>The name.</summary>
    public override string ToString() => Name;
}
