namespace NDNet.Gpu;

/// <summary>An OpenCL device with one context and one queue.</summary>
internal sealed unsafe class OpenCLHost : Host
{
    private const int AllocationFailure = -4, OutOfResources = -5, OutOfHostMemory = -6, InvalidBufferSize = -61;
    private const int DeviceNotAvailable = -2, FailedEvent = -14, InvalidContext = -34, InvalidQueue = -36, FirstVendorError = -1000;
    private const uint ContextPlatform = 0x1084, BinarySizes = 0x1165, Binaries = 0x1166, BuildLog = 0x1183, ReadWrite = 1, Blocking = 1;

    private static readonly Lock SimulatorGate = new();

    private readonly OpenCLLibrary _cl;
    private readonly nint _device, _context, _queue;
    private readonly string _options;
    private readonly bool _isOclgrind;

    /// <summary>A kernel's arguments are state, which lasts from setting them to the launch.</summary>
    private readonly Lock _launching = new();

    public OpenCLHost(string name, OpenCLDevice device)
    {
        Name = name;
        _cl = device.Library;
        _device = device.Handle;
        _options = "-cl-std=CL1.2 -w" + (device.CanRoundDivision ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
        Identity = $"{device.Identity}\n{_options}";
        Limits = device.Limits;
        _isOclgrind = device.Identity.Contains("Oclgrind", StringComparison.Ordinal);

        using Lock.Scope turn = TakeTurn();
        int status;
        nint handle = _device;
        nint* properties = stackalloc nint[] { (nint)ContextPlatform, device.Platform, 0 };
        _context = _cl.CreateContext(properties, 1, &handle, null, null, &status);
        Check(status, "clCreateContext");
        _queue = _cl.CreateCommandQueue(_context, _device, 0, &status);
        Check(status, "clCreateCommandQueue");
    }

    public override string Name { get; }

    public override string Identity { get; }

    public override DeviceLimits Limits { get; }

    public override string Prelude => "opencl.cl";

    public override ulong? Allocate(long bytes)
    {
        using Lock.Scope turn = TakeTurn();
        int status;
        nint buffer = _cl.CreateBuffer(_context, ReadWrite, (nuint)bytes, null, &status);
        if (status is AllocationFailure or OutOfResources or OutOfHostMemory or InvalidBufferSize)
        {
            return null;
        }

        Check(status, "clCreateBuffer");
        return (ulong)buffer;
    }

    public override void Free(ulong buffer)
    {
        using Lock.Scope turn = TakeTurn();
        _ = _cl.ReleaseMemObject((nint)buffer);
    }

    public override void Write(DeviceAddress to, byte* from, long bytes)
    {
        using Lock.Scope turn = TakeTurn();
        Check(
            _cl.EnqueueWriteBuffer(_queue, (nint)to.Buffer, Blocking, (nuint)to.Offset, (nuint)bytes, from, 0, null, null),
            "clEnqueueWriteBuffer");
    }

    public override void Read(byte* to, DeviceAddress from, long bytes)
    {
        using Lock.Scope turn = TakeTurn();
        Check(
            _cl.EnqueueReadBuffer(_queue, (nint)from.Buffer, Blocking, (nuint)from.Offset, (nuint)bytes, to, 0, null, null),
            "clEnqueueReadBuffer");
    }

    public override void Copy(DeviceAddress to, DeviceAddress from, long bytes)
    {
        using Lock.Scope turn = TakeTurn();
        Check(
            _cl.EnqueueCopyBuffer(
                _queue, (nint)from.Buffer, (nint)to.Buffer, (nuint)from.Offset, (nuint)to.Offset, (nuint)bytes, 0, null, null),
            "clEnqueueCopyBuffer");
    }

    public override CompiledKernel Compile(string source, string name)
    {
        using Lock.Scope turn = TakeTurn();
        int status;
        nint program;
        fixed (byte* text = NativeText.Terminated(source))
        {
            byte* only = text;
            program = _cl.CreateProgramWithSource(_context, 1, &only, null, &status);
        }

        Check(status, "clCreateProgramWithSource");
        if (Build(program, name) is { } kernel)
        {
            return kernel;
        }

        string log = LogOf(program);
        _ = _cl.ReleaseProgram(program);
        throw CompileFailed(name, log);
    }

    public override CompiledKernel? Load(byte[] binary, string name)
    {
        using Lock.Scope turn = TakeTurn();
        int status;
        nint program, device = _device;
        nuint size = (nuint)binary.Length;
        fixed (byte* bytes = binary)
        {
            byte* only = bytes;
            program = _cl.CreateProgramWithBinary(_context, 1, &device, &size, &only, null, &status);
        }

        if (status != 0)
        {
            return null;
        }

        OpenCLKernel? kernel = Build(program, name);
        if (kernel is null)
        {
            _ = _cl.ReleaseProgram(program);
        }

        return kernel;
    }

    public override void Launch(CompiledKernel kernel, long groups, int groupSize, ReadOnlySpan<ulong> arguments, ReadOnlySpan<byte> sizes)
    {
        using Lock.Scope turn = TakeTurn();
        nint handle = ((OpenCLKernel)kernel).Handle;
        nuint local = (nuint)groupSize, global = (nuint)(groups * groupSize);
        lock (_launching)
        {
            for (int i = 0; i < arguments.Length; i++)
            {
                ulong argument = arguments[i];
                Check(_cl.SetKernelArg(handle, (uint)i, sizes[i], &argument), "clSetKernelArg");
            }

            Check(_cl.EnqueueNDRangeKernel(_queue, handle, 1, null, &global, &local, 0, null, null), "clEnqueueNDRangeKernel");
        }
    }

    /// <summary>
    /// OpenCL promises that threads may call at once, as the timer that frees idle buffers does. The simulator Oclgrind
    /// does not keep that promise, so there they take turns.
    /// </summary>
    private Lock.Scope TakeTurn() => _isOclgrind ? SimulatorGate.EnterScope() : default;

    private OpenCLKernel? Build(nint program, string name)
    {
        fixed (byte* options = NativeText.Terminated(_options), entry = NativeText.Terminated(name))
        {
            nint device = _device;
            int status = _cl.BuildProgram(program, 1, &device, options, null, null);
            nint kernel = status == 0 ? _cl.CreateKernel(program, entry, &status) : 0;
            return status == 0 ? new(this, program, kernel) : null;
        }
    }

    private string LogOf(nint program)
    {
        nuint size = 0;
        _ = _cl.GetProgramBuildInfo(program, _device, BuildLog, 0, null, &size);
        byte[] log = new byte[size];
        fixed (byte* first = log)
        {
            _ = _cl.GetProgramBuildInfo(program, _device, BuildLog, size, first, null);
        }

        return NativeText.Decode(log);
    }

    /// <summary>
    /// Drivers take memory only when a buffer is first used, so any call may find it full. They report a reset or a removed
    /// device as a lack of resources, as a queue that is no longer valid, or with a number of their own.
    /// </summary>
    private void Check(int status, string call)
    {
        if (status != 0)
        {
            string cause = FormattableString.Invariant($"{call} gave OpenCL error {status}");
            throw status switch
            {
                AllocationFailure or OutOfHostMemory => Full(cause),
                DeviceNotAvailable or OutOfResources or FailedEvent or InvalidContext or InvalidQueue or (< FirstVendorError) =>
                    Lose(cause),
                _ => Refused(cause),
            };
        }
    }

    private sealed class OpenCLKernel(OpenCLHost host, nint program, nint handle) : CompiledKernel
    {
        public nint Handle => handle;

        public override byte[] Binary()
        {
            using Lock.Scope turn = host.TakeTurn();
            nuint size = 0;
            _ = host._cl.GetProgramInfo(program, BinarySizes, (nuint)sizeof(nuint), &size, null);
            byte[] binary = new byte[size];
            fixed (byte* bytes = binary)
            {
                byte* only = bytes;
                return size > 0 && host._cl.GetProgramInfo(program, Binaries, (nuint)sizeof(nint), &only, null) == 0 ? binary : [];
            }
        }
    }
}
