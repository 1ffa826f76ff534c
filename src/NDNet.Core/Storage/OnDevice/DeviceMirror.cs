namespace NDNet.Storage;

/// <summary>
/// A copy on a device of the start of a host's region, such as a weight that is being trained. A write on the host makes the copy
/// stale. After a write on the device the region is <em>away</em>: it has no address until someone asks for one, which brings it home.
/// </summary>
/// <param name="region">The region.</param>
/// <param name="home">Its memory on the host.</param>
/// <param name="device">Where the copy lies.</param>
/// <param name="bytes">How much is copied.</param>
internal sealed unsafe class DeviceMirror(Region region, Lease home, IDeviceMemory device, long bytes)
{
    private readonly Lock _gate = new();
    private readonly Region _copy = device.Allocate(bytes);

    /// <summary>The region's version that the copy holds.</summary>
    private int? _version;
    private bool _isAway;
    private bool _isDetached;
    private RecoveryPoint? _recovery;

    public IDeviceMemory Device => device;

    public long Bytes => bytes;

    public bool IsAway => Volatile.Read(ref _isAway);

    /// <summary>Whether the copy can be read as it is.</summary>
    public bool IsCurrent => _version == region.Version && !_isDetached;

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
            // Another thread may have taken the address since the step began.
            if (_isDetached)
            {
                device.Download(home.Address, new(_copy), bytes);
                return;
            }

            _version = region.Version;
            _isAway = true;
            region.SetLease(null);
            if (_recovery != RecoveryPoint.Current)
            {
                _recovery = RecoveryPoint.Current;
                _recovery?.Add(this);
            }
        }
    }

    /// <summary>Makes the host's memory current, and returns it.</summary>
    /// <param name="forGood">Whether the region is giving this mirror up.</param>
    public Lease BringHome(bool forGood = false)
    {
        RecoveryPoint? recovery = Volatile.Read(ref _recovery);
        try
        {
            lock (_gate)
            {
                if (_isAway)
                {
                    device.Download(home.Address, new(_copy), bytes);
                    EndAbsence();
                }

                _isDetached |= forGood;
                return home;
            }
        }
        catch (DeviceException failure) when (device.IsLost && recovery is not null)
        {
            throw recovery.Recover(failure);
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

    private void EndAbsence()
    {
        if (_isAway)
        {
            region.SetLease(home);
            _isAway = false;
            _recovery = null;
        }
    }
}
