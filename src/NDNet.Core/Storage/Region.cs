using System.Buffers;

namespace NDNet.Storage;

/// <summary>
/// Memory at a fixed address, which stays valid for as long as this object is reachable. Code that works on
/// <see cref="Address"/> must therefore end with <see cref="GC.KeepAlive"/>, and code that changes what an array already holds does so
/// inside <see cref="Write"/>.
/// </summary>
internal sealed unsafe partial class Region
{
    private static readonly Lock Freezing = new();

    private readonly bool _isTracked;

    /// <summary>Null in a snapshot that nobody has asked for its address, on or away on a device, and once released.</summary>
    private Lease? _lease;
    private FrozenMemory? _contents;

    /// <summary>What snapshots share of this memory.</summary>
    private WeakReference<FrozenMemory>? _shared;
    private int _writers;
    private int _pins;
    private bool _isWritableOutside;
    private bool _isNeverShared;
    private bool _isExposed;

    /// <summary>Takes over a lease, which ends once this object has been collected.</summary>
    public Region(Lease lease)
    {
        _lease = lease;
        _isTracked = true;
        Ledger.Track(this, lease);
    }

    /// <summary>A region that has no memory until someone asks for its address.</summary>
    public Region(ILazyContents contents) => Lazy = contents;

    private Region()
    {
    }

    /// <summary>Null unless the contents are held in another form, which code that knows it can read without the memory.</summary>
    public ILazyContents? Lazy { get; }

    /// <summary>A snapshot gets memory of its own here, since the caller may keep the address for any time.</summary>
    public byte* Address => (_lease ?? Materialize()).Address;

    /// <summary>For a snapshot that has no memory of its own: its contents, which a plan can read without that copy.</summary>
    public FrozenMemory? Frozen => Volatile.Read(ref _contents);

    /// <summary>Counts in-place writes, so that a backward pass can tell that a value it needs has changed.</summary>
    public int Version { get; private set; }

    /// <summary>Counts the writes that gave one array here a new gradient history, which its unlinked aliases lack.</summary>
    public int HistoryVersion { get; set; }

    /// <summary>Whether this was made for one prediction or step alone, and no user's code can reach it.</summary>
    public bool IsTransient { get; set; }

    /// <summary>The contents are undefined. Pooled memory comes back by collections, so it is rationed where none is allowed.</summary>
    public static Region Allocate(long bytes) => Ledger.MayCollect || Ledger.HasRoom() ? new(Pool.Take(bytes)) : AllocateUnpooled(bytes);

    /// <summary>Memory of just this size, which the collector accounts for and frees by itself. It suits what is kept for long.</summary>
    public static Region AllocateUnpooled(long bytes)
    {
        Pool.CheckFits(bytes);
        return Untracked(new Block(bytes, isTemporary: false));
    }

    /// <summary>A region over a block that the ledger does not know, and that goes to the collector with it.</summary>
    public static Region Untracked(Block block) => new() { _lease = block };

    public static Region Pin<T>(Memory<T> memory)
        where T : unmanaged => Over(memory.Pin(), (long)memory.Length * sizeof(T));

    /// <summary>Takes over a pin.</summary>
    public static Region Over(MemoryHandle pinned, long bytes) => new(new PinnedLease(pinned, bytes));

    /// <summary>A region with the first bytes as they are now, and no copy yet. Null if writes to this memory can go unnoticed.</summary>
    public Region? Snapshot(long bytes)
    {
        FrozenMemory? contents = Frozen ?? (_lease is not { IsForeign: false } || IsTransient || _isWritableOutside ? null : Freeze(bytes));
        return contents?.Bytes == bytes ? new() { _contents = contents } : null;
    }

    /// <summary>Brackets a write. Snapshots get their own copy first, and one that is taken meanwhile shares nothing.</summary>
    public WriteScope Write()
    {
        BeginWrite();
        return new(this);
    }

    /// <summary>As <see cref="Write"/>, for many regions at once. If it returns, <see cref="EndWrite"/> must follow.</summary>
    public void BeginWrite()
    {
        if (!_isNeverShared)
        {
            AddWriter();
        }

        Version++;
    }

    public void EndWrite()
    {
        if (!_isNeverShared)
        {
            Interlocked.Decrement(ref _writers);
        }
    }

    /// <summary>For a new region that is written often: snapshots will copy it, and writes need no atomic operations.</summary>
    public void NeverShare()
    {
        AllowOutsideWrites();
        _isNeverShared = true;
    }

    /// <summary>To be called before code outside gets an address that it may write to: a write that never ends.</summary>
    public void AllowOutsideWrites()
    {
        if (!Volatile.Read(ref _isWritableOutside))
        {
            AddWriter();
            Volatile.Write(ref _isWritableOutside, true);
        }
    }

    /// <summary>To be called before a span is handed out, since a span does not keep this object alive.</summary>
    public void Expose()
    {
        Lease lease = _lease ?? Materialize();
        lease.Expose(this);
        if (!_isExposed)
        {
            BeginOutsideView();
            _isExposed = true;
        }
    }

    /// <summary>Ends the lease now, for an owner who knows that nothing reads it. Asking for the address is then an error.</summary>
    public void Release()
    {
        ReleaseBuffer();
        Lease? lease = Interlocked.Exchange(ref _lease, null);
        if (lease is not null && _isTracked)
        {
            Ledger.End(lease);
        }
        else
        {
            lease?.End();
        }

        GC.KeepAlive(this);
    }

    /// <summary>For the prediction or step that has read this region.</summary>
    public void ReleaseIfTransient()
    {
        if (IsTransient)
        {
            Release();
        }
    }

    /// <summary>For <see cref="FrozenMemory.Pin"/>.</summary>
    public void Pin() => Interlocked.Increment(ref _pins);

    public void Unpin() => Interlocked.Decrement(ref _pins);

    private void AddWriter()
    {
        Interlocked.Increment(ref _writers);
        try
        {
            Unshare();
        }
        catch
        {
            EndWrite();
            throw;
        }
    }

    /// <summary>A writer announces itself and then looks for snapshots; this does the reverse. So one of them sees the other.</summary>
    private FrozenMemory Freeze(long bytes)
    {
        lock (Freezing)
        {
            if (Volatile.Read(ref _shared) is not { } link || !link.TryGetTarget(out FrozenMemory? contents))
            {
                contents = new(this, bytes);
                Interlocked.Exchange(ref _shared, new(contents, trackResurrection: true));
            }

            if (Volatile.Read(ref _writers) > 0)
            {
                Unshare();
            }

            return contents;
        }
    }

    /// <summary>Moves the snapshots to a copy, and waits for the kernels that are still reading them here.</summary>
    private void Unshare()
    {
        if (Volatile.Read(ref _shared) is not { } link)
        {
            return;
        }

        if (link.TryGetTarget(out FrozenMemory? contents))
        {
            contents.Detach();
        }

        var wait = default(SpinWait);
        while (Volatile.Read(ref _pins) > 0)
        {
            wait.SpinOnce();
        }

        Interlocked.CompareExchange(ref _shared, null, link);
    }

    /// <summary>Of two threads that make a copy at once, the first one's stands.</summary>
    private Lease Thaw()
    {
        if (Frozen is { } contents)
        {
            Interlocked.CompareExchange(ref _lease, contents.Copy()._lease, null);
            Volatile.Write(ref _contents, null);
        }
        else if (Lazy is not null)
        {
            Interlocked.CompareExchange(ref _lease, Lazy.Expand()._lease, null);
        }

        return Volatile.Read(ref _lease) ?? throw Errors.State($"This array's memory served one call, which has ended.");
    }

    public readonly struct WriteScope(Region region) : IDisposable
    {
        public void Dispose() => region.EndWrite();
    }

    /// <summary>The user's own memory. A span into a managed array keeps that alive without the pin.</summary>
    private sealed class PinnedLease(MemoryHandle handle, long bytes) : Lease((byte*)handle.Pointer, bytes)
    {
        private MemoryHandle _handle = handle;

        public override void End() => _handle.Dispose();
    }
}
