namespace NDNet.Gpu;

/// <summary>What <see cref="Discovery"/> has found, and which of it a name means.</summary>
internal sealed record DeviceList(IReadOnlyList<Device> Devices, IReadOnlyList<string> Advice)
{
    private const string AnyGpu = "gpu", Cuda = "cuda", OpenCL = "opencl";

    public Device Find(string name, int localRank)
    {
        Require(
            name == AnyGpu || HostOf(name) is Cuda or OpenCL,
            $"A device is 'cpu', 'gpu', 'cuda', 'opencl', or such as 'cuda:0', got '{name}'.");
        Device[] best = Devices
            .Where(device => name == AnyGpu ? device.IsGpu : name == device.Name || name == HostOf(device.Name))
            .GroupBy(device => (device.IsGpu, IsDiscrete: !device.IsIntegrated, IsCuda: HostOf(device.Name) == Cuda))
            .MaxBy(equals => equals.Key)?.ToArray() ?? throw Missing(name);
        return best[localRank % best.Length];
    }

    private static string HostOf(string name) => name.Split(':')[0];

    private DeviceException Missing(string name)
    {
        string known = string.Join(", ", Devices.Prepend(Device.Cpu).Select(device => $"'{device.Name}'"));
        return new(string.Join(' ', Advice.Prepend($"There is no device '{name}': this machine has only {known}.")));
    }
}
