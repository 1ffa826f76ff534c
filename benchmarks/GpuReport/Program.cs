using NDNet.Benchmarks;
using NDNet.Gpu;

// Each class of checks, and the timings, get a process of their own, since a driver's fault may end one or lose the device.
switch (args)
{
    case ["check", string group]:
        Checks.Run(group);
        return 0;
    case ["serve", string device]:
        new Workloads(GpuDevices.Find(device)).Serve();
        return 0;
    case ["--help" or "-h"]:
        Console.WriteLine(Options.Usage);
        return 0;
}

try
{
    Options options = Options.Parse(args);
    using var file = new StreamWriter(options.Output) { AutoFlush = true };
    bool hasPassed = new Report(options, file).Write();
    Console.WriteLine($"\nThe report is in {Path.GetFullPath(options.Output)}.");
    return hasPassed ? 0 : 1;
}
catch (Exception error) when (error is ArgumentException or IOException or UnauthorizedAccessException or NDNet.DeviceException)
{
    Console.Error.WriteLine(error.Message);
    return 2;
}
