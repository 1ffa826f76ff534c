// Stands in for the CUDA driver and cuBLAS, under NVIDIA's own declarations. It is as strict as they may be: calls need the right
// context on their thread, and work waits in the stream until somebody waits for it. Device memory is the process's.
// The kernel "add" adds a number to some integers. Any other kernel does nothing.

#include <cublas_v2.h>
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

// Tests set these.
int mock_version = 13000, mock_devices = 2, mock_capability = 90, mock_memory = 1 << 28;
int mock_init_error, mock_launch_error, mock_load_error, mock_sticky_error, mock_blas_error;

// Tests read these. A misuse is a call that the real driver would refuse, or that would corrupt something.
int mock_buffers, mock_graphs, mock_executables, mock_launches, mock_replays, mock_products, mock_waits, mock_misuses;
static _Thread_local int context_depth;
int mock_context_depth(void) { return context_depth; }

typedef struct Work {
    void (*run)(const struct Work*);
    void* to;
    const void *from, *other;
    size_t count;
    int value, turns_a, turns_b, m, n, k, lda, ldb, ldc;
    long long stride_a, stride_b, stride_c;
    double alpha, beta;
} Work;

struct CUgraph_st { Work* items; size_t count; };
struct CUgraphExec_st { struct CUgraph_st graph; };
struct CUctx_st { int device; };
struct CUstream_st { CUcontext context; struct CUgraph_st waiting; CUgraph capture; };
struct CUfunc_st { int adds; };
struct cublasContext { CUstream stream; void* workspace; };

static struct CUctx_st contexts[2];
static _Thread_local CUcontext current[8];
static size_t used;

#define REQUIRE(condition, error) if (!(condition)) return mock_misuses++, error
#define IN_CONTEXT REQUIRE(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT); if (mock_sticky_error) return mock_sticky_error
#define ON(stream) IN_CONTEXT; REQUIRE(stream && stream->context == current[context_depth - 1], CUDA_ERROR_INVALID_HANDLE)

static void append(CUgraph list, Work work)
{
    list->items = realloc(list->items, (list->count + 1) * sizeof(Work));
    list->items[list->count++] = work;
}

static CUresult give(CUstream stream, Work work)
{
    ON(stream);
    append(stream->capture ? stream->capture : &stream->waiting, work);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) { return mock_init_error; }
CUresult cuDriverGetVersion(int* version) { return *version = mock_version, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = mock_devices, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return *device = 100 + ordinal, CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) { return *bytes = (size_t)mock_memory, CUDA_SUCCESS; }

CUresult cuDeviceGetName(char* name, int length, CUdevice device)
{
    strncpy(name, device == 100 ? "First mock" : "Second mock", length);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? mock_capability / 10
        : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? mock_capability % 10
        : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 132 : -1;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name)
{
#define NAME(known) error == known ? #known :
    *name = NAME(CUDA_ERROR_OUT_OF_MEMORY) NAME(CUDA_ERROR_NO_DEVICE) NAME(CUDA_ERROR_ILLEGAL_ADDRESS) NAME(CUDA_ERROR_INVALID_IMAGE) NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) { return *context = &contexts[device - 100], CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { return current[context_depth++] = context, CUDA_SUCCESS; }

CUresult cuCtxPopCurrent(CUcontext* context)
{
    REQUIRE(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    *context = current[--context_depth];
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags)
{
    IN_CONTEXT;
    REQUIRE(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);
    *stream = calloc(1, sizeof **stream);
    (*stream)->context = current[context_depth - 1];
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ON(stream);
    REQUIRE(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    for (size_t i = 0; i < stream->waiting.count; i++) stream->waiting.items[i].run(&stream->waiting.items[i]);
    stream->waiting.count = 0;
    mock_waits++;
    return CUDA_SUCCESS;
}

// A buffer's size stands before it. One that is freed is spoilt, and never used again.
CUresult cuMemAlloc(CUdeviceptr* buffer, size_t bytes)
{
    IN_CONTEXT;
    REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
    if (used + bytes > (size_t)mock_memory) return CUDA_ERROR_OUT_OF_MEMORY;
    size_t* block = calloc(1, 16 + bytes);
    *block = bytes;
    used += bytes;
    mock_buffers++;
    *buffer = (CUdeviceptr)block + 16;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr buffer)
{
    IN_CONTEXT;
    size_t bytes = *(size_t*)(buffer - 16);
    memset((void*)buffer, 0xff, bytes);
    used -= bytes;
    mock_buffers--;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void** memory, size_t bytes)
{
    IN_CONTEXT;
    *memory = malloc(bytes);
    return CUDA_SUCCESS;
}

static void run_copy(const Work* w) { memcpy(w->to, w->from, w->count); }

#define COPY(name, To, From) CUresult name(To to, From from, size_t bytes, CUstream stream) \
    { return give(stream, (Work){run_copy, (void*)to, (const void*)from, .count = bytes}); }
COPY(cuMemcpyHtoDAsync, CUdeviceptr, const void*)
COPY(cuMemcpyDtoHAsync, void*, CUdeviceptr)
COPY(cuMemcpyDtoDAsync, CUdeviceptr, CUdeviceptr)

// Machine code is an ELF file, and PTX starts with a comment.
CUresult cuModuleLoadData(CUmodule* module, const void* image)
{
    IN_CONTEXT;
    *module = NULL;
    return memcmp(image, "\177ELF", 4) && memcmp(image, "//", 2) ? CUDA_ERROR_INVALID_IMAGE : mock_load_error;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name)
{
    static struct CUfunc_st functions[] = {{0}, {1}};
    IN_CONTEXT;
    *function = &functions[strcmp(name, "add") == 0];
    return CUDA_SUCCESS;
}

static void run_add(const Work* w)
{
    for (size_t i = 0; i < w->count; i++) ((int*)w->to)[i] += w->value;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned items_x, unsigned items_y, unsigned items_z,
    unsigned shared, CUstream stream, void** arguments, void** extra)
{
    REQUIRE(x > 0 && y * z * items_y * items_z == 1 && items_x <= 1024 && !shared && !extra, CUDA_ERROR_INVALID_VALUE);
    if (mock_launch_error) return mock_launch_error;
    mock_launches++;
    return give(stream, !function->adds ? (Work){run_add}
        : (Work){run_add, *(int**)arguments[0] + *(long long*)arguments[1], .count = x * items_x, .value = *(int*)arguments[2]});
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    ON(stream);
    REQUIRE(!stream->capture && mode == CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture = calloc(1, sizeof *stream->capture);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph)
{
    ON(stream);
    REQUIRE(stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    *graph = stream->capture;
    stream->capture = NULL;
    mock_graphs++;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags)
{
    IN_CONTEXT;
    *executable = calloc(1, sizeof **executable);
    for (size_t i = 0; i < graph->count; i++) append(&(*executable)->graph, graph->items[i]);
    mock_executables++;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    ON(stream);
    for (size_t i = 0; i < executable->graph.count; i++) give(stream, executable->graph.items[i]);
    mock_replays++;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) { return graph->count = 0, mock_graphs--, CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return executable->graph.count = 0, mock_executables--, CUDA_SUCCESS; }

cublasStatus_t cublasCreate(cublasHandle_t* handle)
{
    REQUIRE(context_depth > 0, CUBLAS_STATUS_NOT_INITIALIZED);
    *handle = calloc(1, sizeof **handle);
    return mock_blas_error;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) { return *handle = (struct cublasContext){stream}, 0; }
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) { return handle->workspace = workspace, 0; }

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    REQUIRE(mode == CUBLAS_DEFAULT_MATH, CUBLAS_STATUS_INVALID_VALUE);
    return CUBLAS_STATUS_SUCCESS;
}

// BLAS's own definition, in which every matrix is column-major.
#define GEMM(name, T) \
    static void run_##name(const Work* w) \
    { \
        for (size_t item = 0; item < w->count; item++) { \
            const T *a = (const T*)w->from + item * w->stride_a, *b = (const T*)w->other + item * w->stride_b; \
            T* c = (T*)w->to + item * w->stride_c; \
            for (int j = 0; j < w->n; j++) for (int i = 0; i < w->m; i++) { \
                T sum = 0; \
                for (int k = 0; k < w->k; k++) { \
                    sum += a[w->turns_a ? k + i * w->lda : i + k * w->lda] * b[w->turns_b ? j + k * w->ldb : k + j * w->ldb]; \
                } \
                c[i + j * w->ldc] = w->alpha * sum + (w->beta == 0 ? 0 : w->beta * c[i + j * w->ldc]); \
            } \
        } \
    } \
    cublasStatus_t name(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, const T* alpha, \
        const T* a, int lda, long long stride_a, const T* b, int ldb, long long stride_b, const T* beta, T* c, int ldc, \
        long long stride_c, int batch) \
    { \
        const int turns_a = op_a == CUBLAS_OP_T, turns_b = op_b == CUBLAS_OP_T; \
        REQUIRE(handle->workspace && lda >= (turns_a ? k : m) && ldb >= (turns_b ? n : k) && ldc >= m, CUBLAS_STATUS_INVALID_VALUE); \
        const Work work = { \
            run_##name, c, a, b, batch, 0, turns_a, turns_b, m, n, k, lda, ldb, ldc, stride_a, stride_b, stride_c, *alpha, *beta}; \
        mock_products++; \
        return give(handle->stream, work) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS; \
    }
GEMM(cublasSgemmStridedBatched, float)
GEMM(cublasDgemmStridedBatched, double)
