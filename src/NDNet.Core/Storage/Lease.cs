namespace NDNet.Storage;

/// <summary>The right to use some memory, held for a <see cref="Region"/>.</summary>
/// <param name="address">Where it starts.</param>
/// <param name="bytes">How much memory ending the lease would free.</param>
internal abstract unsafe class Lease(byte* address, long bytes)
{
    public byte* Address { get; } = address;

    public long Bytes { get; } = bytes;

    /// <summary>Whether the memory is someone else's, who may write to it without notice.</summary>
    public virtual bool IsForeign => true;

    /// <summary>Makes sure that a span stays valid even if the region is collected first.</summary>
    public virtual void Expose(Region region)
    {
    }

    public abstract void End();
}
