using NDNet.Gpu;

namespace NDNet.Tests.Gpu.Cuda;

[Trait("Category", "Cuda")]
public sealed class CudaDiscoveryTests : IDisposable
{
    private readonly MockDriver _mock = new();
    private readonly List<Device> _devices = [];
    private readonly List<string> _advice = [];

    public void Dispose() => _mock.Dispose();

    [Fact]
    public void EachGpuIsListedAndNoneIsOpened()
    {
        Discovery.FindCuda(_mock.LibraryPath, _mock.Folders, _devices, _advice);
        Assert.Equal(
            [("cuda:0", "First mock", 1L << 28, true), ("cuda:1", "Second mock", 1L << 28, true)],
            _devices.Select(device => (device.Name, device.Description, device.Memory, device.IsGpu)));
        Assert.Empty(_advice);
        Assert.Equal(0, _mock["buffers"] + _mock["waits"]);
    }

    [Theory]
    [InlineData("version", 11080, "no driver for CUDA 12 or later")]
    [InlineData("init_error", 100, "lists no GPU (CUDA_ERROR_NO_DEVICE)")]
    [InlineData("capability", 35, "cuda:0 (First mock) needs NVRTC 12, which is no part of the driver: pip install")]
    public void AGpuThatCannotBeUsedGivesAdviceInItsPlace(string setting, int value, string advice)
    {
        _mock[setting] = value;
        Discovery.FindCuda(_mock.LibraryPath, _mock.Folders, _devices, _advice);
        Assert.Empty(_devices);
        Assert.Contains(advice, _advice[0], StringComparison.Ordinal);
    }

    [Theory]
    [InlineData("absent.so")]
    [InlineData("libm.so.6")]
    public void WithoutTheDriverThereIsOnlyAdvice(string path)
    {
        Discovery.FindCuda(path, _mock.Folders, _devices, _advice);
        Assert.Empty(_devices);
        Assert.Contains($"({path}): for an NVIDIA GPU, install a current driver", Assert.Single(_advice), StringComparison.Ordinal);
    }

    [Fact]
    public void ACompilerThatIsNewerThanTheDriverIsNotUsed()
    {
        _mock["version"] = 12080;
        var device = new CudaDevice(CudaDriver.TryLoad(_mock.LibraryPath)!, 0, _mock.Folders);
        Assert.NotEqual(13, device.FindCompiler()?.Compiler.Release.Major);
    }

    [Theory]
    [InlineData(70, null)]
    [InlineData(75, "sm_75")]
    [InlineData(90, "sm_90")]
    [InlineData(95, "compute_90")]
    public void AGpuThatTheCompilerDoesNotKnowGetsThePtxOfAnOlderOne(int capability, string? target) =>
        Assert.Equal(target, Toolkit.Compiler.TargetFor(capability));

    [Theory]
    [InlineData("")]
    [InlineData("lib64")]
    [InlineData("lib")]
    [InlineData("Library/bin")]
    [InlineData("nvidia/cu13/lib")]
    [InlineData("lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib")]
    [InlineData("Lib/site-packages/nvidia/cu13/bin/x86_64")]
    [InlineData("Lib/site-packages/torch/lib")]
    public void LibrariesAreFoundWhereToolkitsCondaAndPipPutThem(string inner)
    {
        string path = Path.Join(Directory.CreateDirectory(Path.Join(_mock.Folder, inner)).FullName, "library");
        File.WriteAllText(path, "");
        Assert.Equal([path, "library"], new CudaFolders(["", Path.Join(_mock.Folder, "absent"), _mock.Folder]).Candidates("library"));
    }
}
