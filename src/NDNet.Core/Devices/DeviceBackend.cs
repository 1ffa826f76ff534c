using System.Collections.Concurrent;
using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Devices;

/// <summary>How often, and how much, has been copied in each direction.</summary>
internal readonly record struct Transfers(long Uploads, long UploadedBytes, long Downloads, long DownloadedBytes)
{
    public static Transfers operator -(Transfers a, Transfers b) => new(
        a.Uploads - b.Uploads, a.UploadedBytes - b.UploadedBytes, a.Downloads - b.Downloads, a.DownloadedBytes - b.DownloadedBytes);
}

/// <summary>
/// An opened device with memory of its own. It has one queue, which any thread may add to, and whose work runs in order. A subclass
/// brings buffers, one strided copy and a compiler; pooling, binding and eager ops are built on those.
/// </summary>
internal abstract unsafe class DeviceBackend : Backend, IEagerDevice
{
    private readonly ConcurrentDictionary<string, bool> _warned = [];
    private readonly EagerPlans _eager;
    private long _uploads;
    private long _uploadedBytes;
    private long _downloads;
    private long _downloadedBytes;
    private string? _loss;

    protected DeviceBackend(Device device)
    {
        Device = device;
        Pool = new(this, TryAllocateBuffer);
        _eager = new(this);
    }

    public Device Device { get; }

    public DevicePool Pool { get; }

    public sealed override string Name => Device.Name;

    public bool IsLost => Volatile.Read(ref _loss) is not null;

    public Transfers Transfers => new(_uploads, _uploadedBytes, _downloads, _downloadedBytes);

    public Region Allocate(long bytes)
    {
        RequireAlive();
        return new(Pool.Take(bytes));
    }

    public void Upload(DeviceSpan to, byte* from, long bytes)
    {
        RequireAlive();
        if (bytes > 0)
        {
            WriteBuffer(to.Buffer, to.Offset, from, bytes);
            GC.KeepAlive(to.Memory);
            Interlocked.Increment(ref _uploads);
            Interlocked.Add(ref _uploadedBytes, bytes);
        }
    }

    public void Download(byte* to, DeviceSpan from, long bytes)
    {
        RequireAlive();
        if (bytes > 0)
        {
            ReadBuffer(from.Buffer, from.Offset, to, bytes);
            GC.KeepAlive(from.Memory);
            Interlocked.Increment(ref _downloads);
            Interlocked.Add(ref _downloadedBytes, bytes);
        }
    }

    /// <summary>
    /// Queues a copy between views on this device, of one shape and any one dtype, which are not empty and do not overlap. Strides may
    /// be zero or negative.
    /// </summary>
    public abstract void Copy(MemoryView to, MemoryView from);

    Value[] IEagerDevice.Run(Op op, Attributes attributes, Value[] inputs, Spec[] outputs) => _eager.Run(op, attributes, inputs, outputs);

    void IEagerDevice.Assign(Value target, Value source) => DeviceArrays.Copy(this, target, source);

    /// <summary>Tells the user, once for each text.</summary>
    public void Warn(string message)
    {
        if (_warned.TryAdd(message, true))
        {
            Warnings.Warn(message);
        }
    }

    /// <summary>Notes that what lies on the device is not to be trusted, and gives the error to throw. The first reason stands.</summary>
    public DeviceException Lose(string reason, Exception? cause = null)
    {
        Interlocked.CompareExchange(ref _loss, reason.TrimEnd('.'), null);
        return new($"The device {Name} was lost, and cannot be used again in this process: {_loss}.", cause);
    }

    public void RequireAlive()
    {
        if (Volatile.Read(ref _loss) is { } reason)
        {
            throw Lose(reason);
        }
    }

    /// <summary>Null if the device is full, or takes no buffer so large.</summary>
    protected abstract DeviceBuffer? TryAllocateBuffer(long bytes);

    /// <summary>The host's memory is free again on return.</summary>
    protected abstract void WriteBuffer(DeviceBuffer buffer, long offset, byte* from, long bytes);

    /// <summary>Waits for all that was queued before.</summary>
    protected abstract void ReadBuffer(DeviceBuffer buffer, long offset, byte* to, long bytes);
}
