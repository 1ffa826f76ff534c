namespace NDNet.Gpu;

/// <summary>A GPU that the CUDA driver lists. Asking about it opens nothing.</summary>
/// <param name="Driver">Lists it.</param>
/// <param name="Ordinal">Its number there.</param>
/// <param name="Folders">Where its libraries are.</param>
internal sealed unsafe record CudaDevice(CudaDriver Driver, int Ordinal, CudaFolders Folders)
{
    /// <summary>The versions of CUDA whose libraries NDNet knows, best first. A driver runs those up to its own.</summary>
    private static readonly int[] Majors = [13, 12];

    public string Name => FormattableString.Invariant($"cuda:{Ordinal}");

    public int Handle
    {
        get
        {
            int handle = 0;
            _ = Driver.DeviceGet(&handle, Ordinal);
            return handle;
        }
    }

    public string Description
    {
        get
        {
            byte[] text = new byte[256];
            fixed (byte* first = text)
            {
                _ = Driver.DeviceGetName(first, text.Length, Handle);
            }

            return NativeText.Decode(text);
        }
    }

    /// <summary>The kernels are written for groups of 256. Every GPU has 48 kB for static arrays, and 4 kB for arguments.</summary>
    public DeviceLimits Limits
    {
        get
        {
            nuint bytes = 0;
            _ = Driver.DeviceTotalMem_v2(&bytes, Handle);
            return new()
            {
                GroupSize = 256,
                LocalBytes = 48 << 10,
                ComputeUnits = Ask(CudaProperty.MultiprocessorCount),
                MemoryBytes = (long)bytes,
                BufferBytes = (long)bytes,
                ArgumentBytes = 4096,
                HasFloat64 = true,
            };
        }
    }

    /// <summary>Such as 90.</summary>
    private int Capability => 10 * Ask(CudaProperty.ComputeCapabilityMajor) + Ask(CudaProperty.ComputeCapabilityMinor);

    private IEnumerable<int> UsableMajors => Majors.Where(major => major <= Driver.MajorVersion);

    /// <summary>The GPUs that can be used. For each reason why one cannot, the advice gains a sentence.</summary>
    public static List<CudaDevice> List(string driverPath, CudaFolders folders, List<string> advice)
    {
        if (CudaDriver.TryLoad(driverPath) is not { } driver || driver.MajorVersion < Majors[^1])
        {
            advice.Add($"There is no driver for CUDA {Majors[^1]} or later ({driverPath}): for an NVIDIA GPU, install a current driver.");
            return [];
        }

        int count = 0;
        CudaResult result = driver.Init(0);
        result = result == CudaResult.Success ? driver.DeviceGetCount(&count) : result;
        if (count == 0)
        {
            advice.Add($"The CUDA driver lists no GPU ({driver.NameOf(result)}): see what nvidia-smi says, and CUDA_VISIBLE_DEVICES.");
        }

        var devices = Enumerable.Range(0, count).Select(ordinal => new CudaDevice(driver, ordinal, folders))
            .ToLookup(device => device.FindCompiler() is not null);
        advice.AddRange(devices[false].Select(device => device.ExplainMissingCompiler()));
        return [.. devices[true]];
    }

    /// <summary>The newest NVRTC that both the driver and the GPU can take, and what it must compile to.</summary>
    public (Nvrtc Compiler, string Target)? FindCompiler()
    {
        foreach (int major in UsableMajors)
        {
            if (Nvrtc.Find(Folders, major) is { } nvrtc && nvrtc.TargetFor(Capability) is { } target)
            {
                return (nvrtc, target);
            }
        }

        return null;
    }

    private string ExplainMissingCompiler()
    {
        // CUDA 13 has dropped the GPUs before Turing.
        int major = Capability < 75 ? 12 : UsableMajors.First();
        string package = major == 12 ? "nvidia-cuda-nvrtc-cu12" : $"nvidia-cuda-nvrtc=={major}.*";
        return $"{Name} ({Description}) needs NVRTC {major}, which is no part of the driver: pip install \"{package}\", or install "
            + $"cuda-nvrtc={major} from conda-forge, or the CUDA toolkit. If you have it, name its folder in {CudaFolders.PathVariable}.";
    }

    private int Ask(CudaProperty property)
    {
        int value = 0;
        _ = Driver.DeviceGetAttribute(&value, property, Handle);
        return value;
    }
}
