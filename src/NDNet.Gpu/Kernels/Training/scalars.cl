// The float64 numbers of a training step. A device that cannot compute with them works on their bits.

#if HAS_F64
FUNCTION wide root_of(f64 x) { return sqrt(x); }
FUNCTION wide complement_of(f64 x) { return 1 - x; }
#else
FUNCTION i32 exponent_of(f64 x) { return ((i32)(x.bits >> 52) & 0x7ff) - 1023; }

// Zeros and infinities stay as they are.
FUNCTION f64 times_power_of_two(f64 x, i32 power)
{
    if (exponent_of(x) > -1023 && exponent_of(x) < 1024) x.bits += (u64)(i64)power << 52;
    return x;
}

// The square of a float32, and the root of such a square, may each lie outside the range of the other type.
FUNCTION f64 square_of(f32 x)
{
    const i32 power = exponent_of(f64_from_wide(x));
    const f32 scaled = ldexp(x, -power);
    return times_power_of_two(f64_from_wide(scaled * scaled), 2 * power);
}

FUNCTION wide root_of(f64 x)
{
    const i32 power = exponent_of(x) / 2;
    return ldexp(sqrt(wide_from_f64(times_power_of_two(x, -2 * power))), power);
}

// 1 - x, with the digits that rounding an x near 1 would lose.
FUNCTION wide complement_of(f64 x)
{
    const u64 low = x.bits & 0x1fffffff;
    x.bits -= low;
    return 1 - wide_from_f64(x) - copysign(ldexp((f32)low, exponent_of(x) - 52), wide_from_f64(x));
}

// Exact up to 2^53.
FUNCTION f64 f64_from_whole(u64 size, bool is_negative)
{
    const i32 zeros = size >> 32 ? leading_zeros_u32(size >> 32) : 32 + leading_zeros_u32(size);
    f64 result;
    result.bits = size == 0 ? 0 : (u64)is_negative << 63 | (u64)(1086 - zeros) << 52 | size << zeros << 1 >> 12;
    return result;
}
#endif

FUNCTION bool is_finite(f64 x) { return bits_of_f64(x) << 1 >> 53 != 0x7ff; }

FUNCTION f64 clip_factor(f64 square_sum, wide limit, wide direction)
{
    const wide ratio = limit / (root_of(square_sum) + (wide)1e-6);
    return f64_from_wide(direction * (ratio > 1 ? (wide)1 : ratio));
}
