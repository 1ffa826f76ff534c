using System.IO.MemoryMappedFiles;
using NDNet.Storage;

namespace NDNet.IO;

/// <summary>A private view of a part of a file. A write gives the process its own copy of the page, and never reaches the file.</summary>
internal sealed unsafe class MappedLease : Lease
{
    private readonly MemoryMappedViewAccessor _view;
    private bool _isExposed;

    public MappedLease(MemoryMappedFile file, long offset, long bytes)
        : this(file.CreateViewAccessor(offset, bytes, MemoryMappedFileAccess.CopyOnWrite), bytes)
    {
    }

    private MappedLease(MemoryMappedViewAccessor view, long bytes)
        : base(Acquire(view), bytes) => _view = view;

    public override bool IsForeign => false;

    /// <summary>The collector does not know a span into a mapping, so such a view stays until the process ends.</summary>
    public override void Expose(Region region) => _isExposed = true;

    public override void End()
    {
        if (!_isExposed)
        {
            _view.SafeMemoryMappedViewHandle.ReleasePointer();
            _view.SafeMemoryMappedViewHandle.Dispose();
        }
    }

    /// <summary>Until the pointer is released, not even the handle's finalizer unmaps the view.</summary>
    private static byte* Acquire(MemoryMappedViewAccessor view)
    {
        byte* start = null;
        view.SafeMemoryMappedViewHandle.AcquirePointer(ref start);
        return start + view.PointerOffset;
    }
}
