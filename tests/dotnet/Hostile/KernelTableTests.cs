using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Tests.Hostile;

/// <summary>A kernel's table may be as long as an axis, and a broadcast array can have a long axis at no cost.</summary>
public sealed class KernelTableTests : IDisposable
{
    private const int Length = 1 << 21;

    private static readonly Dictionary<string, Func<NDarray>> Calls = new()
    {
        ["many windows"] = () => new AdaptiveAvgPool2D((null, 1)).Forward(Ones(1, 2, Length, 2)),
        ["one long window"] = () => ND.AdaptiveAvgPool2D(Ones(1, 1, 2, Length), (1, 1)),
        ["overlapping windows"] = () => ND.AvgPool2D(Ones(1, 1, 4000, 1), (2000, 1), stride: 1),
        ["upsampling"] = () => new Upsample2D(2, UpsampleMode.Bilinear).Forward(Ones(1, 1, Length, 1)),
        ["many groups"] = () => ND.Conv2D(Ones(1, 2 * Length, 1, 1), Ones(2 * Length, 2, 1, 1), groups: Length),
        ["many phases"] = () => ND.ConvTranspose2D(Ones(1, 1, 1, 1), Ones(1, 1, 300, 300), stride: 300),
    };

    private readonly long _limit = Pool.Limit;

    public static TheoryData<string> Names => [.. Calls.Keys];

    public void Dispose() => Pool.Limit = _limit;

    [Theory]
    [MemberData(nameof(Names))]
    public void ATableThatCannotFitIsRefusedBeforeItIsMade(string name)
    {
        Pool.Limit = 1 << 20;
        long before = GC.GetAllocatedBytesForCurrentThread();
        Assert.Throws<InsufficientMemoryException>(Calls[name]);
        Assert.InRange(GC.GetAllocatedBytesForCurrentThread() - before, 0, Pool.Limit);
    }

    [Fact]
    public void ATableThatFitsTakesLittleMoreThanItsSize()
    {
        const int Rows = 1 << 17;
        long before = GC.GetAllocatedBytesForCurrentThread();
        NDarray means = ND.AdaptiveAvgPool2D(Ones(1, 1, Rows, 2), (null, 1));
        Assert.InRange(GC.GetAllocatedBytesForCurrentThread() - before, 0, 64 * Rows);
        Assert.Equal(Enumerable.Repeat(1f, Rows), means.As<float>().ToArray());
    }

    private static NDarray Ones(params int[] shape) => ND.Ones([], DType.Float32).BroadcastTo(shape);
}
