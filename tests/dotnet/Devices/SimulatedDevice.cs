using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Devices;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Tests.Devices;

/// <summary>
/// A device with memory of its own and the CPU's kernels, so its results have the CPU's bits. Unlike a real one, it can be made to
/// fill up or to fail.
/// </summary>
internal sealed unsafe class SimulatedDevice : DeviceBackend
{
    private readonly Lock _queue = new();

    private SimulatedDevice(Device device)
        : base(device)
    {
    }

    public long Capacity { get; set; } = long.MaxValue;

    /// <summary>How many more launches, commits and transfers succeed.</summary>
    public long Life { get; set; } = long.MaxValue;

    public int Compiles { get; private set; }

    public static SimulatedDevice Open(string name = "sim:0") =>
        (SimulatedDevice)new Device(name, "Simulated", 1 << 30, isGpu: true, device => new SimulatedDevice(device)).Backend;

    public override bool Supports(Graph graph, Node node) => true;

    public override PlanCompiler CreateCompiler() => new Compiler(this);

    public override void Copy(MemoryView to, MemoryView from) => Work(() => Eager.Write(Open(to), Open(from)));

    protected override DeviceBuffer? TryAllocateBuffer(long bytes) => Pool.HeldBytes + bytes > Capacity ? null : new Buffer(bytes);

    protected override void WriteBuffer(DeviceBuffer buffer, long offset, byte* from, long bytes) =>
        Work(() => System.Buffer.MemoryCopy(from, ((Buffer)buffer).At(offset, bytes), bytes, bytes));

    protected override void ReadBuffer(DeviceBuffer buffer, long offset, byte* to, long bytes) =>
        Work(() => System.Buffer.MemoryCopy(((Buffer)buffer).At(offset, bytes), to, bytes, bytes));

    private static Value Open(MemoryView view) => new(view.DType, ((Buffer)view.Region.Buffer).Memory, view.Layout);

    private void Work(Action work)
    {
        lock (_queue)
        {
            Life--;
            if (Life < 0)
            {
                throw Lose("it fell off the bus");
            }

            work();
        }
    }

    private sealed class Buffer : DeviceBuffer
    {
        private readonly long _bytes;

        public Buffer(long bytes)
        {
            _bytes = bytes;
            Memory = Region.AllocateUnpooled(bytes);
            System.Runtime.InteropServices.NativeMemory.Fill(Memory.Address, (nuint)bytes, 0xFF);
        }

        public Region Memory { get; }

        public byte* At(long offset, long bytes) =>
            offset >= 0 && offset + bytes <= _bytes ? Memory.Address + offset : throw new InvalidProgramException("Out of bounds.");

        public override void Free() => Memory.Release();
    }

    private sealed class Compiler(SimulatedDevice device) : DeviceCompiler(device)
    {
        protected override Plan CompileSimplified(Graph graph, Value?[] fixedSources)
        {
            device.Compiles++;
            DeviceSpan?[] resident = Array.ConvertAll(fixedSources, value => value is null ? (DeviceSpan?)null : Resident(value));
            return new SimulatedPlan(device, graph, fixedSources, resident);
        }
    }

    private sealed class SimulatedPlan(SimulatedDevice device, Graph graph, Value?[] fixedSources, DeviceSpan?[] resident)
        : DevicePlan(device, graph, fixedSources)
    {
        public Plan Inner { get; } = CpuBackend.Instance.CreateCompiler().Compile(graph);

        public DeviceSpan?[] Resident => resident;

        public override long Bytes => Inner.Bytes;

        public override IEnumerable<HeldMemory> Held => [];

        public override long ArenaBytes => Inner.ArenaBytes;

        public override DeviceRun StartRun() => new SimulatedRun((SimulatedDevice)Backend, this);
    }

    private sealed class SimulatedRun(SimulatedDevice device, SimulatedPlan plan) : DeviceRun(plan)
    {
        private readonly Region[] _outputs = Array.ConvertAll(plan.Outputs, spec => device.Allocate(spec.Bytes));
        private readonly Workspace _workspace = plan.Inner.BorrowWorkspace();

        public override void Launch(ReadOnlySpan<DeviceSpan> sources)
        {
            Bind(sources);
            device.Work(_workspace.Run);
            for (int output = 0; output < _outputs.Length; output++)
            {
                _workspace.Read(output, ((Buffer)_outputs[output].Buffer).Memory.Address);
            }
        }

        public override DeviceSpan Output(int output) => new(_outputs[output]);

        public override void Commit(ReadOnlySpan<DeviceSpan> sources)
        {
            Bind(sources);
            device.Work(_workspace.Commit);
        }

        public override void Dispose()
        {
            _workspace.Dispose();
            Array.ForEach(_outputs, output => output.Release());
        }

        private void Bind(ReadOnlySpan<DeviceSpan> sources)
        {
            foreach (var (source, spec) in plan.Sources.Index())
            {
                DeviceSpan place = plan.Resident[source] ?? sources[source];
                Assert.Equal(0, place.Offset % 64);
                _workspace.Bind(source, spec.Bytes == 0 ? Value.Allocate(spec) : Open(DeviceArrays.At(place, spec).Memory));
            }
        }
    }
}
