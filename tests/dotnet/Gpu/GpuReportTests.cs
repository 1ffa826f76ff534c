namespace NDNet.Tests.Gpu;

public class GpuReportTests
{
    [Fact]
    public void TheNativeProgramKeepsEveryTestOfADevice()
    {
        Assert.Contains(typeof(GpuLargeProductTests), TestDevices.Classes);
        Assert.All(TestDevices.Classes, type => Assert.Equal(typeof(TestDevices).Namespace, type.Namespace));
    }
}
