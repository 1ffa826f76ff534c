using System.Runtime.InteropServices;

namespace NDNet.Gpu;

/// <summary>NVIDIA's compiler for kernels, which needs no GPU. Any number of threads may use it.</summary>
internal sealed unsafe class Nvrtc(Exports exports)
{
    public readonly delegate* unmanaged<int*, int*, int> Version = (delegate* unmanaged<int*, int*, int>)exports.Find();

    public readonly delegate* unmanaged<int*, int> GetNumSupportedArchs = (delegate* unmanaged<int*, int>)exports.Find();

    public readonly delegate* unmanaged<int*, int> GetSupportedArchs = (delegate* unmanaged<int*, int>)exports.Find();

    public readonly delegate* unmanaged<nint*, byte*, byte*, int, byte**, byte**, int> CreateProgram =
        (delegate* unmanaged<nint*, byte*, byte*, int, byte**, byte**, int>)exports.Find();

    public readonly delegate* unmanaged<nint, int, byte**, int> CompileProgram =
        (delegate* unmanaged<nint, int, byte**, int>)exports.Find();

    public readonly delegate* unmanaged<nint*, int> DestroyProgram = (delegate* unmanaged<nint*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, nuint*, int> GetProgramLogSize = (delegate* unmanaged<nint, nuint*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, byte*, int> GetProgramLog = (delegate* unmanaged<nint, byte*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, nuint*, int> GetCUBINSize = (delegate* unmanaged<nint, nuint*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, byte*, int> GetCUBIN = (delegate* unmanaged<nint, byte*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, nuint*, int> GetPTXSize = (delegate* unmanaged<nint, nuint*, int>)exports.Find();

    public readonly delegate* unmanaged<nint, byte*, int> GetPTX = (delegate* unmanaged<nint, byte*, int>)exports.Find();

    /// <summary>Such as 13.0.</summary>
    public Version Release
    {
        get
        {
            int major = 0, minor = 0;
            _ = Version(&major, &minor);
            return new(major, minor);
        }
    }

    /// <summary>The library of a major version of CUDA; null if it is nowhere.</summary>
    public static Nvrtc? Find(CudaFolders folders, int major)
    {
        bool isWindows = OperatingSystem.IsWindows();
        foreach (string path in folders.Candidates(isWindows ? $"nvrtc64_{major}0_0.dll" : $"libnvrtc.so.{major}"))
        {
            if (Exports.TryBind(path, "nvrtc", exports => new Nvrtc(exports)) is { } nvrtc)
            {
                // It asks the system for this companion by name, and the system does not look in pip's folders.
                int minor = nvrtc.Release.Minor;
                string builtins = isWindows ? $"nvrtc-builtins64_{major}{minor}.dll" : $"libnvrtc-builtins.so.{major}.{minor}";
                _ = NativeLibrary.TryLoad(Path.Join(Path.GetDirectoryName(path), builtins), out _);
                return nvrtc;
            }
        }

        return null;
    }

    /// <summary>
    /// What to compile to for a compute capability such as 90: machine code, or for a GPU that the compiler does not know, PTX of
    /// an older one, which the driver translates. Null if the GPU is too old.
    /// </summary>
    public string? TargetFor(int capability)
    {
        int count = 0;
        _ = GetNumSupportedArchs(&count);
        int[] known = new int[count];
        fixed (int* first = known)
        {
            _ = GetSupportedArchs(first);
        }

        int nearest = known.Where(each => each <= capability).DefaultIfEmpty().Max();
        return nearest == 0 ? null : nearest == capability ? $"sm_{nearest}" : $"compute_{nearest}";
    }

    /// <summary>Nothing is fused that the source does not fuse. By default, division and roots are exact, and subnormals stay.</summary>
    public static string[] OptionsFor(string target) => [$"--gpu-architecture={target}", "--fmad=false", "--disable-warnings"];

    /// <returns>What the driver loads, which is empty if the source is at fault, and all that the compiler said.</returns>
    public (byte[] Image, string Log) Compile(string source, string[] options)
    {
        nint program = 0;
        nint[] texts = Array.ConvertAll(options, Marshal.StringToCoTaskMemUTF8);
        try
        {
            fixed (byte* text = NativeText.Terminated(source))
            fixed (nint* first = texts)
            {
                int status = CreateProgram(&program, text, null, 0, null, null);
                status = status == 0 ? CompileProgram(program, texts.Length, (byte**)first) : status;
                string log = NativeText.Decode(Fetch(program, GetProgramLogSize, GetProgramLog));
                if (status != 0)
                {
                    return ([], $"{log}\n(NVRTC {Release} gave error {status})");
                }

                byte[] machineCode = Fetch(program, GetCUBINSize, GetCUBIN);
                return (machineCode.Length > 0 ? machineCode : Fetch(program, GetPTXSize, GetPTX), log);
            }
        }
        finally
        {
            _ = DestroyProgram(&program);
            Array.ForEach(texts, Marshal.FreeCoTaskMem);
        }
    }

    private static byte[] Fetch(nint program, delegate* unmanaged<nint, nuint*, int> measure, delegate* unmanaged<nint, byte*, int> copy)
    {
        nuint size = 0;
        byte[] bytes = new byte[measure(program, &size) == 0 ? size : 0];
        fixed (byte* first = bytes)
        {
            return bytes.Length > 0 && copy(program, first) == 0 ? bytes : [];
        }
    }
}
