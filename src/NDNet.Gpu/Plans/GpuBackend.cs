using NDNet.Devices;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Runs graphs on a device behind any <see cref="Gpu.Host"/>.</summary>
internal sealed unsafe class GpuBackend : DeviceBackend
{
    /// <param name="device">What users know it as.</param>
    /// <param name="host">Its driver.</param>
    /// <param name="programs">Its compiled kernels.</param>
    /// <param name="limits">The host's, or lower ones.</param>
    public GpuBackend(Device device, Host host, ProgramCache programs, DeviceLimits limits)
        : base(device)
    {
        Host = host;
        Programs = programs;
        Limits = limits;
        host.Lost += reason => Lose(reason);
    }

    public Host Host { get; }

    public ProgramCache Programs { get; }

    public DeviceLimits Limits { get; }

    public LoweringTable Lowerings { get; init; } = Gpu.Lowerings.All;

    /// <summary>False leaves each step a launch of its own, to compare with.</summary>
    public bool Fuses { get; init; } = true;

    /// <summary>The dtype of the dialect's wide.</summary>
    public DType Wide => Limits.HasFloat64 ? DType.Float64 : DType.Float32;

    /// <summary>Opens and checks a device, with its own limits and with the programs that earlier processes have compiled.</summary>
    public static GpuBackend Open(Device device, Host host)
    {
        var backend = new GpuBackend(device, host, new(host, ProgramCache.DefaultFolder), host.Limits);
        SelfCheck.Run(backend);
        return backend;
    }

    public static DeviceAddress AddressOf(DeviceSpan span) => new(((HostBuffer)span.Buffer).Handle, span.Offset);

    /// <summary>What has no kernel here runs on the processor, inside the plan.</summary>
    public override bool Supports(Graph graph, Node node) => true;

    public override PlanCompiler CreateCompiler() => new GpuCompiler(this);

    public override void Copy(MemoryView to, MemoryView from)
    {
        RequireAlive();
        int size = to.DType.Size();
        if (to.Layout.IsContiguous && from.Layout.IsContiguous)
        {
            DeviceSpan target = new(to.Region, to.Layout.Offset * size), source = new(from.Region, from.Layout.Offset * size);
            Host.Copy(AddressOf(target), AddressOf(source), to.Layout.Shape.Size * size);
        }
        else
        {
            var e = new GpuEmitter(this);
            e.Copy(e.Source(to.DType, to.Layout), e.Source(from.DType, from.Layout));
            var linker = new Linker(this, e.Slots);
            var frame = new Frame(linker) { Slots = { [0] = new(to.Region), [1] = new(from.Region) } };
            frame.Run(linker.Link(e.Steps));
        }

        GC.KeepAlive(to.Region);
        GC.KeepAlive(from.Region);
    }

    /// <summary>Memory for an array. Where arrays are isolated, it is a new buffer of exactly that size.</summary>
    public Region AllocateArray(long bytes) =>
        Limits.IsolatesArrays && TryAllocateBuffer(bytes) is { } buffer ? new(new ExactLease(this, buffer, bytes)) : Allocate(bytes);

    /// <summary>A driver may promise more than the device has, and fail only when that is used.</summary>
    protected override DeviceBuffer? TryAllocateBuffer(long bytes) =>
        bytes <= Limits.BufferBytes && Pool.HeldBytes + bytes <= Limits.MemoryBytes && Host.Allocate(Math.Max(bytes, 1)) is { } handle
            ? new HostBuffer(Host, handle)
            : null;

    protected override void WriteBuffer(DeviceBuffer buffer, long offset, byte* from, long bytes) =>
        Host.Write(new(((HostBuffer)buffer).Handle, offset), from, bytes);

    protected override void ReadBuffer(DeviceBuffer buffer, long offset, byte* to, long bytes) =>
        Host.Read(to, new(((HostBuffer)buffer).Handle, offset), bytes);

    private sealed class HostBuffer(Host host, ulong handle) : DeviceBuffer
    {
        public ulong Handle => handle;

        public override void Free() => host.Free(handle);
    }

    private sealed class ExactLease(GpuBackend backend, DeviceBuffer buffer, long bytes) : DeviceLease(backend, buffer, bytes)
    {
        public override void End() => Buffer.Free();
    }
}
