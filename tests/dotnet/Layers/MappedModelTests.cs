using System.Runtime.CompilerServices;
using NDNet.Layers;
using NDNet.Storage;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public sealed class MappedModelTests : IDisposable
{
    /// <summary>Its weight lies just past one of the pool's sizes.</summary>
    private const int Width = 1025;

    private static readonly LoadOptions Mapped = new() { MemoryMap = true };
    private static readonly NDarray<float> X = Wave([4, Width]);
    private static readonly byte[] Contents =
        Saved(new Sequential(new Dense(Width, Width), new ReLU(), new Dense(Width, 3)), new() { Example = [X] });

    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory();
    private readonly string _path;

    public MappedModelTests()
    {
        _path = Path.Join(_folder.FullName, "model.ndnet");
        File.WriteAllBytes(_path, Contents);
    }

    private bool IsMapped => File.ReadAllText("/proc/self/maps").Contains(_path, StringComparison.Ordinal);

    public void Dispose()
    {
        Ledger.Collect();
        _folder.Delete(recursive: true);
    }

    [Theory]
    [InlineData(false, 1.0, 1.1)]
    [InlineData(true, 0.0, 0.1)]
    public void LoadingAllocatesTheWeightsOnceOrNotAtAll(bool map, double least, double most)
    {
        var options = new LoadOptions { MemoryMap = map };
        Layer first = ModelFile.Load(_path, options);
        long before = GC.GetAllocatedBytesForCurrentThread();
        Layer second = ModelFile.Load(_path, options);
        Assert.InRange((GC.GetAllocatedBytesForCurrentThread() - before) / (double)Contents.Length, least, most);
        Assert.Equal(Load(Contents).Forward(X).Floats(), second.Forward(X).Floats());
        GC.KeepAlive(first);
    }

    [Fact]
    public void TrainingChangesNeitherTheFileNorAnotherMappingOfIt()
    {
        File.SetAttributes(_path, FileAttributes.ReadOnly);
        Layer mapped = ModelFile.Load(_path, Mapped), other = ModelFile.Load(_path, Mapped), read = Load(Contents);
        float[] untrained = read.Forward(X).Floats();
        Assert.Equal(TrainerOf(read).Step(X, Labels(4)), TrainerOf(mapped).Step(X, Labels(4)));
        File.SetAttributes(_path, FileAttributes.Normal);

        Assert.NotEqual(untrained, mapped.Forward(X).Floats());
        Assert.Equal(read.Forward(X).Floats(), mapped.Forward(X).Floats());
        Assert.Equal(untrained, other.Forward(X).Floats());
        Assert.Equal(Contents, File.ReadAllBytes(_path));
    }

    [Fact]
    public void SavingOverTheMappedPathLeavesMappedModelsAsTheyWere()
    {
        Layer trained = ModelFile.Load(_path, Mapped), untouched = ModelFile.Load(_path, Mapped);
        TrainerOf(trained).Step(X, Labels(4));
        ModelFile.Save(trained, _path);
        Assert.Equal(trained.Forward(X).Floats(), ModelFile.Load(_path, Mapped).Forward(X).Floats());
        Assert.Equal(Load(Contents).Forward(X).Floats(), untouched.Forward(X).Floats());
    }

    [Fact]
    public void ADamagedFileIsRefusedAsWhenItIsRead()
    {
        byte[] flipped = [.. Contents];
        flipped[Contents.Length / 2] ^= 1;
        foreach (byte[] damaged in (byte[][])[flipped, Contents[..^1], Contents[..(Contents.Length / 2)], [.. Contents, 0], []])
        {
            Ledger.Collect();
            File.WriteAllBytes(_path, damaged);
            Assert.Equal(
                Assert.Throws<InvalidDataException>(() => ModelFile.Load(_path)).Message,
                Assert.Throws<InvalidDataException>(() => ModelFile.Load(_path, Mapped)).Message);
        }
    }

    [Fact]
    public void MisalignedTensorsAreRead()
    {
        int header = (int)BitConverter.ToInt64(Contents);
        File.WriteAllBytes(
            _path, [.. BitConverter.GetBytes(header + 1L), .. Contents[8..(8 + header)], (byte)' ', .. Contents[(8 + header)..]]);
        Layer model = ModelFile.Load(_path, Mapped);
        Assert.False(OperatingSystem.IsLinux() && IsMapped);
        Assert.Equal(Load(Contents).Forward(X).Floats(), model.Forward(X).Floats());
    }

    [Fact]
    public void TheMappingEndsWithTheLastViewOfIt()
    {
        var holder = new NDarray?[1];
        HoldARow(holder);
        Ledger.Collect();
        Assert.True(!OperatingSystem.IsLinux() || IsMapped);
        CheckTheRow(holder);
        holder[0] = null;
        Ledger.Collect();
        Assert.False(OperatingSystem.IsLinux() && IsMapped);
    }

    [Fact]
    public void ASpanOutlivesTheModel()
    {
        ReadOnlySpan<float> weight = SpanOfAWeight();
        Ledger.Collect();
        GC.WaitForPendingFinalizers();
        Assert.Equal(Load(Contents).Parameters()[0].Floats(), weight);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void CheckTheRow(NDarray?[] holder) => Assert.Equal(Load(Contents).Parameters()[0].At(7).Floats(), holder[0]!.Floats());

    [MethodImpl(MethodImplOptions.NoInlining)]
    private void HoldARow(NDarray?[] holder) => holder[0] = ModelFile.Load(_path, Mapped).Parameters()[0].At(7);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private ReadOnlySpan<float> SpanOfAWeight() => ModelFile.Load(_path, Mapped).Parameters()[0].As<float>().AsReadOnlySpan();
}
