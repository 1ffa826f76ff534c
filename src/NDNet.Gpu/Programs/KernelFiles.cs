using System.Collections.Concurrent;
using System.Text.RegularExpressions;

namespace NDNet.Gpu;

/// <summary>The files of the folder Kernels, which the assembly carries. Each is known by its name alone.</summary>
internal static partial class KernelFiles
{
    private static readonly ConcurrentDictionary<string, string> Texts = new();

    public static IEnumerable<string> Names => typeof(KernelFiles).Assembly.GetManifestResourceNames();

    /// <summary>With the text of each file that it includes in the place of the first line that does so.</summary>
    public static string Read(string name) => Texts.GetOrAdd(name, static name => Expand(name, []));

    /// <summary>As <see cref="Read"/>, but it leaves out the files that were included already, and adds to those.</summary>
    public static string Expand(string name, HashSet<string> included)
    {
        if (!included.Add(name))
        {
            return "";
        }

        using var reader = new StreamReader(
            typeof(KernelFiles).Assembly.GetManifestResourceStream(name) ?? throw Errors.State($"There is no kernel file {name}."));
        return Include().Replace(reader.ReadToEnd(), line => Expand(line.Groups[1].Value, included));
    }

    [GeneratedRegex("""(?m)^#include "(.+)"$""")]
    private static partial Regex Include();
}
