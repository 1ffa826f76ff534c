using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Devices;

/// <summary>A plan for a device. Its workspace brings the sources there, and a <see cref="DeviceRun"/> does the rest.</summary>
internal abstract class DevicePlan : Plan
{
    private readonly bool[] _isFixed;

    protected DevicePlan(DeviceBackend backend, Graph graph, Value?[] fixedSources)
        : base(graph)
    {
        Backend = backend;
        _isFixed = Array.ConvertAll(fixedSources, value => value is not null);
        HashSet<int> written = graph.Written();
        Written = [.. Axes.Range(Sources.Length).Where(source => written.Contains(graph.Sources[source]))];
    }

    public DeviceBackend Backend { get; }

    /// <summary>The sources that a commit changes.</summary>
    public int[] Written { get; }

    public sealed override bool IsFixed(int source) => _isFixed[source];

    public sealed override Workspace BorrowWorkspace() => new DeviceWorkspace(this);

    public abstract DeviceRun StartRun();
}

/// <summary>One caller's run of a <see cref="DevicePlan"/>, with the memory that it needs beside the sources.</summary>
internal abstract unsafe class DeviceRun(DevicePlan plan) : IDisposable
{
    /// <summary>Queues the plan's work, and takes its random draws. It changes no source.</summary>
    /// <param name="sources">Row-major, at multiples of 64 bytes. Those that are fixed or empty are left at their default.</param>
    /// <exception cref="ArgumentException">The data was bad, such as an id out of range.</exception>
    public abstract void Launch(ReadOnlySpan<DeviceSpan> sources);

    /// <summary>Row-major, and valid until this is disposed of.</summary>
    public abstract DeviceSpan Output(int output);

    public virtual void Read(int output, byte* destination) =>
        plan.Backend.Download(destination, Output(output), plan.Outputs[output].Bytes);

    /// <summary>Asks, before the launch, that an output be written to new memory of its size.</summary>
    /// <returns>False if it will lie in <see cref="Output"/> as usual.</returns>
    public virtual bool TryRedirect(int output, DeviceSpan destination) => false;

    /// <summary>Queues the writes to the sources. It allocates and compiles nothing: if it throws, the device counts as lost.</summary>
    public abstract void Commit(ReadOnlySpan<DeviceSpan> sources);

    public abstract void Dispose();
}
