using System.Text.RegularExpressions;

namespace NDNet.Benchmarks;

/// <summary>The command line.</summary>
internal sealed record Options
{
    public const string Usage = """
        Checks NDNet's kernels against the CPU on each device of this machine, times its workloads, and writes a report.

          --device NAME      one device, such as cuda:0 or opencl:1
          --only PATTERN     a regular expression for the classes of checks, and for timed cases such as "train tiny"
          --rounds N         how often each case is timed; 3 by default, and 0 for the checks alone
          --seconds S        how long each timing takes, after as long a warm-up; 0.2 by default
          --python PROGRAM   the Python that has PyTorch's CUDA build
          --time-processors  time a device that is no GPU too
          --output FILE      gpu-report.md by default
        """;

    public string? Device { get; private init; }

    public Regex Only { get; private init; } = new("");

    public int Rounds { get; private init; } = 3;

    public double Seconds { get; private init; } = 0.2;

    public string Python { get; private init; } = OperatingSystem.IsWindows() ? "python" : "python3";

    public bool TimesProcessors { get; private init; }

    public string Output { get; private init; } = "gpu-report.md";

    public static Options Parse(string[] words) => words switch
    {
        [] => new(),
        ["--device", var name, .. var rest] => Parse(rest) with { Device = name },
        ["--only", var pattern, .. var rest] => Parse(rest) with { Only = new(pattern) },
        ["--rounds", var text, .. var rest] when int.TryParse(text, out int count) && count >= 0 => Parse(rest) with { Rounds = count },
        ["--seconds", var text, .. var rest] when double.TryParse(text, out double time) && time is >= 0.001 and <= 600 =>
            Parse(rest) with { Seconds = time },
        ["--python", var program, .. var rest] => Parse(rest) with { Python = program },
        ["--time-processors", .. var rest] => Parse(rest) with { TimesProcessors = true },
        ["--output", var file, .. var rest] => Parse(rest) with { Output = file },
        _ => throw new ArgumentException($"Cannot make sense of '{string.Join(' ', words.Take(2))}'.\n\n{Usage}"),
    };
}
