using NDNet.Gpu;

namespace NDNet.Tests.Gpu;

/// <summary>The device under test, under its own limits and under lower ones. Without one, every test that needs it fails.</summary>
internal static class TestDevices
{
    /// <summary>The variable that names the device, such as cuda:0. By default it is the first of OpenCL's.</summary>
    public const string Variable = "NDNET_TEST_DEVICE";

    private static readonly Lazy<GpuBackend> Opened = new(Open);
    private static readonly Lazy<GpuBackend> Lowered = new(() => With(Usual.Limits with
    {
        GroupSize = 16,
        LocalBytes = 4 << 10,
        ComputeUnits = 1,
        ArgumentBytes = 1024,
        HasFloat64 = false,
        WideIndicesFrom = 0,
    }));

    private static readonly Lazy<GpuBackend> Checked = new(() => With(Opened.Value.Limits with { IsolatesArrays = IsSimulated }));

    /// <summary>Where Oclgrind writes what it finds. Set only in the pass that runs on it.</summary>
    public static string? SimulatorLog => Environment.GetEnvironmentVariable("OCLGRIND_LOG");

    /// <summary>Whether the device is Oclgrind, which is thousands of times slower.</summary>
    public static bool IsSimulated => SimulatorLog is not null;

    /// <summary>The tests that suit any device, which benchmarks/GpuReport runs too. It keeps only those of this namespace.</summary>
    public static IEnumerable<Type> Classes => typeof(TestDevices).Assembly.GetTypes().Where(type => type.CustomAttributes.Any(each =>
        each.AttributeType == typeof(TraitAttribute) && each.ConstructorArguments[1].Value is "Gpu" or "GpuLarge"));

    public static string Driver => Usual.Host.Identity + (Usual.Host.HasVendorProduct ? "\nwith the vendor's products" : "");

    public static GpuBackend Usual => Checked.Value;

    /// <summary>Groups of 16, 4 kB of local memory, few arguments, no float64, and 64-bit indices.</summary>
    public static GpuBackend Small => Lowered.Value;

    /// <summary>The same device under other limits, and perhaps with other lowerings.</summary>
    public static GpuBackend With(DeviceLimits limits, LoweringTable? lowerings = null) =>
        Named(device => new(device, Opened.Value.Host, Opened.Value.Programs, limits) { Lowerings = lowerings ?? Lowerings.All });

    /// <summary>Opens a new device that has the first one's name.</summary>
    public static GpuBackend Named(Func<Device, GpuBackend> open)
    {
        Device real = Opened.Value.Device;
        return (GpuBackend)new Device(real.Name, real.Description, real.Memory, isGpu: false, open).Backend;
    }

    private static GpuBackend Open()
    {
        string name = !IsSimulated && Environment.GetEnvironmentVariable(Variable) is { } named ? named : "opencl:0";
        var (found, advice) = Discovery.Find();
        Device[] devices = [.. found.Where(device => device.Name == name)];
        Assert.True(devices.Length > 0, $"These tests need {name}. `python dev.py test` brings opencl:0. {string.Join(' ', advice)}");
        Assert.Equal(IsSimulated, devices[0].Description.Contains("Oclgrind", StringComparison.Ordinal));
        return (GpuBackend)devices[0].Backend;
    }
}
