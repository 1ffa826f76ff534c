// The dialect for OpenCL C 1.2. nvrtc.cl defines the same names.

// A product is fused with a sum only where a kernel calls fma, so joining kernels changes no bit.
#pragma OPENCL FP_CONTRACT OFF

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define ALIGNED __attribute__((aligned(16)))

#define LOCAL_ID ((i32)get_local_id(0))
#define GROUP_ID ((idx)get_group_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define bits_of_f32 as_uint
#define f32_of_bits as_float
#define high_u64(a, b) mul_hi((u64)(a), (u64)(b))
#define magnitude_i64(x) abs((i64)(x))
#define leading_zeros_u32(x) ((i32)clz((u32)(x)))
#define atomic_max_i32 atomic_max
#define atomic_swap_if_i32 atomic_cmpxchg

#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define bits_of_f64 as_ulong
#endif
