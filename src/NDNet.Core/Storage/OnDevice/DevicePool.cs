using System.Runtime.InteropServices;

namespace NDNet.Storage;

/// <summary>
/// Reuses one device's buffers, as the <see cref="Pool"/> does blocks. Work on a device runs in order, so a buffer may be handed out
/// again while its last use is still queued.
/// </summary>
internal sealed class DevicePool
{
    private const long IdleBudget = 64L << 20;

    private readonly Lock _gate = new();
    private readonly Dictionary<long, List<PooledBuffer>> _shelves = [];
    private readonly IDeviceMemory _device;
    private readonly Func<long, DeviceBuffer?> _tryAllocate;
    private long _held;
    private long _idle;

    /// <param name="device">Whose buffers they are.</param>
    /// <param name="tryAllocate">Asks the driver, and gives null if the device is full.</param>
    public DevicePool(IDeviceMemory device, Func<long, DeviceBuffer?> tryAllocate)
    {
        _device = device;
        _tryAllocate = tryAllocate;
        IdleTimer.Register(Trim);
    }

    /// <summary>All that has been taken from the driver and not given back.</summary>
    public long HeldBytes => Volatile.Read(ref _held);

    public long UsedBytes => HeldBytes - Volatile.Read(ref _idle);

    public DeviceLease Take(long bytes)
    {
        long size = Pool.SizeClass(bytes);
        if (Reuse(size) is { } idle)
        {
            return idle;
        }

        Ledger.MakeRoom(size);
        return Reuse(size) ?? Grow(size) ?? Squeeze(bytes, size);
    }

    private bool Trim(long period)
    {
        Drop(long.MaxValue, period);
        return Volatile.Read(ref _idle) >= IdleTimer.WorthFreeing;
    }

    private PooledBuffer? Reuse(long size)
    {
        lock (_gate)
        {
            if (!_shelves.TryGetValue(size, out List<PooledBuffer>? shelf) || shelf.Count == 0)
            {
                return null;
            }

            PooledBuffer buffer = shelf[^1];
            shelf.RemoveAt(shelf.Count - 1);
            _idle -= size;
            return buffer;
        }
    }

    private PooledBuffer? Grow(long size)
    {
        long allowed = Math.Max(IdleBudget, UsedBytes);
        if (Volatile.Read(ref _idle) > allowed)
        {
            Drop(allowed / 2, long.MinValue);
        }

        if (_tryAllocate(size) is not { } buffer)
        {
            return null;
        }

        Interlocked.Add(ref _held, size);
        return new(this, buffer, size);
    }

    /// <summary>For a device that is full: frees all that nobody uses, and asks for no more than is needed.</summary>
    private PooledBuffer Squeeze(long bytes, long size)
    {
        Ledger.Collect();
        if (Reuse(size) is { } freed)
        {
            return freed;
        }

        Drop(0, long.MinValue);
        return Grow(Math.Max(bytes, Block.Alignment)) ?? throw new InsufficientMemoryException(FormattableString.Invariant(
            $"The device {_device.Name} has no room for {bytes / 1e6:0.#} MB more, beside {UsedBytes / 1e6:0.#} MB that NDNet uses. ")
            + "Use a smaller batch, or keep fewer arrays there.");
    }

    /// <summary>Frees the buffers idle since before a period, and then the oldest until few enough bytes remain.</summary>
    private void Drop(long keepBytes, long beforePeriod)
    {
        List<PooledBuffer> dropped = [];
        lock (_gate)
        {
            foreach (PooledBuffer buffer in _shelves.Values.SelectMany(shelf => shelf).OrderBy(buffer => buffer.IdleSince).ToList())
            {
                if (_idle > keepBytes || buffer.IdleSince < beforePeriod)
                {
                    _shelves[buffer.Bytes].Remove(buffer);
                    _idle -= buffer.Bytes;
                    Interlocked.Add(ref _held, -buffer.Bytes);
                    dropped.Add(buffer);
                }
            }
        }

        dropped.ForEach(buffer => buffer.Buffer.Free());
    }

    private void Return(PooledBuffer buffer)
    {
        lock (_gate)
        {
            buffer.IdleSince = IdleTimer.Period;
            (CollectionsMarshal.GetValueRefOrAddDefault(_shelves, buffer.Bytes, out _) ??= []).Add(buffer);
            _idle += buffer.Bytes;
        }

        IdleTimer.Watch(Volatile.Read(ref _idle));
    }

    private sealed class PooledBuffer(DevicePool pool, DeviceBuffer buffer, long bytes) : DeviceLease(pool._device, buffer, bytes)
    {
        public long IdleSince { get; set; }

        public override void End() => pool.Return(this);
    }
}
