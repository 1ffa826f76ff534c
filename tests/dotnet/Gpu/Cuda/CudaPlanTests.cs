using NDNet.Autograd;
using NDNet.Gpu;
using NDNet.Graphs;

namespace NDNet.Tests.Gpu.Cuda;

/// <summary>Whole plans on the mock, whose cuBLAS really multiplies.</summary>
[Trait("Category", "Cuda")]
public sealed class CudaPlanTests : IDisposable
{
    private readonly MockDriver _mock = new();
    private readonly Samples _samples = new(13);

    public void Dispose() => _mock.Dispose();

    [Theory]
    [InlineData(DType.Float32, false, false)]
    [InlineData(DType.Float32, false, true)]
    [InlineData(DType.Float32, true, false)]
    [InlineData(DType.Float64, true, true)]
    public void LargeProductsGoToCublasAsTheyLie(DType dtype, bool turnsA, bool turnsB)
    {
        new Comparison { Device = _mock.OpenBackend() }.Run(
            x => Inset(x[0], turnsA).MatMul(Inset(x[1], turnsB)), Stored(turnsA, 24, 150, 140), Stored(turnsB, turnsB ? 24 : 1, 140, 135));
        Assert.Equal((2, 0), (_mock["products"], _mock["launches"]));

        NDarray Stored(bool turns, int batch, int rows, int columns) =>
            turns ? _samples.Dense(dtype, batch, columns, rows + 1) : _samples.Dense(dtype, batch, rows, columns + 1);

        static NDarray Inset(NDarray stored, bool turns) => stored[.., .., 1..].Transpose(turns ? [0, 2, 1] : [0, 1, 2]);
    }

    [Fact]
    public void ASmallProductDoesNotOpenCublas()
    {
        NDarray x = _samples.Dense(DType.Float32, 40, 40);
        using Workspace workspace = Compile(x, a => a.MatMul(a)).BorrowWorkspace();
        workspace.Bind(0, x.Value);
        workspace.Run();
        Assert.Equal((0, 1), (_mock["products"], _mock["launches"]));
    }

    [Fact]
    public void APlanIsRecordedOnceAndReplayedOnNewInputs()
    {
        NDarray[] inputs = [.. Enumerable.Range(0, 4).Select(_ => (_samples.Dense(DType.Float64, 256, 64, 64) > 3).AsType(DType.Float64))];
        Plan plan = Compile(inputs[0], Power);
        foreach (NDarray x in inputs)
        {
            using Workspace workspace = plan.BorrowWorkspace();
            workspace.Bind(0, x.Value);
            workspace.Run();
            Assert.Equal(Power(x).As<double>().ToArray().AsSpan(), NDarray.Of(workspace.View(0)).As<double>().ToArray().AsSpan());
        }

        Assert.Equal((6, 1, 3), (_mock["products"], _mock["executables"], _mock["replays"]));

        static NDarray Power(NDarray x) => x.MatMul(x).MatMul(x).MatMul(x);
    }

    [Fact]
    public void AFullDeviceSaysSoAndGoesOn()
    {
        GpuBackend device = _mock.OpenBackend();
        _mock["memory"] = 1 << 20;
        string message = Assert.Throws<InsufficientMemoryException>(() => device.Allocate(2 << 20)).Message;
        Assert.StartsWith("The device cuda:0 has no room for 2.1 MB more", message, StringComparison.Ordinal);
        device.Allocate(1 << 10).Release();
    }

    private Plan Compile(NDarray example, Func<NDarray, NDarray> code) =>
        _mock.OpenBackend().CreateCompiler().Compile(Trace.Of([example.Value.Spec], x => [code(NDarray.Of(x[0])).Value]).Graph);
}
