// The part of the dialect that is the same for every compiler.

typedef float f32;
typedef INDEX_TYPE idx;

#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define COUNT_OF(list) ((i32)(sizeof(list) / sizeof(list[0])))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Element i of a dense array. Elementwise work before a LOAD, or after a STORE, joins a kernel whose body uses the array in no
// other way. A kernel that reads each element exactly once says LOAD_ONCE, and can then write that work's other results too.
#define LOAD(array, i) LOAD_##array(i)
#define LOAD_ONCE(array, i) LOAD_##array(i)
#define STORE(array, i, value) STORE_##array(i, value)

// wide is the widest float that the device computes with. Where that is f32, an f64 can only be moved and converted.
#if HAS_F64
typedef double f64;
typedef double wide;

FUNCTION wide wide_from_f64(f64 x) { return x; }
FUNCTION f64 f64_from_wide(wide x) { return x; }
#else
typedef struct { u64 bits; } f64;
typedef float wide;

#define bits_of_f64(x) ((x).bits)

FUNCTION wide wide_from_f64(f64 x)
{
    i32 exponent = (i32)(x.bits >> 52) & 0x7ff;
    u64 fraction = x.bits << 12 >> 12;
    f32 size = exponent == 0x7ff ? (fraction == 0 ? INFINITY : NAN) : ldexp((f32)(fraction | (u64)1 << 52), exponent - 1075);
    return x.bits >> 63 ? -size : size;
}

FUNCTION f64 f64_from_wide(wide x)
{
    u32 bits = bits_of_f32(x), fraction = bits & 0x7fffff;
    i32 exponent = (i32)(bits >> 23) & 0xff;
    if (exponent == 0 && fraction != 0) {
        i32 shift = leading_zeros_u32(fraction) - 8;
        fraction = fraction << shift & 0x7fffff;
        exponent = 1 - shift;
    }

    i32 biased = exponent == 0xff ? 0x7ff : (bits << 1) == 0 ? 0 : exponent + 896;
    f64 result;
    result.bits = (u64)(bits >> 31) << 63 | (u64)biased << 52 | (u64)fraction << 29;
    return result;
}
#endif

// A way in which input can be bad. The first refusal of a run is kept, and the host throws its exception.
typedef struct { GLOBAL i32* status; i32 code; } Check;

FUNCTION Check check_at(GLOBAL i32* status, i32 code)
{
    const Check check = {status, code};
    return check;
}

FUNCTION void refuse(Check check, i64 value)
{
    if (atomic_swap_if_i32(check.status, 0, check.code) == 0) {
        ((GLOBAL i64*)check.status)[1] = value;
    }
}

FUNCTION void refuse_real(Check check, wide value) { refuse(check, (i64)bits_of_f64(f64_from_wide(value))); }
