using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Devices;

/// <summary>
/// Brings a plan's sources to its device. An array that lies there is used in place. One that the plan writes, or that later runs will
/// read again, gets a <see cref="DeviceMirror"/>. The rest, such as a batch, is uploaded for this run alone.
/// </summary>
internal sealed unsafe class DeviceWorkspace(DevicePlan plan) : Workspace
{
    /// <summary>Less than this goes up with the batch at no cost, and may be a number that each trace makes anew.</summary>
    private const long WorthMirroring = 4 << 10;

    private readonly DeviceBackend _device = plan.Backend;
    private readonly Binding[] _bindings = new Binding[plan.Sources.Length];
    private readonly DeviceSpan[] _places = new DeviceSpan[plan.Sources.Length];
    private readonly DeviceMirror?[] _mirrors = new DeviceMirror?[plan.Sources.Length];
    private readonly Staging _staging = new(plan.Backend);
    private DeviceRun? _run;
    private bool _isPlaced;

    private DeviceRun Started => _run ??= plan.StartRun();

    public override void Bind(int source, Value value) => Bind(source, value, isLasting: false);

    public override void BindLasting(int source, Value value) => Bind(source, value, value.Spec.Bytes >= WorthMirroring);

    public override void Bind(int source, byte* address)
    {
        _bindings[source] = new(null, (nint)address, IsLasting: false);
        _isPlaced = false;
    }

    public override void Run()
    {
        Place();
        Started.Launch(_places);
    }

    public override void RunInto(byte** outputs)
    {
        Run();
        for (int output = 0; output < plan.Outputs.Length; output++)
        {
            Read(output, outputs[output]);
        }
    }

    /// <summary>Runs, and gives the outputs as new arrays on the device.</summary>
    public Value[] RunToDevice()
    {
        Value[] results = Array.ConvertAll(plan.Outputs, _device.Allocate);
        var left = new List<int>();
        for (int output = 0; output < results.Length; output++)
        {
            if (results[output].Shape.Size > 0 && !Started.TryRedirect(output, new(results[output].Region)))
            {
                left.Add(output);
            }
        }

        Run();
        left.ForEach(output => _device.Copy(results[output], DeviceArrays.At(Started.Output(output), plan.Outputs[output])));
        return results;
    }

    public override void Read(int output, byte* destination)
    {
        if (plan.Outputs[output].Bytes > 0)
        {
            Started.Read(output, destination);
        }
    }

    public override Scalar ReadScalar(int output) => View(output).Item();

    /// <summary>A copy on the host.</summary>
    public override Value View(int output)
    {
        Value copy = Value.Allocate(plan.Outputs[output]);
        Read(output, copy.Address);
        return copy;
    }

    public override void Commit()
    {
        // A user's metric may have run since the launch, and written to a source or taken its address.
        if (!_isPlaced || Array.Exists(plan.Written, source => _mirrors[source] is { IsCurrent: false }))
        {
            Place();
        }

        int begun = 0;
        try
        {
            for (; begun < plan.Written.Length; begun++)
            {
                _bindings[plan.Written[begun]].Value!.Region.BeginWrite();
            }

            WriteSources();
        }
        finally
        {
            foreach (int source in plan.Written.AsSpan(0, begun))
            {
                _bindings[source].Value!.Region.EndWrite();
            }
        }
    }

    public override void Dispose()
    {
        _run?.Dispose();
        _run = null;
        _staging.Clear();
    }

    private void Bind(int source, Value value, bool isLasting)
    {
        Spec expected = plan.Sources[source];
        Require(value.Spec == expected, $"A plan made for {expected} was given {value.Spec}.");
        _bindings[source] = new(value, 0, isLasting);
        _isPlaced = false;
    }

    private void Place()
    {
        _device.RequireAlive();
        _staging.Clear();
        foreach (int source in plan.Written)
        {
            Require(_bindings[source].Value!.Layout.IsContiguous, $"A plan can write only to a row-major array.");
            _bindings[source] = _bindings[source] with { IsLasting = true };
        }

        for (int source = 0; source < _bindings.Length; source++)
        {
            if (!plan.IsFixed(source) && plan.Sources[source].Bytes > 0)
            {
                Place(source);
            }
        }

        _staging.Upload(_places);
        _isPlaced = true;
    }

    private void Place(int source)
    {
        var (value, address, isLasting) = _bindings[source];
        _mirrors[source] = null;
        if (value is null)
        {
            _staging.Add(source, address, plan.Sources[source].Bytes);
        }
        else if (value.Region.Device is not null)
        {
            Value rows = _device.RowMajor(value);
            _places[source] = new(rows == value ? rows.Region : _staging.Own(rows.Region));
        }
        else if (MirrorOf(value, isLasting) is { } mirror)
        {
            _mirrors[source] = mirror;
            _places[source] = mirror.Refresh();
        }
        else
        {
            Value rows = value.Contiguous();
            _staging.Add(source, (nint)rows.Address, rows.Spec.Bytes);
            _ = rows == value ? null : _staging.Own(rows.Region);
        }
    }

    private DeviceMirror? MirrorOf(Value value, bool isLasting) =>
        value.Layout is { IsContiguous: true, Offset: 0 } && (isLasting || value.Region.Mirror?.Device == _device)
            ? value.Region.MirrorOn(_device, value.Spec.Bytes)
            : null;

    private void WriteSources()
    {
        _device.RequireAlive();
        try
        {
            Started.Commit(_places);
        }
        catch (Exception failure) when (!_device.IsLost)
        {
            throw _device.Lose(failure.Message, failure);
        }

        Array.ForEach(plan.Written, source => _mirrors[source]?.NoteWritten());
        foreach (int source in plan.Written)
        {
            Value value = _bindings[source].Value!;
            if (_mirrors[source] is null && value.Shape.Size > 0 && _places[source].Memory != value.Region)
            {
                WriteBack(value, _places[source]);
            }
        }
    }

    private void WriteBack(Value target, DeviceSpan place)
    {
        if (target.Region.Device is not null)
        {
            _device.Copy(target, DeviceArrays.At(place, target.Spec));
            return;
        }

        // Another view of the region may have a mirror, which this write must make stale.
        using Region.WriteScope write = target.Region.Write();
        _device.Download(target.Address, place, target.Spec.Bytes);
    }

    private readonly record struct Binding(Value? Value, nint Address, bool IsLasting);
}
