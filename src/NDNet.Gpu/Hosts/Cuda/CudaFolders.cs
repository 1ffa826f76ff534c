using System.Diagnostics.CodeAnalysis;

namespace NDNet.Gpu;

/// <summary>Where NVRTC and cuBLAS may be, since neither comes with the driver.</summary>
/// <param name="roots">Each is a CUDA toolkit, a conda or Python environment, a site-packages, or the libraries' own folder.</param>
internal sealed class CudaFolders(IEnumerable<string> roots)
{
    /// <summary>The variable that names a root to search first.</summary>
    public const string PathVariable = "NDNET_CUDA";

    /// <summary>Within a root, for Linux and then for Windows.</summary>
    private static readonly string[] Inner = ["", "lib64", "lib", "bin/x64", "bin", "Library/bin/x64", "Library/bin", "torch/lib"];

    public static CudaFolders Default
    {
        get
        {
            string?[] named =
            [
                Variable(PathVariable), OwnSitePackages(), Variable("VIRTUAL_ENV"), Variable("CONDA_PREFIX"), Variable("CUDA_PATH"),
                Variable("CUDA_HOME"), OperatingSystem.IsLinux() ? "/usr/local/cuda" : null,
            ];
            return new(named.OfType<string>());

            static string? Variable(string name) => Environment.GetEnvironmentVariable(name);
        }
    }

    /// <summary>The paths at which a library exists, and last its name alone, for the system to look for.</summary>
    public IEnumerable<string> Candidates(string file) => roots
        .Where(Directory.Exists)
        .SelectMany(root => SitePackagesIn(root).Prepend(root))
        .SelectMany(root => Inner.Select(inner => Path.Join(root, inner)).Concat(PipFoldersIn(root)))
        .Select(folder => Path.GetFullPath(Path.Join(folder, file)))
        .Where(File.Exists)
        .Append(file);

    private static IEnumerable<string> SitePackagesIn(string root) =>
        Subfolders(Path.Join(root, "lib"), "python3*").Append(Path.Join(root, "Lib")).Select(lib => Path.Join(lib, "site-packages"));

    /// <summary>pip gives each library of CUDA 12 a folder under nvidia, and those of CUDA 13 one together.</summary>
    private static IEnumerable<string> PipFoldersIn(string root) => Subfolders(Path.Join(root, "nvidia"), "*")
        .SelectMany(package => new[] { "lib", "bin", "bin/x86_64" }.Select(inner => Path.Join(package, inner)));

    private static string[] Subfolders(string folder, string pattern) =>
        Directory.Exists(folder) ? Directory.GetDirectories(folder, pattern, new EnumerationOptions()) : [];

    /// <summary>Where the Python package is installed, if this assembly is a part of it. Its environment need not be activated.</summary>
    [UnconditionalSuppressMessage("SingleFile", "IL3000", Justification = "A program in one file is not the Python package.")]
    private static string? OwnSitePackages() =>
        typeof(CudaFolders).Assembly.Location is { Length: > 0 } path
        && new FileInfo(path).Directory is { Name: "_lib", Parent: { Name: "ndnet", Parent: { } sitePackages } }
            ? sitePackages.FullName
            : null;
}
