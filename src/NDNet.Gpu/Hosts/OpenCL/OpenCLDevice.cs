using System.Numerics;

namespace NDNet.Gpu;

/// <summary>A device that an OpenCL library lists. Asking about it opens nothing.</summary>
internal sealed unsafe class OpenCLDevice(OpenCLLibrary library, nint platform, nint handle)
{
    private const ulong GpuType = 1 << 2, AllTypes = 0xFFFFFFFF, RoundedDivision = 1 << 7;

    private enum Info : uint
    {
        Type = 0x1000,
        ComputeUnits = 0x1002,
        WorkGroupSize = 0x1004,
        AllocationSize = 0x1010,
        ParameterSize = 0x1017,
        SingleConfig = 0x101B,
        GlobalMemorySize = 0x101F,
        LocalMemorySize = 0x1023,
        CompilerAvailable = 0x1028,
        Name = 0x102B,
        Vendor = 0x102C,
        DriverVersion = 0x102D,
        Version = 0x102F,
        DoubleConfig = 0x1032,
        HostUnifiedMemory = 0x1035,
    }

    public OpenCLLibrary Library => library;

    public nint Platform => platform;

    public nint Handle => handle;

    public string Description => Text(Info.Name);

    /// <summary>A simulator calls itself every type at once.</summary>
    public bool IsGpu => (Number(Info.Type) & ~1UL) == GpuType;

    public bool IsIntegrated => Number(Info.HostUnifiedMemory) != 0;

    /// <summary>Whether it can round float32 quotients and roots correctly, as the processor does.</summary>
    public bool CanRoundDivision => (Number(Info.SingleConfig) & RoundedDivision) != 0;

    public string Identity => string.Join('\n', Description, Text(Info.Vendor), Text(Info.Version), Text(Info.DriverVersion));

    /// <summary>A kernel that needs many registers may not get the largest group that the device allows, but all give it 256.</summary>
    public DeviceLimits Limits => new()
    {
        GroupSize = 1 << BitOperations.Log2(Math.Min(Number(Info.WorkGroupSize), 256)),
        LocalBytes = (int)Math.Min(Number(Info.LocalMemorySize), 48 << 10),
        ComputeUnits = (int)Number(Info.ComputeUnits),
        MemoryBytes = (long)Number(Info.GlobalMemorySize),
        BufferBytes = (long)Number(Info.AllocationSize),
        ArgumentBytes = (int)Math.Min(Number(Info.ParameterSize), 4096),
        HasFloat64 = Number(Info.DoubleConfig) != 0,
    };

    /// <summary>The devices that can compile kernels, in the driver's order.</summary>
    public static List<OpenCLDevice> List(OpenCLLibrary library)
    {
        List<OpenCLDevice> devices = [];
        foreach (nint platform in Handles((count, to, found) => library.GetPlatformIDs(count, to, found)))
        {
            nint[] handles = Handles((count, to, found) => library.GetDeviceIDs(platform, AllTypes, count, to, found));
            devices.AddRange(handles.Select(device => new OpenCLDevice(library, platform, device)));
        }

        return devices.FindAll(device => device.Number(Info.CompilerAvailable) != 0);
    }

    /// <summary>Having none to list is an error to OpenCL.</summary>
    private static nint[] Handles(Lister list)
    {
        uint count = 0;
        nint[] handles = new nint[list(0, null, &count) == 0 ? count : 0];
        fixed (nint* first = handles)
        {
            return handles.Length > 0 && list(count, first, null) == 0 ? handles : [];
        }
    }

    /// <summary>Zero if the driver does not know the question.</summary>
    private ulong Number(Info info)
    {
        ulong number = 0;
        return library.GetDeviceInfo(handle, (uint)info, sizeof(ulong), &number, null) == 0 ? number : 0;
    }

    private string Text(Info info)
    {
        nuint size = 0;
        _ = library.GetDeviceInfo(handle, (uint)info, 0, null, &size);
        byte[] text = new byte[size];
        fixed (byte* first = text)
        {
            _ = library.GetDeviceInfo(handle, (uint)info, size, first, null);
        }

        return NativeText.Decode(text);
    }

    private delegate int Lister(uint count, nint* handles, uint* found);
}
