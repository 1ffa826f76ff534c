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
    /// <param name="launches">How many launches it runs as one, each with its own arguments.</param>
    public static string Write(DeviceKernel kernel, int[] counts, int groupSize, DType index, bool hasFloat64, int launches = 1)
    {
        KernelSource source = kernel.Source;
        var text = new StringBuilder();
        foreach (var (macro, code) in kernel.With("GROUP_SIZE", groupSize).With("INDEX_TYPE", index).With("HAS_F64", hasFloat64).Macros)
        {
            text.Append(CultureInfo.InvariantCulture, $"#define {macro} {code}\n");
        }

        text.Append(PreludeLine).Append(source.Context).Append('\n');

        // An array whose elements are computed, or passed on, by work that has joined is no variable any more.
        (Parameter Parameter, int Count)[] variables = [.. source.Parameters.Zip(counts).Where(each => !IsJoined(kernel, each.First.Name))];
        foreach (string name in variables.Select(each => each.Parameter.Name))
        {
            text.Append(source.Loads(name) ? $"#define LOAD_{name}(i_) {name}[i_]\n" : "");
            text.Append(source.Stores(name) ? $"#define STORE_{name}(i_, value_) {name}[i_] = (value_)\n" : "");
        }

        List<string> raw = [];
        string setUp = launches == 1 ? SetUp(variables, raw) : SetUpBatch(variables, launches, raw);
        return $"{text}KERNEL void {source.Name}({string.Join(", ", raw)})\n{{\n{setUp}{source.Body}}}\n";
    }

    private static bool IsJoined(DeviceKernel kernel, string parameter) =>
        kernel.Macros.ContainsKey($"LOAD_{parameter}(i)") || kernel.Macros.ContainsKey($"STORE_{parameter}(i, value)");

    private static string SetUp((Parameter Parameter, int Count)[] variables, List<string> raw)
    {
        var text = new StringBuilder();
        foreach (var (parameter, count) in variables)
        {
            string[] items = [.. Enumerable.Range(0, count).Select(item => Unpack(parameter, $"{parameter.Name}_{item}_", raw))];
            string value = parameter.IsList ? $"[{count}] = {{{string.Join(", ", items)}}}" : $" = {items.FirstOrDefault("0")}";
            text.Append(CultureInfo.InvariantCulture, $"    {parameter.Declaration} {parameter.Name}{value};\n");
        }

        return text.ToString();
    }

    /// <summary>A group takes the arguments of the launch in whose range it lies, and counts from that range's start.</summary>
    private static string SetUpBatch((Parameter Parameter, int Count)[] variables, int launches, List<string> raw)
    {
        var text = new StringBuilder("    idx group_ = GROUP_ID;\n#undef GROUP_ID\n#define GROUP_ID group_\n");
        foreach (var (parameter, count) in variables)
        {
            string rest = parameter.IsList ? $"[{count}]" : count == 0 ? " = 0" : "";
            text.Append(CultureInfo.InvariantCulture, $"    {parameter.Declaration} {parameter.Name}{rest};\n");
        }

        for (int launch = 0; launch < launches; launch++)
        {
            string test = launch + 1 < launches ? $"if (group_ < start_{launch + 1}_) " : "";
            text.Append(CultureInfo.InvariantCulture, $"    {(launch > 0 ? "else " : "")}{test}{{\n");
            if (launch > 0)
            {
                raw.Add($"i32 start_{launch}_");
                text.Append(CultureInfo.InvariantCulture, $"        group_ -= start_{launch}_;\n");
            }

            foreach (var (parameter, count) in variables)
            {
                for (int item = 0; item < count; item++)
                {
                    string value = Unpack(parameter, $"{parameter.Name}_{launch}_{item}_", raw);
                    string target = parameter.IsList ? $"{parameter.Name}[{item}]" : parameter.Name;
                    text.Append(CultureInfo.InvariantCulture, $"        {target} = {value};\n");
                }
            }

            text.Append("    }\n");
        }

        return text.ToString();
    }

    /// <summary>Adds the driver's parameters for one item, and gives the item in terms of those.</summary>
    private static string Unpack(Parameter parameter, string name, List<string> raw)
    {
        if (parameter.IsCheck)
        {
            raw.Add($"GLOBAL i32* {name}buffer, i64 {name}offset, i32 {name}code");
            return $"check_at({name}buffer + {name}offset, {name}code)";
        }

        raw.Add(parameter.IsPointer ? $"{parameter.Declaration} {name}buffer, i64 {name}offset" : $"{parameter.Type} {name}");
        return parameter.IsPointer ? $"{name}buffer + {name}offset" : name;
    }
}
