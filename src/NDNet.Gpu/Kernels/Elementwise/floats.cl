// Functions of a float type T that the compilers lack.

#include "extremes.cl"

// Whether a division that cut towards zero, and left this remainder, rounded up.
FUNCTION bool opposes(T rest, T divisor) { return rest != 0 && (rest < 0) != (divisor < 0); }

// Flooring a / b would give 10 for 1 and 0.1. Without its exact remainder, a is a multiple of b but for rounding.
FUNCTION T real_quotient(T a, T b)
{
    if (b == 0) return a / b;
    const T rest = fmod(a, b), quotient = (a - rest) / b - (T)(opposes(rest, b) ? 1 : 0), whole = floor(quotient);
    return quotient == 0 ? copysign((T)0, a / b) : quotient - whole > (T)0.5 ? whole + 1 : whole;
}

FUNCTION T real_remainder(T a, T b)
{
    const T rest = fmod(a, b);
    return opposes(rest, b) ? rest + b : copysign(rest, b);
}

FUNCTION T real_power(T a, T b) { return b == 1 ? a : b == 2 ? a * a : b == 3 ? a * a * a : pow(a, b); }

// Equal infinities have no difference.
FUNCTION T log_add_exp(T a, T b) { return maximum(a, b) + log1p(exp(a == b ? (T)0 : -fabs(a - b))); }

FUNCTION T probability(T p, Check outside)
{
    if (p < 0 || p > 1) refuse_real(outside, p);
    return p;
}

FUNCTION T binary_cross_entropy(T p, T target, T least_log)
{
    return (target - 1) * maximum(log1p(-p), least_log) - target * maximum(log(p), least_log);
}
