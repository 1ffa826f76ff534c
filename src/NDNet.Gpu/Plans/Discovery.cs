namespace NDNet.Gpu;

/// <summary>Finds the devices of each host, without opening any.</summary>
internal static class Discovery
{
    /// <returns>The devices, and for each host that has none, a sentence that says why and what to install.</returns>
    public static (IReadOnlyList<Device> Devices, IReadOnlyList<string> Advice) Find()
    {
        List<Device> devices = [];
        List<string> advice = [];
        FindCuda(CudaDriver.DefaultPath, CudaFolders.Default, devices, advice);
        FindOpenCL(OpenCLLibrary.DefaultPath, devices, advice);
        return (devices, advice);
    }

    public static void FindCuda(string driver, CudaFolders folders, List<Device> devices, List<string> advice) => devices.AddRange(
        CudaDevice.List(driver, folders, advice).Select(each => new Device(
            each.Name, each.Description, each.Limits.MemoryBytes, isGpu: true, device => GpuBackend.Open(device, new CudaHost(each)))));

    public static void FindOpenCL(string path, List<Device> devices, List<string> advice)
    {
        if (OpenCLLibrary.TryLoad(path) is not { } library)
        {
            advice.Add(
                $"OpenCL's library {path} could not be loaded: install your GPU's driver, and on Linux the OpenCL loader "
                + $"(ocl-icd-libopencl1, or ocl-icd from conda-forge), or name the library in {OpenCLLibrary.PathVariable}.");
            return;
        }

        List<OpenCLDevice> found = OpenCLDevice.List(library);
        if (!found.Exists(device => device.IsGpu))
        {
            advice.Add(
                "OpenCL lists no GPU: install your GPU's driver. In a container with an NVIDIA GPU, the file "
                + "/etc/OpenCL/vendors/nvidia.icd must hold the line libnvidia-opencl.so.1.");
        }

        foreach (var (index, each) in found.Index())
        {
            string name = FormattableString.Invariant($"opencl:{index}");
            GpuBackend Open(Device device) => GpuBackend.Open(device, new OpenCLHost(name, each));
            devices.Add(new(name, each.Description, each.Limits.MemoryBytes, each.IsGpu, Open) { IsIntegrated = each.IsIntegrated });
        }
    }
}
