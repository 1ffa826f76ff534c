using System.Runtime.InteropServices;
using NDNet.Gpu;

namespace NDNet.Tests.Gpu.Cuda;

/// <summary>mock_driver.c, loaded afresh from a folder of its own, where it also passes for cuBLAS. NVRTC is the real one.</summary>
internal sealed unsafe class MockDriver : IDisposable
{
    private static readonly Lazy<byte[]> Built = new(Build);

    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ndnet-");
    private readonly nint _library;

    public MockDriver()
    {
        File.WriteAllBytes(LibraryPath, Built.Value);
        _library = NativeLibrary.Load(LibraryPath);
    }

    public string Folder => _folder.FullName;

    /// <summary>Under the driver's own name, NVRTC would take it for the real one, and call what it lacks.</summary>
    public string LibraryPath => Path.Join(Folder, "libcublas.so.13");

    public CudaFolders Folders => new([Folder, Toolkit.Root]);

    /// <summary>How many contexts the calling thread has pushed.</summary>
    public int ContextDepth => ((delegate* unmanaged<int>)NativeLibrary.GetExport(_library, "mock_context_depth"))();

    /// <summary>One of the mock's settings or counters.</summary>
    public ref int this[string name] => ref *(int*)NativeLibrary.GetExport(_library, $"mock_{name}");

    public CudaHost Open(int ordinal = 0) => new(CudaDevice.List(LibraryPath, Folders, [])[ordinal]);

    /// <summary>With no self-check, which kernels that do nothing would fail.</summary>
    public GpuBackend OpenBackend()
    {
        CudaHost host = Open();
        return (GpuBackend)new Device(host.Name, "Mock", host.Limits.MemoryBytes, isGpu: false, device =>
            new GpuBackend(device, host, new(host, folder: null), host.Limits)).Backend;
    }

    public void Dispose()
    {
        _folder.Delete(recursive: true);
        Assert.Equal((0, 0), (this["misuses"], ContextDepth));
    }

    private static byte[] Build()
    {
        string library = Path.GetTempFileName();
        try
        {
            string source = File.ReadAllText(Path.Join(AppContext.BaseDirectory, "mock_driver.c"));
            Toolkit.CompileC(source, "-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", library);
            return File.ReadAllBytes(library);
        }
        finally
        {
            File.Delete(library);
        }
    }
}
