using System.Collections.Concurrent;
using System.Security.Cryptography;
using System.Text;

namespace NDNet.Gpu;

/// <summary>
/// A device's compiled kernels. Each is a program of its own, so every plan and every shape that needs it shares it, and later
/// processes find it on disk.
/// </summary>
/// <param name="host">Compiles them.</param>
/// <param name="folder">Where they are kept; null for nowhere.</param>
internal sealed class ProgramCache(Host host, string? folder)
{
    /// <summary>The variable that names the folder.</summary>
    public const string FolderVariable = "NDNET_KERNEL_CACHE";

    private readonly ConcurrentDictionary<string, CompiledKernel> _kernels = new();
    private readonly Lock _compiling = new();

    public static string? DefaultFolder => Environment.GetEnvironmentVariable(FolderVariable) is { Length: > 0 } named ? named
        : Environment.GetFolderPath(Environment.SpecialFolder.LocalApplicationData, Environment.SpecialFolderOption.DoNotVerify)
            is { Length: > 0 } data ? Path.Join(data, "ndnet", "kernels")
        : null;

    /// <summary>Each program so far, without a prelude.</summary>
    public ICollection<string> Programs => _kernels.Keys;

    /// <summary>How many programs were compiled, and not found.</summary>
    public int Compilations { get; private set; }

    /// <summary>The whole source of a program, for the compiler that a prelude serves.</summary>
    public static string WithPrelude(string prelude, string program) =>
        program.Replace(ProgramText.PreludeLine, KernelFiles.Read(prelude) + KernelFiles.Read("dialect.cl"), StringComparison.Ordinal);

    /// <param name="program">A <see cref="ProgramText"/>.</param>
    /// <param name="name">Its kernel.</param>
    public CompiledKernel Get(string program, string name)
    {
        if (_kernels.TryGetValue(program, out CompiledKernel? known))
        {
            return known;
        }

        lock (_compiling)
        {
            return _kernels.GetOrAdd(program, _ => LoadOrCompile(WithPrelude(host.Prelude, program), name));
        }
    }

    private CompiledKernel LoadOrCompile(string source, string name)
    {
        string key = Convert.ToHexStringLower(SHA256.HashData(Encoding.UTF8.GetBytes($"{host.Identity}\n{source}")));
        string? path = folder is null ? null : Path.Join(folder, key);
        if (path is not null && Read(path) is { } binary && host.Load(binary, name) is { } loaded)
        {
            return loaded;
        }

        CompiledKernel kernel = host.Compile(source, name);
        Compilations++;
        if (path is not null && kernel.Binary() is { Length: > 0 } compiled)
        {
            Write(path, compiled);
        }

        return kernel;
    }

    /// <summary>A file starts with the hash of the rest, since a driver may crash on a binary that is cut short or damaged.</summary>
    private static byte[]? Read(string path)
    {
        const int Head = SHA256.HashSizeInBytes;
        try
        {
            byte[] file = File.Exists(path) ? File.ReadAllBytes(path) : [];
            return file.Length > Head && SHA256.HashData(file.AsSpan(Head)).AsSpan().SequenceEqual(file.AsSpan(0, Head))
                ? file[Head..]
                : null;
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            return null;
        }
    }

    private static void Write(string path, byte[] binary)
    {
        try
        {
            Directory.CreateDirectory(Path.GetDirectoryName(path)!);
            File.WriteAllBytes(path, [.. SHA256.HashData(binary), .. binary]);
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            // The next process compiles it again.
        }
    }
}
