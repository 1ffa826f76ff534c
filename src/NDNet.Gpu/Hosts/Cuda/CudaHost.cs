using System.Runtime.CompilerServices;

namespace NDNet.Gpu;

/// <summary>An NVIDIA GPU, with one stream in its primary context, which cuBLAS and any other library in the process share.</summary>
internal sealed unsafe class CudaHost : Host
{
    /// <summary>The page-locked memory through which uploads go, so that they need not wait for the device.</summary>
    public const int StagingBytes = 8 << 20;

    private readonly CudaDriver _cu;
    private readonly Nvrtc _compiler;
    private readonly string[] _options;
    private readonly nint _context, _stream;
    private readonly byte* _staging;
    private readonly Lazy<Cublas?> _blas;

    /// <summary>While a graph is recorded, whatever another thread gave the stream would become a part of it.</summary>
    private readonly Lock _gate = new();

    private nint _blasHandle;
    private long _staged;

    /// <param name="device">One that <see cref="CudaDevice.List"/> gave.</param>
    public CudaHost(CudaDevice device)
    {
        Name = device.Name;
        Limits = device.Limits;
        _cu = device.Driver;
        (_compiler, string target) = device.FindCompiler()!.Value;
        _options = Nvrtc.OptionsFor(target);
        _blas = new(() => Cublas.Find(device.Folders, _compiler.Release.Major));
        Identity = $"CUDA {_cu.MajorVersion}, NVRTC {_compiler.Release}\n{string.Join(' ', _options)}";

        nint context, stream;
        byte* staging;
        Check(_cu.DevicePrimaryCtxRetain(&context, device.Handle));
        _context = context;
        using Turn turn = TakeTurn();
        Check(_cu.StreamCreate(&stream, (uint)CudaStreamKind.NonBlocking));
        Check(_cu.MemAllocHost_v2(&staging, StagingBytes));
        _stream = stream;
        _staging = staging;
    }

    public override string Name { get; }

    public override string Identity { get; }

    public override DeviceLimits Limits { get; }

    public override string Prelude => "nvrtc.cl";

    /// <summary>The first to ask loads cuBLAS, which is large.</summary>
    public override bool HasVendorProduct => _blas.Value is not null;

    public override bool CanRecord => true;

    public override ulong? Allocate(long bytes)
    {
        using Turn turn = TakeTurn();
        ulong buffer;
        CudaResult result = _cu.MemAlloc_v2(&buffer, (nuint)bytes);
        if (result == CudaResult.OutOfMemory)
        {
            return null;
        }

        Check(result, nameof(_cu.MemAlloc_v2));
        return buffer;
    }

    public override void Free(ulong buffer)
    {
        using Turn turn = TakeTurn();
        _ = _cu.StreamSynchronize(_stream);
        _ = _cu.MemFree_v2(buffer);
    }

    public override void Write(DeviceAddress to, byte* from, long bytes)
    {
        using Turn turn = TakeTurn();
        if (bytes > StagingBytes)
        {
            // The source may be page-locked, and then the driver reads it only when the stream gets there.
            Check(_cu.MemcpyHtoDAsync_v2(Pointer(to), from, (nuint)bytes, _stream));
            Finish();
            return;
        }

        if (_staged + bytes > StagingBytes)
        {
            Finish();
        }

        byte* staged = _staging + _staged;
        _staged += bytes;
        Buffer.MemoryCopy(from, staged, bytes, bytes);
        Check(_cu.MemcpyHtoDAsync_v2(Pointer(to), staged, (nuint)bytes, _stream));
    }

    public override void Read(byte* to, DeviceAddress from, long bytes)
    {
        using Turn turn = TakeTurn();
        Check(_cu.MemcpyDtoHAsync_v2(to, Pointer(from), (nuint)bytes, _stream));
        Finish();
    }

    public override void Copy(DeviceAddress to, DeviceAddress from, long bytes)
    {
        using Turn turn = TakeTurn();
        Check(_cu.MemcpyDtoDAsync_v2(Pointer(to), Pointer(from), (nuint)bytes, _stream));
    }

    /// <summary>Waits for the work given so far, after which all of the staging memory is free.</summary>
    public void Finish()
    {
        using Turn turn = TakeTurn();
        Check(_cu.StreamSynchronize(_stream));
        _staged = 0;
    }

    public override CompiledKernel Compile(string source, string name)
    {
        var (image, log) = _compiler.Compile(source, _options);
        if (image.Length == 0)
        {
            throw CompileFailed(name, log);
        }

        CudaResult result = TryLoad(image, name, out CudaKernel? kernel);
        return kernel ?? throw CompileFailed(name, $"{_cu.NameOf(result)}, for code from NVRTC {_compiler.Release}");
    }

    public override CompiledKernel? Load(byte[] binary, string name)
    {
        _ = TryLoad(binary, name, out CudaKernel? kernel);
        return kernel;
    }

    /// <summary>The driver knows the size of each argument, and reads that much of its word.</summary>
    public override void Launch(CompiledKernel kernel, long groups, int groupSize, ReadOnlySpan<ulong> arguments, ReadOnlySpan<byte> sizes)
    {
        void** places = stackalloc void*[arguments.Length];
        fixed (ulong* first = arguments)
        {
            for (int i = 0; i < arguments.Length; i++)
            {
                places[i] = first + i;
            }

            using Turn turn = TakeTurn();
            Check(_cu.LaunchKernel(((CudaKernel)kernel).Function, (uint)groups, 1, 1, (uint)groupSize, 1, 1, 0, _stream, places, null));
        }
    }

    public override Recording Record(Action enqueue)
    {
        using Turn turn = TakeTurn();
        nint graph = 0, executable;
        Check(_cu.StreamBeginCapture_v2(_stream, CudaCaptureMode.Relaxed));
        try
        {
            CudaResult ended;
            try
            {
                enqueue();
            }
            finally
            {
                ended = _cu.StreamEndCapture(_stream, &graph);
            }

            Check(ended, nameof(_cu.StreamEndCapture));
            Check(_cu.GraphInstantiateWithFlags(&executable, graph, 0));
            return new CudaGraph(this, executable);
        }
        finally
        {
            _ = graph == 0 ? CudaResult.Success : _cu.GraphDestroy(graph);
        }
    }

    /// <summary>A plan runs once before it is recorded, so cuBLAS is opened outside the recording.</summary>
    public override void Multiply(in VendorProduct product, DeviceAddress c, DeviceAddress a, DeviceAddress b)
    {
        using Turn turn = TakeTurn();
        _blasHandle = _blasHandle == 0 ? OpenBlas() : _blasHandle;
        Check(_blas.Value!.Multiply(_blasHandle, product, Pointer(c), Pointer(a), Pointer(b)));
    }

    private static ulong Pointer(DeviceAddress address) => address.Buffer + (ulong)address.Offset;

    private static bool IsFatal(CudaResult result) => result > CudaResult.OutOfMemory && Enum.IsDefined(result);

    private nint OpenBlas()
    {
        ulong workspace = Allocate(Cublas.WorkspaceBytes) ?? throw Full("cuBLAS has no room for its workspace");
        CublasStatus status = _blas.Value!.Open(_stream, workspace, out nint handle);
        if (status != CublasStatus.Success)
        {
            Free(workspace);
        }

        Check(status);
        return handle;
    }

    /// <summary>It throws only for what is not the image's fault.</summary>
    private CudaResult TryLoad(byte[] image, string name, out CudaKernel? kernel)
    {
        using Turn turn = TakeTurn();
        nint module, function = 0;
        fixed (byte* bytes = image, entry = NativeText.Terminated(name))
        {
            CudaResult result = _cu.ModuleLoadData(&module, bytes);
            result = result == CudaResult.Success ? _cu.ModuleGetFunction(&function, module, entry) : result;
            if (result == CudaResult.OutOfMemory || IsFatal(result))
            {
                Check(result, nameof(_cu.ModuleLoadData));
            }

            kernel = result == CudaResult.Success ? new(image, function) : null;
            return result;
        }
    }

    /// <summary>
    /// Takes the stream, and makes the context this thread's. If that fails, the next call says so. Afterwards the thread has the
    /// context that it had, since PyTorch, for one, takes its current device from that.
    /// </summary>
    private Turn TakeTurn()
    {
        _gate.Enter();
        return new(this, _cu.CtxPushCurrent_v2(_context) == CudaResult.Success);
    }

    private void Check(CudaResult result, [CallerArgumentExpression(nameof(result))] string call = "")
    {
        if (result != CudaResult.Success)
        {
            string cause = $"cu{call.Split('(')[0].Split('.')[^1]} gave {_cu.NameOf(result)}";
            throw result == CudaResult.OutOfMemory ? Full(cause) : IsFatal(result) ? Lose(cause) : Refused(cause);
        }
    }

    /// <summary>cuBLAS has the same words for a lost device as for its own faults, so the driver is asked.</summary>
    private void Check(CublasStatus status)
    {
        if (status != CublasStatus.Success)
        {
            CudaResult state = _cu.StreamSynchronize(_stream);
            string cause = $"cuBLAS gave {status}";
            throw IsFatal(state) ? Lose($"{cause}, after {_cu.NameOf(state)}")
                : status == CublasStatus.AllocFailed ? Full(cause)
                : Refused(cause);
        }
    }

    private readonly ref struct Turn(CudaHost host, bool hasPushed)
    {
        public void Dispose()
        {
            nint context;
            _ = hasPushed ? host._cu.CtxPopCurrent_v2(&context) : CudaResult.Success;
            host._gate.Exit();
        }
    }

    private sealed class CudaKernel(byte[] image, nint function) : CompiledKernel
    {
        public nint Function => function;

        public override byte[] Binary() => image;
    }

    /// <summary>The driver lets a graph that is destroyed finish first.</summary>
    private sealed class CudaGraph(CudaHost host, nint executable) : Recording
    {
        private nint _executable = executable;

        ~CudaGraph() => Destroy();

        public override void Replay()
        {
            using Turn turn = host.TakeTurn();
            host.Check(host._cu.GraphLaunch(_executable, host._stream));
        }

        public override void Dispose()
        {
            Destroy();
            GC.SuppressFinalize(this);
        }

        private void Destroy()
        {
            using Turn turn = host.TakeTurn();
            if (_executable != 0)
            {
                _ = host._cu.GraphExecDestroy(_executable);
                _executable = 0;
            }
        }
    }
}
