using System.Runtime.CompilerServices;
using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Devices;

/// <summary>A compiler for a device, whose plans share one copy there of each fixed source.</summary>
internal abstract unsafe class DeviceCompiler(DeviceBackend backend) : PlanCompiler(backend)
{
    private readonly DeviceBackend _backend = backend;
    private readonly ConditionalWeakTable<Value, Region> _resident = [];

    /// <summary>A fixed source on the device. It is uploaded once, and stays while the value or the span is reachable.</summary>
    public DeviceSpan Resident(Value value) => new(_resident.GetValue(value, Place));

    private Region Place(Value value)
    {
        if (value.Region.Device is not null)
        {
            return _backend.RowMajor(value).Region;
        }

        Region memory = _backend.Allocate(value.Spec.Bytes);

        // Asking a snapshot for its address would copy it.
        Region? shared = value.Region.Frozen?.Pin();
        try
        {
            _backend.Upload(new(memory), (value.Memory with { Region = shared ?? value.Region }).Address, value.Spec.Bytes);
        }
        finally
        {
            shared?.Unpin();
        }

        GC.KeepAlive(value);
        return memory;
    }
}
