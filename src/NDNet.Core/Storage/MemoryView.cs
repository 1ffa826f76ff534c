namespace NDNet.Storage;

/// <summary>Where an array's elements are: a strided view of a region, which other arrays may share.</summary>
internal readonly unsafe record struct MemoryView(DType DType, Region Region, Layout Layout, bool IsReadOnly)
{
    /// <summary>The first element. Keep the region alive while the address is in use.</summary>
    public byte* Address => AddressOf(Layout.Offset);

    /// <summary>Whether the two could share an element. It goes by address, since NumPy may lend the same memory twice.</summary>
    public bool Overlaps(MemoryView other)
    {
        var (start, end) = Layout.Extent();
        var (otherStart, otherEnd) = other.Layout.Extent();
        if (Region.Device is not null || other.Region.Device is not null)
        {
            int size = DType.Size(), otherSize = other.DType.Size();
            return Region == other.Region && start * size < otherEnd * otherSize && otherStart * otherSize < end * size;
        }

        return AddressOf(start) < other.AddressOf(otherEnd) && other.AddressOf(otherStart) < AddressOf(end);
    }

    private byte* AddressOf(long element) => Region.Address + element * DType.Size();
}
