using System.Buffers;

namespace NDNet.Storage;

/// <summary>
/// Memory at a fixed address, which stays valid for as long as this object is reachable. Code that works on
/// <see cref="Address"/> must therefore end with <see cref="GC.KeepAlive"/>.
/// </summary>
internal sealed unsafe class Region
{
    private readonly Lease _lease;

    /// <summary>Takes over a lease, which ends once this object has been collected.</summary>
    public Region(Lease lease)
    {
        _lease = lease;
        Address = lease.Address;
        Ledger.Track(this, lease);
    }

    public byte* Address { get; }

    /// <summary>Counts in-place writes, so that a backward pass can tell that a value it needs has changed.</summary>
    public int Version { get; set; }

    /// <summary>Counts the writes that gave one array here a new gradient history, which its unlinked aliases lack.</summary>
    public int HistoryVersion { get; set; }

    /// <summary>The contents are undefined.</summary>
    public static Region Allocate(long bytes) => new(Pool.Take(bytes));

    public static Region Pin<T>(Memory<T> memory)
        where T : unmanaged => Over(memory.Pin(), (long)memory.Length * sizeof(T));

    /// <summary>Takes over a pin.</summary>
    public static Region Over(MemoryHandle pinned, long bytes) => new(new PinnedLease(pinned, bytes));

    /// <summary>To be called before a span is handed out, since a span does not keep this object alive.</summary>
    public void Expose() => _lease.Expose(this);

    /// <summary>The user's own memory. A span into a managed array keeps that alive without the pin.</summary>
    private sealed class PinnedLease(MemoryHandle handle, long bytes) : Lease((byte*)handle.Pointer, bytes)
    {
        private MemoryHandle _handle = handle;

        public override void End() => _handle.Dispose();
    }
}
