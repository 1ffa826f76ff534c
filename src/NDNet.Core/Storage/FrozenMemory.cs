namespace NDNet.Storage;

/// <summary>
/// What a region held at one moment. It stays in the region's own memory until that is about to be written to, and only then is
/// copied. Since it may move, it is read between <see cref="Pin"/> and <see cref="Region.Unpin"/>, by kernels and never by a user's code.
/// </summary>
/// <param name="origin">The region, which calls <see cref="Detach"/> before its next write.</param>
/// <param name="bytes">How much of it counts, from its start.</param>
internal sealed unsafe class FrozenMemory(Region origin, long bytes)
{
    private readonly Lock _gate = new();

    /// <summary>The origin or a copy of it; null while another form of the contents stands in for them.</summary>
    private Region? _plain = origin;

    /// <summary>Null once the origin has been written to.</summary>
    private WeakReference<Region>? _origin = new(origin);

    private Func<Region>? _restore;
    private bool _isKept;

    public long Bytes => bytes;

    /// <summary>The contents, which stay as they are until the caller unpins the region. A writer waits for that.</summary>
    public Region Pin()
    {
        while (true)
        {
            Region plain = Volatile.Read(ref _plain) ?? Restore();
            plain.Pin();
            if (plain == Volatile.Read(ref _plain))
            {
                return plain;
            }

            plain.Unpin();
        }
    }

    /// <summary>The contents in new memory.</summary>
    public Region Copy()
    {
        Region plain = Pin();
        try
        {
            return CopyOf(plain);
        }
        finally
        {
            plain.Unpin();
        }
    }

    /// <summary>Stops sharing the origin's memory.</summary>
    public void Detach()
    {
        lock (_gate)
        {
            if (_origin is not null && _plain is not null && _origin.TryGetTarget(out Region? shared) && shared == _plain)
            {
                Interlocked.Exchange(ref _plain, CopyOf(_plain));
            }

            _origin = null;
        }
    }

    /// <summary>Notes that the contents will be read again and again, so that <see cref="Shed"/> would save nothing.</summary>
    public void Keep()
    {
        lock (_gate)
        {
            _isKept = true;
        }
    }

    /// <summary>Lets go of the contents, unless they are kept, since the caller has another form that they can be restored from.</summary>
    /// <returns>The region that held them, which a model may still be using; null if they stay.</returns>
    public WeakReference<Region>? Shed(Func<Region> restore)
    {
        lock (_gate)
        {
            if (_isKept || _plain is null)
            {
                return null;
            }

            _restore = restore;
            return new(Interlocked.Exchange(ref _plain, null));
        }
    }

    private Region Restore()
    {
        lock (_gate)
        {
            if (_plain is null)
            {
                Region? unchanged = null;
                _origin?.TryGetTarget(out unchanged);
                Volatile.Write(ref _plain, unchanged ?? _restore!());
                _restore = null;
            }

            return _plain;
        }
    }

    private Region CopyOf(Region source)
    {
        Region copy = Region.AllocateUnpooled(bytes);
        Buffer.MemoryCopy(source.Address, copy.Address, bytes, bytes);
        GC.KeepAlive(source);
        return copy;
    }
}
