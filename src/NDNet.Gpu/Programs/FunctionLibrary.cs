using System.Collections.Concurrent;
using System.Text;
using System.Text.RegularExpressions;

namespace NDNet.Gpu;

/// <summary>
/// Makes a file's functions, which are written for T, for one type. OpenCL C has no overloading, so gelu becomes gelu_f32, and
/// one kernel can use several types.
/// </summary>
internal static partial class FunctionLibrary
{
    private static readonly ConcurrentDictionary<string, HashSet<string>> Names = new();
    private static readonly ConcurrentDictionary<(string Code, string? File, DType DType), string> Specialized = new();

    /// <summary>Some code that may call the functions of a file.</summary>
    public static string Specialize(string code, string? file, DType dtype) => Specialized.GetOrAdd((code, file, dtype), static key =>
    {
        HashSet<string> functions = key.File is null ? [] : Names.GetOrAdd(key.File, FunctionsOf);
        string type = DeviceKernel.NameOf(key.DType);
        return Word().Replace(key.Code, word =>
            word.Value == "T" ? type : functions.Contains(word.Value) ? $"{word.Value}_{type}" : word.Value);
    });

    /// <summary>The functions of some files, each file once for each type.</summary>
    public static string Instantiate(IEnumerable<(string File, DType DType)> libraries)
    {
        var text = new StringBuilder();
        foreach (var files in libraries.GroupBy(library => DeviceKernel.NameOf(library.DType)))
        {
            HashSet<string> included = [];
            foreach (var (file, dtype) in files)
            {
                text.Append(Specialize(KernelFiles.Expand(file, included), file, dtype));
            }
        }

        return text.ToString();
    }

    private static HashSet<string> FunctionsOf(string file) =>
        [.. Function().Matches(KernelFiles.Read(file)).Select(function => function.Groups[1].Value)];

    [GeneratedRegex(@"(?m)^FUNCTION \w+ (\w+)\(")]
    private static partial Regex Function();

    [GeneratedRegex(@"\w+")]
    private static partial Regex Word();
}
