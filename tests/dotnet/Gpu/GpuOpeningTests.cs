using NDNet.Gpu;

namespace NDNet.Tests.Gpu;

/// <summary>The self-check, a failed compilation, and the programs that are kept on disk.</summary>
[Trait("Category", "GpuLarge")]
public sealed class GpuOpeningTests : IDisposable
{
    private readonly string _folder = Directory.CreateTempSubdirectory().FullName;

    public void Dispose() => Directory.Delete(_folder, recursive: true);

    [Fact]
    public void ADeviceThatComputesWronglyIsRefused()
    {
        GpuBackend device = Open(new() { Rewrite = source => source.Replace("tanh(", "sin(", StringComparison.Ordinal) }, folder: null);
        Assert.Matches(
            $"^The device {device.Name} failed its self-check: it computed .* for .*. Update its driver, or use the device 'cpu'.$",
            Assert.Throws<DeviceException>(() => SelfCheck.Run(device)).Message);
    }

    [Fact]
    public void AFailedCompilationGivesTheDriversLogAndIsNotKept()
    {
        GpuBackend device = Open(new() { Rewrite = source => $"#error out of order\n{source}" }, _folder);
        string message = Assert.Throws<DeviceException>(() => Negate(device)).Message;
        Assert.StartsWith($"The driver of {device.Name} could not compile the kernel 'map'.", message, StringComparison.Ordinal);
        Assert.Contains("out of order", message, StringComparison.Ordinal);
        Assert.Empty(Directory.GetFiles(_folder));
    }

    [Fact]
    public void AProgramOnDiskIsUsedUnlessItIsDamaged()
    {
        Assert.Equal([1, 0], new[] { Compilations(), Compilations() });
        string path = Directory.GetFiles(_folder).Single();
        byte[] whole = File.ReadAllBytes(path);
        foreach (byte[] damaged in new byte[][] { [], whole[..^1], [.. whole[..^1], (byte)~whole[^1]] })
        {
            File.WriteAllBytes(path, damaged);
            Assert.Equal([1, 0], new[] { Compilations(), Compilations() });
        }

        Assert.Equal(1, Negate(Open(new() { RefusesBinaries = true }, _folder)));
    }

    [Fact]
    public void SeveralCachesMayFillOneFolderAtOnce()
    {
        Parallel.For(0, 4, _ => Compilations());
        Assert.Single(Directory.GetFiles(_folder));
        Assert.Equal(0, Compilations());
    }

    [Fact]
    public void AFolderThatCannotBeMadeOnlyCostsTime()
    {
        string file = Path.Join(_folder, "file");
        File.WriteAllText(file, "");
        Assert.Equal(1, Negate(Open(new(), Path.Join(file, "kernels"))));
    }

    private static GpuBackend Open(WatchedHost host, string? folder) =>
        TestDevices.Named(device => new(device, host, new(host, folder), host.Limits));

    /// <returns>How many programs the device has compiled.</returns>
    private static int Negate(GpuBackend device)
    {
        new Comparison { Device = device }.Run(x => -x[0], ND.Array([1f, 2f]));
        return device.Programs.Compilations;
    }

    private int Compilations() => Negate(Open(new(), _folder));
}
