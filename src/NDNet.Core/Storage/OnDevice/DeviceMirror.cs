namespace NDNet.Storage;

/// <summary>
/// A copy on a device of the start of a host's region, such as a weight that is being trained. A write on the host makes the copy
/// stale. After a write on the device the region is <em>away</em>: it has no address until someone asks for one, which brings it home.
/// </summary>
internal sealed unsafe class DeviceMirror(Region region, IDeviceMemory device, long bytes)
{
    private readonly Lock _gate = new();
    private readonly Region _copy = device.Allocate(bytes);

    /// <summary>The region's version that the copy holds.</summary>
    private int? _version;

    /// <summary>While the region is away, its memory on the host.</summary>
    private Lease? _home;
    private RecoveryPoint? _recovery;

    public IDeviceMemory Device => device;

    public long Bytes => bytes;

    public bool IsAway => Volatile.Read(ref _home) is not null;

    /// <summary>Whether the copy can be read as it is.</summary>
    public bool IsCurrent => _version == region.Version && region.Mirror == this;

    /// <summary>The copy, which is uploaded first if it is stale.</summary>
    public DeviceSpan Refresh()
    {
        if (!IsCurrent)
        {
            int version = region.Version;
            device.Upload(new(_copy), region.Address, bytes);
            _version = version;
        }

        return new(_copy);
    }

    /// <summary>To be called inside the region's <see cref="Region.Write"/>, once a write to the copy has been queued.</summary>
    public void NoteWritten()
    {
        lock (_gate)
        {
            _version = region.Version;
            _home ??= region.ExchangeLease(null);
            if (_recovery != RecoveryPoint.Current)
            {
                _recovery = RecoveryPoint.Current;
                _recovery?.Add(this);
            }
        }
    }

    /// <summary>Makes the host's memory current, and returns it; null if the region was not away.</summary>
    public Lease? BringHome()
    {
        RecoveryPoint? recovery = Volatile.Read(ref _recovery);
        try
        {
            lock (_gate)
            {
                if (_home is { } home)
                {
                    device.Download(home.Address, new(_copy), bytes);
                }

                return EndAbsence();
            }
        }
        catch (DeviceException failure) when (device.IsLost)
        {
            Abandon();
            throw recovery?.Recover(failure) ?? failure;
        }
    }

    /// <summary>For a device that was lost: the region goes back to what the host last had.</summary>
    public void Abandon()
    {
        lock (_gate)
        {
            _version = null;
            EndAbsence();
        }
    }

    private Lease? EndAbsence()
    {
        Lease? home = _home;
        if (home is not null)
        {
            region.ExchangeLease(home);
            _home = null;
            _recovery = null;
        }

        return home;
    }
}
