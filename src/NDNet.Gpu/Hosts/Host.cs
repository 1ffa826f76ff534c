namespace NDNet.Gpu;

/// <summary>
/// One open device, behind its driver. Work runs in the order in which it is given, and any thread may give it. It throws the
/// exceptions that its protected methods make, so that every host's failures read the same.
/// </summary>
internal abstract unsafe class Host
{
    /// <summary>Is told why, when the device fails for good.</summary>
    public event Action<string>? Lost;

    /// <summary>Such as "opencl:0".</summary>
    public abstract string Name { get; }

    /// <summary>The device, the driver and the compiler's options: all beside the source that a compiled program depends on.</summary>
    public abstract string Identity { get; }

    public abstract DeviceLimits Limits { get; }

    /// <summary>The file that makes this host's compiler understand the dialect.</summary>
    public abstract string Prelude { get; }

    /// <summary>Whether <see cref="Multiply"/> is there.</summary>
    public virtual bool HasVendorProduct => false;

    /// <summary>Whether <see cref="Record"/> is there.</summary>
    public virtual bool CanRecord => false;

    /// <summary>A buffer's handle, as a kernel takes it; null if the device is full.</summary>
    public abstract ulong? Allocate(long bytes);

    /// <summary>Frees a buffer once the work given so far is done. It never throws, since finalizers call it.</summary>
    public abstract void Free(ulong buffer);

    /// <summary>The source may be reused as soon as this returns.</summary>
    public abstract void Write(DeviceAddress to, byte* from, long bytes);

    /// <summary>Waits for the work given so far, and then copies.</summary>
    public abstract void Read(byte* to, DeviceAddress from, long bytes);

    /// <summary>The two ranges do not overlap.</summary>
    public abstract void Copy(DeviceAddress to, DeviceAddress from, long bytes);

    /// <summary>Compiles a program of one kernel.</summary>
    public abstract CompiledKernel Compile(string source, string name);

    /// <summary>The kernel in a <see cref="CompiledKernel.Binary"/> of an earlier process; null if the driver refuses it.</summary>
    public abstract CompiledKernel? Load(byte[] binary, string name);

    /// <summary>Runs a line of work-groups. Each argument lies in the low end of its word, and has the given size in bytes.</summary>
    public abstract void Launch(CompiledKernel kernel, long groups, int groupSize, ReadOnlySpan<ulong> arguments, ReadOnlySpan<byte> sizes);

    /// <summary>Notes the launches and products that some code gives on this thread, without running them.</summary>
    public virtual Recording Record(Action enqueue) => throw new System.Diagnostics.UnreachableException();

    /// <summary>A product by the vendor's library.</summary>
    public virtual void Multiply(in VendorProduct product, DeviceAddress c, DeviceAddress a, DeviceAddress b) =>
        throw new System.Diagnostics.UnreachableException();

    protected DeviceException CompileFailed(string kernel, string log) =>
        new($"The driver of {Name} could not compile the kernel '{kernel}'. Update the driver, or use the device 'cpu'. It said:\n{log}");

    protected InsufficientMemoryException Full(string cause) =>
        new($"The memory of {Name} is full ({cause}). Use a smaller batch, or keep fewer arrays there.");

    protected DeviceException Refused(string cause) => new($"The driver of {Name} refused a call: {cause}.");

    protected DeviceException Lose(string cause)
    {
        Lost?.Invoke(cause);
        return new($"The device {Name} was lost, and cannot be used again in this process: {cause}.");
    }
}

/// <summary>A kernel that is loaded on a device, for as long as the process lasts.</summary>
internal abstract class CompiledKernel
{
    /// <summary>What <see cref="Host.Load"/> takes; empty if the driver keeps that to itself.</summary>
    public abstract byte[] Binary();
}

/// <summary>
/// A list of launches that the driver runs at one call, on the buffers that it was recorded with. One that
/// is dropped is not disposed of, so it must free itself when it is collected.
/// </summary>
internal abstract class Recording : IDisposable
{
    public abstract void Replay();

    public abstract void Dispose();
}
