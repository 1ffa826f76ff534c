using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>A device on which single ops run at once.</summary>
internal interface IEagerDevice : IDeviceMemory
{
    /// <summary>New row-major results. Each input lies on this device, or is one number on the host.</summary>
    Value[] Run(Op op, Attributes attributes, Value[] inputs, Spec[] outputs);

    /// <summary>Both lie on this device and do not overlap. The source broadcasts to the target.</summary>
    void Assign(Value target, Value source);
}

/// <summary>
/// Which device an array lies on, and how it gets to another. An op runs where its inputs lie, and they must agree; only a single
/// number on the host goes with any. Null stands for the CPU.
/// </summary>
internal static unsafe class Placement
{
    /// <summary>A stand-in counts as lying on the CPU: its plan decides where it runs.</summary>
    public static IEagerDevice? Of(Value value) => value.Symbol is null ? (IEagerDevice?)value.Region.Device : null;

    /// <summary>Where an op on these arrays runs.</summary>
    /// <exception cref="ArgumentException">They lie on different devices.</exception>
    public static IEagerDevice? Of(Op op, ReadOnlySpan<Value> inputs)
    {
        foreach (Value input in inputs)
        {
            if (Of(input) is { } device)
            {
                RequireOn(device, op.Title, inputs);
                return device;
            }
        }

        return null;
    }

    public static void RequireOn(IEagerDevice? device, string title, params ReadOnlySpan<Value> values)
    {
        foreach (Value value in values)
        {
            IEagerDevice? own = Of(value);
            if (own != device && (own is not null || !IsOneNumber(value)))
            {
                throw Errors.Value(
                    $"{title}: the arrays lie on different devices, {NameOf(device)} and {NameOf(own)}. Move one with to_device.");
            }
        }
    }

    /// <summary>The array itself if it lies there, and else a copy, through which gradients flow back. A trace moves nothing.</summary>
    public static Value Move(Value value, IEagerDevice? device)
    {
        if (Of(value) == device || Recorder.Current is not null)
        {
            return value;
        }

        // The backward pass takes each gradient to the device of its input, so the copy needs no rule of its own.
        Value[] inputs = [value];
        _ = Engine.Check(ConversionOps.Copy, Attributes.None, inputs);
        Value copy = CopyTo(value, device);
        if (Engine.IsTracked(ConversionOps.Copy, inputs))
        {
            TapeNode.Record(ConversionOps.Copy, Attributes.None, inputs, [copy]);
        }

        return copy;
    }

    /// <summary>The array itself if its elements lie on the host, and else a copy. Neither a trace nor the tape sees it.</summary>
    public static Value OnHost(this Value value) =>
        Of(value) is { } device ? Download(device, value) : value.Narrow?.Twin(value) ?? value;

    /// <summary>Overwrites an array on a device.</summary>
    public static void Write(IEagerDevice device, Value target, Value source)
    {
        source = Of(source) is null ? Upload(device, source) : source;
        source = source.Memory.Overlaps(target.Memory) ? source.Clone() : source;
        using Region.WriteScope write = target.Region.Write();
        device.Assign(target, source);
    }

    /// <summary>A view without the repeats that broadcasting has added.</summary>
    public static Value Compact(Value value)
    {
        Layout layout = value.Layout;
        for (int axis = 0; axis < layout.Rank; axis++)
        {
            layout = layout.Strides[axis] == 0 && layout.Shape[axis] > 1 ? layout.Slice(axis, 0, 1) : layout;
        }

        return layout == value.Layout ? value : new(value.DType, value.Region, layout);
    }

    private static string NameOf(IEagerDevice? device) => device?.Name ?? "cpu";

    /// <summary>Whether it has no axes, or is a broadcast of such an array.</summary>
    private static bool IsOneNumber(Value value) => !value.Layout.Strides.AsSpan().ContainsAnyExcept(0);

    private static Value CopyTo(Value value, IEagerDevice? device)
    {
        Value host = value.OnHost();
        if (device is null)
        {
            return host;
        }

        Value copy = Upload(device, Compact(host));
        return copy.Shape == host.Shape ? copy : new Value(copy.DType, copy.Region, copy.Layout.BroadcastTo(host.Shape)).Clone();
    }

    private static Value Upload(IEagerDevice device, Value value)
    {
        Value rows = value.Contiguous();
        Region memory = device.Allocate(rows.Spec.Bytes);
        device.Upload(new(memory), rows.Address, rows.Spec.Bytes);
        GC.KeepAlive(rows);
        return new(rows.DType, memory, Layout.Dense(rows.Shape));
    }

    private static Value Download(IEagerDevice device, Value value)
    {
        Value rows = value.Contiguous(), copy = Value.Allocate(value.Spec);
        device.Download(copy.Address, new(rows.Region, rows.Layout.Offset * rows.DType.Size()), rows.Spec.Bytes);
        return copy;
    }
}
