using NDNet.Storage;

namespace NDNet.Devices;

/// <summary>What is uploaded for one run. A transfer costs as much as copying many kilobytes, so the small sources share one.</summary>
internal sealed unsafe class Staging(DeviceBackend device)
{
    private const long WorthOwnTransfer = 64 << 10;

    private readonly List<Item> _small = [];
    private readonly List<Item> _large = [];
    private readonly List<Region> _owned = [];

    /// <summary>The memory must stay in place until <see cref="Upload"/>.</summary>
    public void Add(int source, nint address, long bytes) => (bytes < WorthOwnTransfer ? _small : _large).Add(new(source, address, bytes));

    /// <summary>Keeps a region until <see cref="Clear"/>, which releases it.</summary>
    public Region Own(Region region)
    {
        _owned.Add(region);
        return region;
    }

    /// <summary>Uploads all that was added, and notes where each source lies.</summary>
    public void Upload(Span<DeviceSpan> places)
    {
        if (_small.Count + _large.Count == 0)
        {
            return;
        }

        long offset = _small.Sum(item => item.Room);
        Region memory = Own(device.Allocate(offset + _large.Sum(item => item.Room)));
        UploadSmall(memory, offset, places);
        foreach (Item item in _large)
        {
            places[item.Source] = new(memory, offset);
            device.Upload(places[item.Source], (byte*)item.Address, item.Bytes);
            offset += item.Room;
        }
    }

    public void Clear()
    {
        _small.Clear();
        _large.Clear();
        _owned.ForEach(region => region.Release());
        _owned.Clear();
    }

    private void UploadSmall(Region memory, long bytes, Span<DeviceSpan> places)
    {
        Lease packed = Pool.Take(bytes);
        try
        {
            long offset = 0;
            foreach (Item item in _small)
            {
                Buffer.MemoryCopy((byte*)item.Address, packed.Address + offset, item.Bytes, item.Bytes);
                places[item.Source] = new(memory, offset);
                offset += item.Room;
            }

            device.Upload(new(memory), packed.Address, bytes);
        }
        finally
        {
            packed.End();
        }
    }

    private readonly record struct Item(int Source, nint Address, long Bytes)
    {
        public long Room => (Bytes + Block.Alignment - 1) & -Block.Alignment;
    }
}
