using System.Globalization;
using System.Text;

namespace NDNet.Gpu;

/// <summary>
/// Writes the program for one kernel. Drivers take only buffers and numbers, so each parameter becomes some of those, and a
/// line that puts it together again: a pointer from a buffer and an offset, and a list from its items.
/// </summary>
internal static class ProgramText
{
    /// <summary>Stands where a host's prelude goes.</summary>
    public const string PreludeLine = "#include <prelude>\n";

    /// <param name="kernel">The kernel.</param>
    /// <param name="counts">For each parameter, the number of its items; 0 for a pointer that is null.</param>
    /// <param name="groupSize">The work-items in a group.</param>
    /// <param name="index">What idx is.</param>
    /// <param name="hasFloat64">Whether the device computes in float64.</param>
    public static string Write(DeviceKernel kernel, int[] counts, int groupSize, DType index, bool hasFloat64)
    {
        KernelSource source = kernel.Source;
        var text = new StringBuilder();
        foreach (var (macro, code) in kernel.With("GROUP_SIZE", groupSize).With("INDEX_TYPE", index).With("HAS_F64", hasFloat64).Macros)
        {
            text.Append(CultureInfo.InvariantCulture, $"#define {macro} {code}\n");
        }

        text.Append(PreludeLine).Append(source.Context).Append("\n\n");
        List<string> raw = [];
        var setUp = new StringBuilder();
        foreach (var (parameter, count) in source.Parameters.Zip(counts))
        {
            string name = parameter.Name;
            string[] items = [.. Enumerable.Range(0, count).Select(item => Unpack(parameter, $"{name}_{item}_", raw))];
            string value = parameter.IsList ? $"[{count}] = {{{string.Join(", ", items)}}}" : $" = {items.FirstOrDefault("0")}";
            setUp.Append(CultureInfo.InvariantCulture, $"    {parameter.Declaration} {name}{value};\n");
            if (source.Loads(name) && !kernel.Macros.ContainsKey($"LOAD_{name}(i)"))
            {
                text.Append(CultureInfo.InvariantCulture, $"#define LOAD_{name}(i_) {name}[i_]\n");
            }

            if (source.Stores(name) && !kernel.Macros.ContainsKey($"STORE_{name}(i, value)"))
            {
                text.Append(CultureInfo.InvariantCulture, $"#define STORE_{name}(i_, value_) {name}[i_] = (value_)\n");
            }
        }

        return $"{text}KERNEL void {source.Name}({string.Join(", ", raw)})\n{{\n{setUp}{source.Body}}}\n";
    }

    /// <summary>Adds the driver's parameters for one item, and gives the item in terms of those.</summary>
    private static string Unpack(Parameter parameter, string name, List<string> raw)
    {
        if (parameter.IsCheck)
        {
            raw.Add($"GLOBAL i32* {name}buffer, i64 {name}offset, i32 {name}code");
            return $"{{{name}buffer + {name}offset, {name}code}}";
        }

        raw.Add(parameter.IsPointer ? $"{parameter.Declaration} {name}buffer, i64 {name}offset" : $"{parameter.Type} {name}");
        return parameter.IsPointer ? $"{name}buffer + {name}offset" : name;
    }
}
