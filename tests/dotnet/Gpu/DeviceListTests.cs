using NDNet.Gpu;

namespace NDNet.Tests.Gpu;

public class DeviceListTests
{
    private static readonly Device Processor = Listed("opencl:0", isGpu: false), Integrated = Listed("opencl:1", isIntegrated: true);
    private static readonly DeviceList Machine = new([Processor, Integrated, Listed("opencl:2"), Listed("cuda:0"), Listed("cuda:1")], []);

    [Theory]
    [InlineData("gpu", 0, "cuda:0")]
    [InlineData("gpu", 1, "cuda:1")]
    [InlineData("cuda", 2, "cuda:0")]
    [InlineData("opencl", 0, "opencl:2")]
    [InlineData("opencl", 1, "opencl:2")]
    [InlineData("opencl:0", 0, "opencl:0")]
    [InlineData("cuda:0", 1, "cuda:0")]
    public void ANameMeansTheBestOfItsKindAndRanksTakeEqualsInTurn(string name, int localRank, string expected) =>
        Assert.Equal(expected, Machine.Find(name, localRank).Name);

    [Fact]
    public void TheProcessorIsNeverTakenForAGpu()
    {
        Assert.Same(Integrated, new DeviceList([Processor, Integrated], []).Find("gpu", 0));
        var machine = new DeviceList([Processor], ["Install a driver."]);
        Assert.Same(Processor, machine.Find("opencl", 0));
        Assert.Equal(
            "There is no device 'gpu': this machine has only 'cpu', 'opencl:0'. Install a driver.",
            Assert.Throws<DeviceException>(() => machine.Find("gpu", 0)).Message);
    }

    [Fact]
    public void ThePublicListGivesOneObjectForEachDevice()
    {
        Assert.Same(Device.Cpu, GpuDevices.Find("cpu"));
        Assert.All(GpuDevices.All, device => Assert.Same(device, GpuDevices.Find(device.Name)));
        Assert.Throws<ArgumentException>(() => GpuDevices.Find("tpu"));
    }

    private static Device Listed(string name, bool isGpu = true, bool isIntegrated = false) =>
        new(name, name, 1 << 30, isGpu, _ => throw new InvalidOperationException("It is not opened.")) { IsIntegrated = isIntegrated };
}
