using NDNet.Layers;

namespace NDNet.Tests.Devices;

/// <summary>What C# alone has of arrays on a device. Python's tests run every op there.</summary>
public class DeviceArrayTests
{
    private readonly SimulatedDevice _device = SimulatedDevice.Open();

    private NDarray<long> Grid => ND.Arange(6).Reshape(2, 3).ToDevice(_device.Device);

    [Fact]
    public void ElementsAreReadAndWrittenThroughViews()
    {
        NDarray<long> grid = Grid, column = grid[.., 1];
        column[^1] = 40;
        Assert.Equal((_device.Device, 40L, 1L), (column.Device, grid[1, 1], column[..1].Item()));
        Assert.Equal([0, 3, 1, 40, 2, 5], grid.Transpose().Elements());
        Assert.Equal([0, 1, 2, 3, 40, 5], grid.ToArray());
        Assert.Equal("NDarray([ 1, 40], device='sim:0')", column.ToString());
        Assert.Same(grid, grid.ToDevice(_device.Device));
        Assert.Equal(Device.Cpu, grid.ToDevice(Device.Cpu).Device);
    }

    [Fact]
    public void NoSpanCoversTheDevicesMemory()
    {
        NDarray<long> grid = Grid;
        Assert.Contains("lies on sim:0", Assert.Throws<ArgumentException>(() => grid.AsSpan()).Message, StringComparison.Ordinal);
        Assert.Equal(15, grid.Sum().Item());
    }

    [Fact]
    public void TwoDevicesDoNotMixButCopyToEachOther()
    {
        NDarray<long> other = Grid.ToDevice(SimulatedDevice.Open("sim:1").Device);
        Assert.Equal(Grid.ToArray(), other.ToArray());
        Assert.Equal(
            "add: the arrays lie on different devices, sim:0 and sim:1. Move one with to_device.",
            Assert.Throws<ArgumentException>(() => Grid + other[0, 0, Subscript.NewAxis].Sum()).Message);
        var predictor = new Predictor(new ReLU(), new() { Device = _device.Device });
        Assert.Throws<ArgumentException>(() => predictor.Run(other.AsType<float>()));
    }

    [Fact]
    public void AnOpIsPlannedOnceForEachShape()
    {
        NDarray<long> grid = Grid;
        Array.ForEach([1, 2, 3], number => _ = grid + number);
        Assert.Equal(1, _device.Compiles);
    }

    [Fact]
    public void AFullDeviceFirstGivesUpWhatNobodyHolds()
    {
        _device.Capacity = 5 << 20;
        NDarray x = ND.Zeros<float>([1 << 18]).ToDevice(_device.Device);
        for (int i = 0; i < 30; i++)
        {
            x += 1;
        }

        Assert.Throws<InsufficientMemoryException>(() => x.Tile(8));
        Assert.Equal(30, x[0].Item());
    }
}
