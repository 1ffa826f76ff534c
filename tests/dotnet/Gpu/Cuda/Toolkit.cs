using System.Diagnostics;
using NDNet.Gpu;

namespace NDNet.Tests.Gpu.Cuda;

/// <summary>NVRTC and NVIDIA's headers, which need no GPU, and the system's C compiler. Without them, the tests here fail.</summary>
internal static class Toolkit
{
    public const string Includes = "#include <cuda.h>\n#include <nvrtc.h>\n#include <cublas_v2.h>\n";

    public static string Root => Environment.GetEnvironmentVariable(CudaFolders.PathVariable)
        ?? throw new InvalidOperationException("These tests need NVRTC and CUDA's headers, which `python dev.py test` brings.");

    public static Nvrtc Compiler =>
        field ??= Nvrtc.Find(new([Root]), 13) ?? throw new InvalidOperationException($"{Root} has no NVRTC 13.");

    /// <summary>Runs the C compiler on some source, and gives what it prints.</summary>
    public static string CompileC(string source, params string[] options)
    {
        IEnumerable<string> folders = Directory.GetDirectories(Root, "include", SearchOption.AllDirectories).Select(path => $"-I{path}");
        using Process compiler = Process.Start(new ProcessStartInfo("cc", ["-std=c11", .. folders, .. options, "-x", "c", "-"])
        {
            RedirectStandardInput = true,
            RedirectStandardOutput = true,
            RedirectStandardError = true,
        })!;
        Task<string> output = compiler.StandardOutput.ReadToEndAsync(), errors = compiler.StandardError.ReadToEndAsync();
        compiler.StandardInput.Write(source);
        compiler.StandardInput.Close();
        compiler.WaitForExit();
        return compiler.ExitCode == 0 ? output.Result : throw new InvalidDataException(errors.Result);
    }
}
