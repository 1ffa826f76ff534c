// Functions of an integer type T. Arithmetic is in u64, which wraps where a signed type would be undefined.

// Division rounds down, as in Python. Nothing is divided by 0 or -1: a device may trap on either.
FUNCTION bool may_trap(T divisor) { return divisor == 0 || (divisor < 0 && divisor == (T)-1); }
FUNCTION bool rounded_up(T rest, T divisor) { return rest != 0 && (rest < 0) != (divisor < 0); }

FUNCTION T whole_quotient(T a, T b)
{
    if (may_trap(b)) return (T)((u64)a * (u64)b);
    return (T)(a / b - (rounded_up((T)(a % b), b) ? 1 : 0));
}

FUNCTION T whole_remainder(T a, T b)
{
    if (may_trap(b)) return 0;
    const T rest = (T)(a % b);
    return rounded_up(rest, b) ? (T)(rest + b) : rest;
}

FUNCTION T whole_exponent(T exponent, Check negative)
{
    if (exponent < 0) refuse(negative, (i64)exponent);
    return exponent;
}

FUNCTION T whole_power(T base, T exponent)
{
    u64 result = 1, square = (u64)base;
    for (; exponent > 0; exponent >>= 1) {
        if (exponent & 1) result *= square;
        square *= square;
    }

    return (T)result;
}

// A shift by the width or more, or by a negative count, moves every bit out.
FUNCTION T shift_left(T a, T count) { return (u64)count < 8 * sizeof(T) ? (T)((u64)a << count) : (T)0; }
FUNCTION T shift_right(T a, T count) { return (u64)count < 8 * sizeof(T) ? (T)(a >> count) : (T)(a < 0 ? -1 : 0); }
