using System.Runtime.InteropServices;

namespace NDNet.Gpu;

/// <summary>The functions of CUDA's driver API that NDNet calls. Tests hold these, and the enums below, to cuda.h.</summary>
internal sealed unsafe class CudaDriver(Exports exports)
{
    public readonly delegate* unmanaged<uint, CudaResult> Init = (delegate* unmanaged<uint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<int*, CudaResult> DriverGetVersion = (delegate* unmanaged<int*, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<CudaResult, byte**, CudaResult> GetErrorName =
        (delegate* unmanaged<CudaResult, byte**, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<int*, CudaResult> DeviceGetCount = (delegate* unmanaged<int*, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<int*, int, CudaResult> DeviceGet = (delegate* unmanaged<int*, int, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<byte*, int, int, CudaResult> DeviceGetName =
        (delegate* unmanaged<byte*, int, int, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nuint*, int, CudaResult> DeviceTotalMem_v2 =
        (delegate* unmanaged<nuint*, int, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<int*, CudaProperty, int, CudaResult> DeviceGetAttribute =
        (delegate* unmanaged<int*, CudaProperty, int, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint*, int, CudaResult> DevicePrimaryCtxRetain =
        (delegate* unmanaged<nint*, int, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint, CudaResult> CtxPushCurrent_v2 = (delegate* unmanaged<nint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint*, CudaResult> CtxPopCurrent_v2 = (delegate* unmanaged<nint*, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint*, uint, CudaResult> StreamCreate =
        (delegate* unmanaged<nint*, uint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint, CudaResult> StreamSynchronize = (delegate* unmanaged<nint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<ulong*, nuint, CudaResult> MemAlloc_v2 =
        (delegate* unmanaged<ulong*, nuint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<byte**, nuint, CudaResult> MemAllocHost_v2 =
        (delegate* unmanaged<byte**, nuint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<ulong, CudaResult> MemFree_v2 = (delegate* unmanaged<ulong, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<ulong, void*, nuint, nint, CudaResult> MemcpyHtoDAsync_v2 =
        (delegate* unmanaged<ulong, void*, nuint, nint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<void*, ulong, nuint, nint, CudaResult> MemcpyDtoHAsync_v2 =
        (delegate* unmanaged<void*, ulong, nuint, nint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<ulong, ulong, nuint, nint, CudaResult> MemcpyDtoDAsync_v2 =
        (delegate* unmanaged<ulong, ulong, nuint, nint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint*, void*, CudaResult> ModuleLoadData =
        (delegate* unmanaged<nint*, void*, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint*, nint, byte*, CudaResult> ModuleGetFunction =
        (delegate* unmanaged<nint*, nint, byte*, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint, uint, uint, uint, uint, uint, uint, uint, nint, void**, void**, CudaResult> LaunchKernel =
        (delegate* unmanaged<nint, uint, uint, uint, uint, uint, uint, uint, nint, void**, void**, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint, CudaCaptureMode, CudaResult> StreamBeginCapture_v2 =
        (delegate* unmanaged<nint, CudaCaptureMode, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint, nint*, CudaResult> StreamEndCapture =
        (delegate* unmanaged<nint, nint*, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint*, nint, ulong, CudaResult> GraphInstantiateWithFlags =
        (delegate* unmanaged<nint*, nint, ulong, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint, CudaResult> GraphDestroy = (delegate* unmanaged<nint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint, nint, CudaResult> GraphLaunch = (delegate* unmanaged<nint, nint, CudaResult>)exports.Find();

    public readonly delegate* unmanaged<nint, CudaResult> GraphExecDestroy = (delegate* unmanaged<nint, CudaResult>)exports.Find();

    /// <summary>The library, which comes with the GPU's driver.</summary>
    public static string DefaultPath => OperatingSystem.IsWindows() ? "nvcuda.dll" : "libcuda.so.1";

    /// <summary>The newest CUDA that it runs programs of.</summary>
    public int MajorVersion
    {
        get
        {
            int version = 0;
            _ = DriverGetVersion(&version);
            return version / 1000;
        }
    }

    /// <summary>Null if there is no such library, or if it is too old to have all the functions.</summary>
    public static CudaDriver? TryLoad(string path) => Exports.TryBind(path, "cu", exports => new CudaDriver(exports));

    /// <summary>Such as CUDA_ERROR_NO_DEVICE.</summary>
    public string NameOf(CudaResult result)
    {
        byte* name = null;
        _ = GetErrorName(result, &name);
        return Marshal.PtrToStringUTF8((nint)name) ?? FormattableString.Invariant($"CUDA error {(int)result}");
    }
}

/// <summary>The values of CUresult that NDNet tells apart.</summary>
internal enum CudaResult
{
    Success = 0,
    OutOfMemory = 2,

    // After any of the rest, the context is of no more use.
    Deinitialized = 4,
    EccUncorrectable = 214,
    NvlinkUncorrectable = 220,
    Contained = 226,
    IllegalAddress = 700,
    LaunchTimeout = 702,
    ContextIsDestroyed = 709,
    Assert = 710,
    HardwareStackError = 714,
    IllegalInstruction = 715,
    MisalignedAddress = 716,
    InvalidAddressSpace = 717,
    InvalidPc = 718,
    LaunchFailed = 719,
    MpsClientTerminated = 810,
    ExternalDevice = 911,
    Unknown = 999,
}

/// <summary>CUdevice_attribute.</summary>
internal enum CudaProperty
{
    MultiprocessorCount = 16,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
}

/// <summary>CUstream_flags.</summary>
internal enum CudaStreamKind
{
    /// <summary>It does not wait for the default stream, on which other libraries in the process may work.</summary>
    NonBlocking = 1,
}

/// <summary>CUstreamCaptureMode.</summary>
internal enum CudaCaptureMode
{
    /// <summary>No thread is forbidden to allocate meanwhile, as cuBLAS and other libraries may.</summary>
    Relaxed = 2,
}
