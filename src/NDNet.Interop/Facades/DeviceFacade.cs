using System.Runtime.CompilerServices;
using NDNet.Gpu;

namespace NDNet.Interop;

/// <summary>Devices, which Python knows by name. Compiling a method that mentions NDNet.Gpu loads it, so none is inlined.</summary>
internal static class DeviceFacade
{
    public static Device Named(string name) => name == Device.Cpu.Name ? Device.Cpu : Find(name, 0);

    public static string Resolve(string name, int localRank) => Find(name, localRank).Name;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static IEnumerable<string> Names() => GpuDevices.All.Prepend(Device.Cpu).Select(device => device.Name);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static IReadOnlyList<string> Advice() => GpuDevices.Advice;

    public static string Of(NDarray x) => x.Device.Name;

    public static (string, long, bool) Describe(Device device) => (device.Description, device.Memory, device.IsGpu);

    public static NDarray Full(Shape shape, NDarray fillValue, DType? dtype, Device device) =>
        ND.FullOn(device.Remote, shape, fillValue, dtype);

    /// <summary>For tests: the bytes that are held on a device, and those that have been uploaded and downloaded.</summary>
    public static (long, long, long) Usage(Device device) =>
        (device.Remote!.Pool.HeldBytes, device.Remote.Transfers.UploadedBytes, device.Remote.Transfers.DownloadedBytes);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Device Find(string name, int localRank) => GpuDevices.Find(name, localRank);
}
