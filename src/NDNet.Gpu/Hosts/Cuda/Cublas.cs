using unsafe StridedGemm = delegate* unmanaged<
    nint, NDNet.Gpu.CublasOperation, NDNet.Gpu.CublasOperation, int, int, int, void*, void*, int, long, void*, int, long, void*, void*,
    int, long, int, NDNet.Gpu.CublasStatus>;

namespace NDNet.Gpu;

/// <summary>NVIDIA's matrix products. Each call needs a context, and a handle serves one thread at a time.</summary>
internal sealed unsafe class Cublas(Exports exports)
{
    /// <summary>What NVIDIA advises for its largest GPUs.</summary>
    public const long WorkspaceBytes = 32 << 20;

    public readonly delegate* unmanaged<nint*, CublasStatus> Create_v2 = (delegate* unmanaged<nint*, CublasStatus>)exports.Find();

    public readonly delegate* unmanaged<nint, nint, CublasStatus> SetStream_v2 =
        (delegate* unmanaged<nint, nint, CublasStatus>)exports.Find();

    public readonly delegate* unmanaged<nint, void*, nuint, CublasStatus> SetWorkspace_v2 =
        (delegate* unmanaged<nint, void*, nuint, CublasStatus>)exports.Find();

    public readonly delegate* unmanaged<nint, CublasMath, CublasStatus> SetMathMode =
        (delegate* unmanaged<nint, CublasMath, CublasStatus>)exports.Find();

    public readonly StridedGemm SgemmStridedBatched = (StridedGemm)exports.Find();

    public readonly StridedGemm DgemmStridedBatched = (StridedGemm)exports.Find();

    /// <summary>The library of a major version of CUDA; null if it is nowhere.</summary>
    public static Cublas? Find(CudaFolders folders, int major) => folders
        .Candidates(OperatingSystem.IsWindows() ? $"cublas64_{major}.dll" : $"libcublas.so.{major}")
        .Select(path => Exports.TryBind(path, "cublas", exports => new Cublas(exports)))
        .FirstOrDefault(library => library is not null);

    /// <summary>
    /// A handle that gives the same bits each time, since it has one stream and a workspace of its own. With that, it also allocates
    /// nothing inside a graph. Setting the stream would forget a workspace, hence the order.
    /// </summary>
    public CublasStatus Open(nint stream, ulong workspace, out nint handle)
    {
        nint made = 0;
        CublasStatus status = Create_v2(&made);
        handle = made;
        status = status == CublasStatus.Success ? SetStream_v2(made, stream) : status;
        status = status == CublasStatus.Success ? SetWorkspace_v2(made, (void*)workspace, (nuint)WorkspaceBytes) : status;
        return status == CublasStatus.Success ? SetMathMode(made, CublasMath.DefaultMath) : status;
    }

    /// <summary>BLAS takes a row-major matrix for its transpose, so it is asked for Cᵀ = Bᵀ·Aᵀ.</summary>
    public CublasStatus Multiply(nint handle, in VendorProduct p, ulong c, ulong a, ulong b)
    {
        // α and β, in the product's dtype.
        double* wide = stackalloc double[] { 1, 0 };
        float* narrow = stackalloc float[] { 1, 0 };
        bool isWide = p.DType == DType.Float64;
        void* alpha = isWide ? wide : (void*)narrow, beta = isWide ? wide + 1 : (void*)(narrow + 1);
        StridedGemm gemm = isWide ? DgemmStridedBatched : SgemmStridedBatched;
        return gemm(
            handle, OperationFor(p.B), OperationFor(p.A), p.N, p.M, p.K, alpha,
            (void*)b, (int)p.B.Leading, p.B.BatchStride, (void*)a, (int)p.A.Leading, p.A.BatchStride,
            beta, (void*)c, (int)p.C.Leading, p.C.BatchStride, p.Batch);
    }

    private static CublasOperation OperationFor(VendorMatrix matrix) => matrix.IsColumnMajor ? CublasOperation.T : CublasOperation.N;
}

/// <summary>cublasStatus_t.</summary>
internal enum CublasStatus
{
    Success = 0,
    NotInitialized = 1,
    AllocFailed = 3,
    InvalidValue = 7,
    ArchMismatch = 8,
    ExecutionFailed = 13,
    InternalError = 14,
    NotSupported = 15,
}

/// <summary>cublasOperation_t: a matrix as it is, or transposed.</summary>
internal enum CublasOperation
{
    N = 0,
    T = 1,
}

/// <summary>cublasMath_t.</summary>
internal enum CublasMath
{
    /// <summary>At least the precision of the dtype, and so no TF32.</summary>
    DefaultMath = 0,
}
