using NDNet.Gpu;

namespace NDNet.Tests.Gpu.Cuda;

[Trait("Category", "Cuda")]
public sealed unsafe class CudaHostTests : IDisposable
{
    private const int OutOfMemory = 2, InvalidImage = 200, IllegalAddress = 700, OutOfResources = 701, BlasAllocFailed = 3;
    private const string AddSource = """extern "C" __global__ void add(int* y, long long at, int n) { y[at + threadIdx.x] += n; }""";

    private static readonly VendorProduct Square = new(DType.Float32, 1, 1, 1, 1, new(false, 1, 0), new(false, 1, 0), new(false, 1, 0));

    private readonly MockDriver _mock = new();
    private readonly CudaHost _host;
    private readonly CompiledKernel _add;
    private readonly DeviceAddress _numbers;

    public CudaHostTests()
    {
        _host = _mock.Open(ordinal: 1);
        _add = _host.Compile(AddSource, "add");
        _numbers = Upload([1, 2, 3, 4]);
    }

    public void Dispose() => _mock.Dispose();

    [Fact]
    public void WorkRunsInOrderAndOnlyAReadWaits()
    {
        DeviceAddress other = Upload([0, 0, 0]);
        Add(10);
        _host.Copy(other + 4, _numbers + 8, 8);
        _host.Launch(_add, 1, 1, [other.Buffer, 2, 100], [8, 8, 4]);
        Assert.Equal(0, _mock["waits"]);
        Assert.Equal([0, 13, 114], Download(other, 3));
    }

    [Theory]
    [InlineData(CudaHost.StagingBytes / 10)]
    [InlineData(CudaHost.StagingBytes / 4 + 1)]
    public void TheSourceOfAnUploadMayChangeAtOnce(int length)
    {
        DeviceAddress[] buffers = [.. Enumerable.Range(1, 5).Select(value => Upload([.. Enumerable.Repeat(value, length)]))];
        Assert.Equal([1, 2, 3, 4, 5], buffers.Select(buffer => Assert.Single(Download(buffer, length).Distinct())));
    }

    [Fact]
    public void ABufferIsFreedOnlyAfterItsLastUse()
    {
        DeviceAddress source = Upload([7, 8]);
        _host.Copy(_numbers, source, 8);
        _host.Free(source.Buffer);
        Assert.Equal([7, 8, 3, 4], Download(_numbers, 4));
        Assert.Equal(1, _mock["buffers"]);
    }

    [Fact]
    public void AFullDeviceGivesNoBufferAndGoesOn()
    {
        Assert.Null(_host.Allocate(_host.Limits.MemoryBytes));
        _mock["launch_error"] = OutOfMemory;
        Assert.StartsWith(
            "The memory of cuda:1 is full (cuLaunchKernel gave CUDA_ERROR_OUT_OF_MEMORY).",
            Assert.Throws<InsufficientMemoryException>(() => Add(1)).Message, StringComparison.Ordinal);
        Assert.Equal([1, 2, 3, 4], Download(_numbers, 4));
    }

    [Fact]
    public void ARecordingRunsOnlyWhenReplayed()
    {
        using (Recording recording = _host.Record(() => Array.ForEach([10, 100], Add)))
        {
            Assert.Equal([1, 2, 3, 4], Download(_numbers, 4));
            recording.Replay();
            recording.Replay();
        }

        Assert.Equal([221, 222, 223, 224], Download(_numbers, 4));
        Assert.Equal((2, 0, 0), (_mock["launches"], _mock["graphs"], _mock["executables"]));
    }

    [Fact]
    public void ARecordingThatIsDroppedFreesItself()
    {
        var thread = new Thread(() => _host.Record(() => Add(1)));
        thread.Start();
        thread.Join();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Assert.Equal((1, 0), (_mock["launches"], _mock["executables"]));
    }

    [Fact]
    public void ARecordingThatFailsLeavesTheStreamUsable()
    {
        _mock["launch_error"] = OutOfResources;
        Assert.Equal(
            "The driver of cuda:1 refused a call: cuLaunchKernel gave CUDA error 701.",
            Assert.Throws<DeviceException>(() => _host.Record(() => Add(1))).Message);
        _mock["launch_error"] = 0;
        Add(10);
        Assert.Equal([11, 12, 13, 14], Download(_numbers, 4));
        Assert.Equal((0, 0), (_mock["graphs"], _mock["executables"]));
    }

    [Fact]
    public void AnotherThreadsWorkStaysOutOfARecording()
    {
        var other = new Thread(() => Add(1000));
        using Recording recording = _host.Record(() =>
        {
            other.Start();
            other.Join(100);
            Add(10);
        });
        other.Join();
        recording.Replay();
        recording.Replay();
        Assert.Equal([1021, 1022, 1023, 1024], Download(_numbers, 4));
    }

    [Fact]
    public void OneThreadMayUseTwoDevicesInTurn()
    {
        CudaHost first = _mock.Open(ordinal: 0);
        using Recording recording = _host.Record(() =>
        {
            first.Finish();
            Add(10);
        });
        recording.Replay();
        Assert.Equal([11, 12, 13, 14], Download(_numbers, 4));
    }

    [Fact]
    public void AFaultLosesTheDevice()
    {
        List<string> reasons = [];
        _host.Lost += reasons.Add;
        _host.Multiply(Square, _numbers, _numbers + 4, _numbers + 8);
        _mock["sticky_error"] = IllegalAddress;
        Assert.StartsWith("The device cuda:1 was lost", Assert.Throws<DeviceException>(_host.Finish).Message, StringComparison.Ordinal);
        Assert.Throws<DeviceException>(() => _host.Multiply(Square, _numbers, _numbers + 4, _numbers + 8));
        _host.Free(_numbers.Buffer);
        Assert.Equal(
            ["cuStreamSynchronize gave CUDA_ERROR_ILLEGAL_ADDRESS", "cuBLAS gave ExecutionFailed, after CUDA_ERROR_ILLEGAL_ADDRESS"],
            reasons);
    }

    [Fact]
    public void AFailedCompileQuotesTheCompilerOrTheDriver()
    {
        string message = Assert.Throws<DeviceException>(() => _host.Compile("__global__ void bad() { nothing(); }", "bad")).Message;
        Assert.Matches("(?s)could not compile the kernel 'bad'.*\"nothing\" is undefined", message);
        _mock["load_error"] = InvalidImage;
        message = Assert.Throws<DeviceException>(() => _host.Compile(AddSource, "add")).Message;
        Assert.Matches("INVALID_IMAGE, for code from NVRTC 13", message);
        _mock["load_error"] = OutOfMemory;
        Assert.Throws<InsufficientMemoryException>(() => _host.Load(_add.Binary(), "add"));
    }

    [Fact]
    public void ABinaryServesOnlyItsKindOfGpu()
    {
        Assert.NotNull(_host.Load(_add.Binary(), "add"));
        Assert.Null(_host.Load([1, 2, 3, 4], "add"));
        _mock["capability"] = 95;
        CudaHost newer = _mock.Open();
        Assert.NotEqual(_host.Identity, newer.Identity);
        Assert.Contains(".target sm_90", NativeText.Decode(newer.Compile(AddSource, "add").Binary()), StringComparison.Ordinal);
    }

    [Fact]
    public void CublasThatHasNoRoomIsTriedAgain()
    {
        _mock["blas_error"] = BlasAllocFailed;
        Assert.Throws<InsufficientMemoryException>(() => _host.Multiply(Square, _numbers, _numbers + 4, _numbers + 8));
        Assert.Equal(1, _mock["buffers"]);
        _mock["blas_error"] = 0;
        DeviceAddress floats = Upload(Array.ConvertAll([5f, 2f, 3f], BitConverter.SingleToInt32Bits));
        _host.Multiply(Square, floats, floats + 4, floats + 8);
        Assert.Equal(6f, BitConverter.Int32BitsToSingle(Download(floats, 1)[0]));
    }

    private void Add(int value) => _host.Launch(_add, 2, 2, [_numbers.Buffer, 0, (ulong)value], [8, 8, 4]);

    /// <summary>It clears the values afterwards.</summary>
    private DeviceAddress Upload(int[] values)
    {
        var address = new DeviceAddress(_host.Allocate(4L * values.Length)!.Value, 0);
        fixed (int* first = values)
        {
            _host.Write(address, (byte*)first, 4L * values.Length);
        }

        Array.Clear(values);
        return address;
    }

    private int[] Download(DeviceAddress address, int count)
    {
        int[] values = new int[count];
        fixed (int* first = values)
        {
            _host.Read((byte*)first, address, 4L * count);
        }

        return values;
    }
}
