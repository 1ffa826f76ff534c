using System.ComponentModel;
using System.Runtime.InteropServices;
using NDNet.Gpu;
using NDNet.Tests.Gpu;

namespace NDNet.Benchmarks;

/// <summary>Writes the report in Markdown, line by line, so that a run which is cut short leaves what it has found.</summary>
internal sealed class Report(Options options, TextWriter file)
{
    private const int LongestFault = 600;

    private int _cases;
    private int _faults;

    /// <returns>Whether something ran, and nothing failed.</returns>
    public bool Write()
    {
        UsePyTorchsLibraries();
        IReadOnlyList<Device> devices = options.Device is null ? GpuDevices.All : [GpuDevices.Find(options.Device)];
        Line($"# NDNet {typeof(ND).Assembly.GetName().Version!.ToString(3)} on this machine's devices\n");
        Line($"{RuntimeInformation.OSDescription}, {RuntimeInformation.OSArchitecture}, {Environment.ProcessorCount} processors.");
        Line(devices.Any(device => device.IsGpu) ? "" : "**This report is of no GPU.**");
        Line($"{options.Only}".Length == 0 ? "" : $"Only what matches `{options.Only}` was run.\n");
        foreach (string advice in GpuDevices.Advice)
        {
            Line($"- {advice}");
        }

        foreach (Device device in devices)
        {
            string kind = device.IsGpu ? "a GPU" : "not a GPU";
            Line($"\n## {device.Name}, {kind}: {device.Description}, {device.Memory / 1e9:0.#} GB");
            Check(device);
            if (options.Rounds > 0 && (device.IsGpu || options.TimesProcessors))
            {
                Time(device);
            }
        }

        Line(_cases == 0 ? "\nNothing was checked or timed." : $"\nFailures in all: {_faults}.");
        return _cases > 0 && _faults == 0;
    }

    private static double Median(IEnumerable<double> figures) => figures.Order().ElementAt(figures.Count() / 2);

    private static string Show(double seconds) => seconds < 1e-3 ? $"{seconds * 1e6:0.0} µs" : $"{seconds * 1e3:0.00} ms";

    private static string Quote(string fault) => $"`{fault[..Math.Min(fault.Length, LongestFault)].ReplaceLineEndings(" ").Trim()}`";

    private void Line(string text)
    {
        file.WriteLine(text);
        Console.WriteLine(text);
    }

    /// <summary>PyTorch's CUDA build brings NVRTC and cuBLAS, which the machine may have nowhere else.</summary>
    private void UsePyTorchsLibraries()
    {
        const string Variable = "NDNET_CUDA";
        const string Script = "import importlib.util as u, json, pathlib\n"
            + "print(json.dumps(str(pathlib.Path(u.find_spec('torch').origin).parents[1])))";
        try
        {
            using var python = new Child(options.Python, "-c", Script);
            Environment.SetEnvironmentVariable(Variable, Environment.GetEnvironmentVariable(Variable) ?? (string?)python.Receive());
        }
        catch (Exception error) when (error is IOException or Win32Exception)
        {
            // The timings say that there is no PyTorch.
        }
    }

    private void Check(Device device)
    {
        Environment.SetEnvironmentVariable(TestDevices.Variable, device.Name);
        Line("\n| Checks against the CPU | Passed | Failed |\n|---|---|---|");
        List<string> faults = [];
        string? driver = null;
        foreach (string group in Checks.Groups.Where(group => options.Only.IsMatch(group)))
        {
            int passed = 0, before = faults.Count;
            string? name = null;
            using Child child = Child.OfSelf("check", group);
            try
            {
                driver = (string?)child.Receive();
                while ((name = (string?)child.Receive()) is not null)
                {
                    string fault = (string)child.Receive()!;
                    passed += fault.Length == 0 ? 1 : 0;
                    faults.AddRange(fault.Length == 0 ? [] : [$"{group}.{name}: {Quote(fault)}"]);
                }
            }
            catch (IOException error)
            {
                faults.Add($"{group} stopped at {name ?? "its start"}: {Quote(error.Message)}");
            }

            _cases += passed + faults.Count - before;
            Line($"| {group} | {passed} | {faults.Count - before} |");
        }

        Line(driver is null ? "" : $"\nThe driver: {Quote(driver)}\n");
        List(faults);
    }

    private void Time(Device device)
    {
        using var ours = new Side(() => Child.OfSelf("serve", device.Name));
        using Side? peer = device.IsGpu ? StartPyTorch(device) : null;
        Line(device.IsGpu ? "" : "\n**These are the times of a processor under OpenCL. They say nothing of any GPU.**\n");
        Line($"Each figure is the median of {options.Rounds} rounds of {options.Seconds} s. TF32 is off.");
        Line(peer is null ? "" : "The sides take turns. A ratio is PyTorch's time over NDNet's, so above 1 NDNet is faster.");
        Side[] sides = peer is null ? [ours] : [ours, peer];
        List<string> faults = [];
        foreach (var (task, title) in Workloads.Titles)
        {
            string[] names = [.. Workloads.Names(task).Where(name => options.Only.IsMatch($"{task} {name}"))];
            _cases += names.Length;
            if (names.Length > 0)
            {
                Line($"\n| {title} | NDNet on {device.Name} |" + (peer is null ? "" : $" {peer.Title} | Ratio |"));
                Line(peer is null ? "|---|---|" : "|---|---|---|---|");
                Array.ForEach(names, name => Line($"| {name} | {Figures(sides, task, name, faults)} |"));
            }
        }

        Line("");
        List(faults);
    }

    private string Figures(Side[] sides, string task, string name, List<string> faults)
    {
        try
        {
            double[][] rounds = [.. Enumerable.Range(0, options.Rounds).Select(_ => Array.ConvertAll(sides, Measure))];
            string times = string.Join(" | ", sides.Select((_, side) => Show(Median(rounds.Select(round => round[side])))));
            double[] ratios = Array.ConvertAll(rounds, round => round[^1] / round[0]);
            return sides.Length == 1 ? times : $"{times} | {Median(ratios):0.00} ({ratios.Min():0.00}–{ratios.Max():0.00})";
        }
        catch (IOException error)
        {
            faults.Add($"{task} {name}: {Quote(error.Message)}");
            return "Failed";
        }

        double Measure(Side side) => side.Measure(task, name, options.Seconds);
    }

    private Side? StartPyTorch(Device device)
    {
        try
        {
            Environment.SetEnvironmentVariable("NDNET_REPORT_GPU", device.Description);
            return new(() => new(options.Python, "-B", Path.Join(Workloads.Folder, "pytorch", "worker.py"), "cuda", "0"));
        }
        catch (Exception error) when (error is IOException or Win32Exception)
        {
            Line($"There is no PyTorch for this device: {Quote(error is IOException ? error.Message : "Python could not be started.")}");
            return null;
        }
    }

    private void List(List<string> faults)
    {
        _faults += faults.Count;
        faults.ForEach(fault => Line($"- {fault}"));
    }
}
