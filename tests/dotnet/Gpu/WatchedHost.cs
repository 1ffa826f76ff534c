using NDNet.Gpu;

namespace NDNet.Tests.Gpu;

/// <summary>The test device behind a driver that lists its launches, that can record them, and that a test can give faults.</summary>
internal sealed unsafe class WatchedHost : Host
{
    private readonly Host _real = TestDevices.Usual.Host;
    private List<Action>? _recorded;

    public List<CompiledKernel> Launched { get; } = [];

    /// <summary>What its compiler makes of a program.</summary>
    public Func<string, string> Rewrite { get; init; } = source => source;

    public bool RefusesBinaries { get; init; }

    public bool Records { get; init; }

    /// <summary>Whether each recording fails at its end, as one does that another library has disturbed.</summary>
    public bool SpoilsRecordings { get; init; }

    public int Recordings { get; private set; }

    public int Replays { get; private set; }

    public override bool CanRecord => Records;

    public override string Name => _real.Name;

    /// <summary>Its own, so that no program that it has rewritten is found by the real driver.</summary>
    public override string Identity { get; } = "watched";

    public override DeviceLimits Limits => _real.Limits;

    public override string Prelude => _real.Prelude;

    public override ulong? Allocate(long bytes) => _real.Allocate(bytes);

    public override void Free(ulong buffer) => _real.Free(buffer);

    public override void Write(DeviceAddress to, byte* from, long bytes) => _real.Write(to, from, bytes);

    public override void Read(byte* to, DeviceAddress from, long bytes) => _real.Read(to, from, bytes);

    public override void Copy(DeviceAddress to, DeviceAddress from, long bytes) => _real.Copy(to, from, bytes);

    public override CompiledKernel Compile(string source, string name) => _real.Compile(Rewrite(source), name);

    public override CompiledKernel? Load(byte[] binary, string name) => RefusesBinaries ? null : _real.Load(binary, name);

    public override void Launch(CompiledKernel kernel, long groups, int groupSize, ReadOnlySpan<ulong> arguments, ReadOnlySpan<byte> sizes)
    {
        Launched.Add(kernel);
        if (_recorded is null)
        {
            _real.Launch(kernel, groups, groupSize, arguments, sizes);
            return;
        }

        var (keptArguments, keptSizes) = (arguments.ToArray(), sizes.ToArray());
        _recorded.Add(() => _real.Launch(kernel, groups, groupSize, keptArguments, keptSizes));
    }

    public override Recording Record(Action enqueue)
    {
        List<Action> launches = [];
        _recorded = launches;
        enqueue();
        _recorded = null;
        Recordings++;
        return SpoilsRecordings ? throw Refused("the recording was disturbed") : new LaunchList(this, launches);
    }

    private sealed class LaunchList(WatchedHost host, List<Action> launches) : Recording
    {
        public override void Replay()
        {
            launches.ForEach(launch => launch());
            host.Replays++;
        }

        public override void Dispose() => launches.Clear();
    }
}
