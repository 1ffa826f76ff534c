using System.Runtime.InteropServices;

namespace NDNet.Gpu;

/// <summary>The functions of OpenCL 1.2 that NDNet calls, found in a library at run time.</summary>
internal sealed unsafe class OpenCLLibrary(Exports exports)
{
    /// <summary>The variable that names a library to use in place of the system's.</summary>
    public const string PathVariable = "NDNET_OPENCL";

    public readonly delegate* unmanaged<uint, nint*, uint*, int> GetPlatformIDs =
        (delegate* unmanaged<uint, nint*, uint*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, ulong, uint, nint*, uint*, int> GetDeviceIDs =
        (delegate* unmanaged<nint, ulong, uint, nint*, uint*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, uint, nuint, void*, nuint*, int> GetDeviceInfo =
        (delegate* unmanaged<nint, uint, nuint, void*, nuint*, int>)exports.Find();

    public readonly delegate* unmanaged<nint*, uint, nint*, void*, void*, int*, nint> CreateContext =
        (delegate* unmanaged<nint*, uint, nint*, void*, void*, int*, nint>)exports.Find();

    public readonly delegate* unmanaged<nint, nint, ulong, int*, nint> CreateCommandQueue =
        (delegate* unmanaged<nint, nint, ulong, int*, nint>)exports.Find();

    public readonly delegate* unmanaged<nint, ulong, nuint, void*, int*, nint> CreateBuffer =
        (delegate* unmanaged<nint, ulong, nuint, void*, int*, nint>)exports.Find();

    public readonly delegate* unmanaged<nint, int> ReleaseMemObject = (delegate* unmanaged<nint, int>)exports.Find();

    public readonly delegate* unmanaged<nint, nint, uint, nuint, nuint, void*, uint, void*, void*, int> EnqueueWriteBuffer =
        (delegate* unmanaged<nint, nint, uint, nuint, nuint, void*, uint, void*, void*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, nint, uint, nuint, nuint, void*, uint, void*, void*, int> EnqueueReadBuffer =
        (delegate* unmanaged<nint, nint, uint, nuint, nuint, void*, uint, void*, void*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, nint, nint, nuint, nuint, nuint, uint, void*, void*, int> EnqueueCopyBuffer =
        (delegate* unmanaged<nint, nint, nint, nuint, nuint, nuint, uint, void*, void*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, uint, byte**, nuint*, int*, nint> CreateProgramWithSource =
        (delegate* unmanaged<nint, uint, byte**, nuint*, int*, nint>)exports.Find();

    public readonly delegate* unmanaged<nint, uint, nint*, nuint*, byte**, int*, int*, nint> CreateProgramWithBinary =
        (delegate* unmanaged<nint, uint, nint*, nuint*, byte**, int*, int*, nint>)exports.Find();

    public readonly delegate* unmanaged<nint, uint, nint*, byte*, void*, void*, int> BuildProgram =
        (delegate* unmanaged<nint, uint, nint*, byte*, void*, void*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, nint, uint, nuint, void*, nuint*, int> GetProgramBuildInfo =
        (delegate* unmanaged<nint, nint, uint, nuint, void*, nuint*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, uint, nuint, void*, nuint*, int> GetProgramInfo =
        (delegate* unmanaged<nint, uint, nuint, void*, nuint*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, int> ReleaseProgram = (delegate* unmanaged<nint, int>)exports.Find();

    public readonly delegate* unmanaged<nint, byte*, int*, nint> CreateKernel =
        (delegate* unmanaged<nint, byte*, int*, nint>)exports.Find();

    public readonly delegate* unmanaged<nint, uint, nuint, void*, int> SetKernelArg =
        (delegate* unmanaged<nint, uint, nuint, void*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, nint, uint, nuint*, nuint*, nuint*, uint, void*, void*, int> EnqueueNDRangeKernel =
        (delegate* unmanaged<nint, nint, uint, nuint*, nuint*, nuint*, uint, void*, void*, int>)exports.Find();

    /// <summary>The library that <see cref="PathVariable"/> names, or else the system's.</summary>
    public static string DefaultPath => Environment.GetEnvironmentVariable(PathVariable) is { Length: > 0 } path ? path
        : OperatingSystem.IsWindows() ? "OpenCL.dll"
        : OperatingSystem.IsMacOS() ? "/System/Library/Frameworks/OpenCL.framework/OpenCL"
        : "libOpenCL.so.1";

    /// <summary>Null if there is no such library, or if it lacks a function.</summary>
    public static OpenCLLibrary? TryLoad(string path)
    {
        KeepDivisionErrors();
        return Exports.TryBind(path, "cl", exports => new OpenCLLibrary(exports));
    }

    /// <summary>
    /// PoCL would replace .NET's handler of SIGFPE, and a division by zero in C# would then end the process. Outside Windows,
    /// .NET sets variables only in its own copy of the environment.
    /// </summary>
    private static void KeepDivisionErrors()
    {
        if (NativeLibrary.TryGetExport(NativeLibrary.GetMainProgramHandle(), "setenv", out nint setenv))
        {
            fixed (byte* name = "POCL_SIGFPE_HANDLER\0"u8, value = "0\0"u8)
            {
                _ = ((delegate* unmanaged<byte*, byte*, int, int>)setenv)(name, value, 0);
            }
        }
    }
}
