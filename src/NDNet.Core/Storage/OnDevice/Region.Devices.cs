namespace NDNet.Storage;

/// <content>A region that lies on a device, or has a copy on one.</content>
internal sealed partial class Region
{
    /// <summary>A <see cref="DeviceLease"/> or a <see cref="DeviceMirror"/>. They share a field, since most regions have neither.</summary>
    private object? _remote;

    /// <summary>How many spans and NumPy arrays have the address, and so would miss a write on a device.</summary>
    private int _outsideViews;
    private int _outsideViewsBegun;

    /// <summary>Takes over a lease on a device, which ends once this object has been collected.</summary>
    public Region(DeviceLease lease)
    {
        _remote = lease;
        Ledger.Track(this, lease);
    }

    /// <summary>Null for the host's memory, even while that is away.</summary>
    public IDeviceMemory? Device => _remote is null ? null : (_remote as DeviceLease)?.Device;

    public DeviceBuffer Buffer => (_remote as DeviceLease ?? throw Errors.State($"This memory does not lie on a device.")).Buffer;

    public DeviceMirror? Mirror => _remote as DeviceMirror;

    /// <summary>Counts the spans and NumPy arrays that have had the address. <see cref="Version"/> misses their writes.</summary>
    public int OutsideViewsBegun => Volatile.Read(ref _outsideViewsBegun);

    /// <summary>Whether one of those may be writing now.</summary>
    public bool HasOutsideWriter => Volatile.Read(ref _isWritableOutside) && Volatile.Read(ref _outsideViews) > 0;

    /// <summary>A mirror of at least the first bytes. Null if code outside has the address, so that the host must stay current.</summary>
    public DeviceMirror? MirrorOn(IDeviceMemory device, long bytes)
    {
        if (Mirror is { } known && known.Device == device && known.Bytes >= bytes)
        {
            return known;
        }

        DropMirror();
        Lease home = _lease ?? Materialize();
        if (home.IsForeign || Volatile.Read(ref _outsideViews) > 0)
        {
            return null;
        }

        // A new view counts itself and then looks for a mirror; this does the reverse. So one of them sees the other.
        Interlocked.Exchange(ref _remote, new DeviceMirror(this, home, device, bytes));
        if (Volatile.Read(ref _outsideViews) > 0)
        {
            DropMirror();
        }

        return Mirror;
    }

    /// <summary>To be called before code outside gets the address. Until the view ends, each commit on a device comes home.</summary>
    public void BeginOutsideView()
    {
        _ = _lease ?? Materialize();
        Interlocked.Increment(ref _outsideViews);
        Interlocked.Increment(ref _outsideViewsBegun);
        DropMirror();
    }

    public void EndOutsideView() => Interlocked.Decrement(ref _outsideViews);

    /// <summary>For the <see cref="DeviceMirror"/>.</summary>
    public void SetLease(Lease? lease) => Volatile.Write(ref _lease, lease);

    /// <summary>The host's memory, for a region that has none at hand.</summary>
    private Lease Materialize() => Device is { } device
        ? throw Errors.Value($"The array lies on {device.Name}, and this needs one on the CPU. Copy it there with to_device(\"cpu\").")
        : Mirror?.BringHome() ?? Thaw();

    private void DropMirror()
    {
        if (Mirror is { } mirror)
        {
            mirror.BringHome(forGood: true);
            Interlocked.CompareExchange(ref _remote, null, mirror);
        }
    }

    private void ReleaseBuffer()
    {
        if (_remote is DeviceLease lease && Interlocked.CompareExchange(ref _remote, null, lease) == lease)
        {
            Ledger.End(lease);
        }
    }
}
