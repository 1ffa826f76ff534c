// The dialect for NVRTC, which must be given --fmad=false. opencl.cl defines the same names.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

// A kernel that hides latency with many loads in each work-item, and not with many groups, need leave no registers for a second group.
#ifdef ALL_REGISTERS
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE, 1)
#else
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE)
#endif

#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define ALIGNED __attribute__((aligned(16)))

#define LOCAL_ID ((i32)threadIdx.x)
#define GROUP_ID ((idx)blockIdx.x)
#define BARRIER __syncthreads()

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)

#define bits_of_f32 __float_as_uint
#define f32_of_bits __uint_as_float
#define high_u64(a, b) __umul64hi((u64)(a), (u64)(b))
#define magnitude_i64(x) ((i64)(x) < 0 ? 0 - (u64)(x) : (u64)(x))
#define leading_zeros_u32(x) __clz((i32)(x))
#define atomic_max_i32 atomicMax
#define atomic_swap_if_i32 atomicCAS

#if HAS_F64
#define bits_of_f64(x) ((u64)__double_as_longlong(x))
#endif
