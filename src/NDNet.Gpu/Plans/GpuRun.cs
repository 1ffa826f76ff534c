using NDNet.Devices;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>One caller's frame for a plan. It holds an arena only from the start of a run until it is disposed of.</summary>
internal sealed class GpuRun : DeviceRun
{
    private readonly GpuPlan _plan;
    private readonly Frame _frame;
    private readonly Replayer _run, _commit;
    private readonly List<Region> _memory = [];
    private readonly HashSet<int> _redirected = [];

    public GpuRun(GpuPlan plan)
        : base(plan)
    {
        _plan = plan;
        _frame = new(plan.Linker);
        _run = new(_frame, plan.Instructions);
        _commit = new(_frame, plan.CommitInstructions);
        foreach (var (slot, span) in plan.Prepared.Slots)
        {
            _frame.Slots[slot] = span;
        }
    }

    private GpuBackend Backend => _frame.Backend;

    public void TakeMemory()
    {
        bool isolates = Backend.Limits.IsolatesArrays;
        Region arena = Take(isolates ? 0 : _plan.ArenaBytes);
        foreach (var (slot, offset) in _plan.Temporaries)
        {
            _frame.Slots[slot] = isolates ? new(Take(_plan.Linker.SlotBytes[slot])) : new(arena, offset);
        }
    }

    public override void Launch(ReadOnlySpan<DeviceSpan> sources)
    {
        Bind(sources, Backend.Limits.IsolatesArrays);
        _frame.Begin();
        _run.Run();
        _frame.End();
        if (Backend.Limits.IsolatesArrays)
        {
            CopyBackAppended(sources);
        }
    }

    public override DeviceSpan Output(int output) => _frame.SpanOf(_plan.OutputPlaces[output]);

    public override bool TryRedirect(int output, DeviceSpan destination)
    {
        int slot = _plan.OutputPlaces[output].Slot;
        if (_plan.Linker.SlotBytes[slot] != _plan.Outputs[output].Bytes || !_redirected.Add(slot))
        {
            return false;
        }

        _frame.Slots[slot] = destination;
        return true;
    }

    public override void Commit(ReadOnlySpan<DeviceSpan> sources)
    {
        Bind(sources, isolates: false);
        _commit.Run();
    }

    public override void Dispose()
    {
        if (_memory.Count > 0)
        {
            _memory.ForEach(region => region.Release());
            _memory.Clear();
            Forget();
            _plan.Keep(this);
        }
    }

    /// <summary>An idle frame must not keep a caller's arrays alive.</summary>
    private void Forget()
    {
        foreach (int slot in _redirected)
        {
            _frame.Slots[slot] = default;
        }

        _redirected.Clear();
        for (int source = 0; source < _plan.Sources.Length; source++)
        {
            _frame.Slots[source] = _plan.IsFixed(source) ? _frame.Slots[source] : default;
        }
    }

    private void Bind(ReadOnlySpan<DeviceSpan> sources, bool isolates)
    {
        for (int source = 0; source < sources.Length; source++)
        {
            long bytes = _plan.Sources[source].Bytes;
            if (!_plan.IsFixed(source))
            {
                // A kernel may be given an empty array, which it does not read.
                _frame.Slots[source] = bytes == 0 ? new(_memory[0]) : isolates ? Isolate(sources[source], bytes) : sources[source];
            }
        }
    }

    private void CopyBackAppended(ReadOnlySpan<DeviceSpan> sources)
    {
        foreach (int source in _plan.Appended)
        {
            Backend.Host.Copy(
                GpuBackend.AddressOf(sources[source]), GpuBackend.AddressOf(_frame.Slots[source]), _plan.Sources[source].Bytes);
        }
    }

    private DeviceSpan Isolate(DeviceSpan source, long bytes)
    {
        var copy = new DeviceSpan(Take(bytes));
        Backend.Host.Copy(GpuBackend.AddressOf(copy), GpuBackend.AddressOf(source), bytes);
        return copy;
    }

    private Region Take(long bytes)
    {
        _memory.Add(Backend.AllocateArray(bytes));
        return _memory[^1];
    }
}
