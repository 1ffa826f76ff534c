// The activations for a float type T, under the names of their ops. NAME_value takes the input and the settings a and b, and
// NAME_slope takes the value y too. Kernels/Elementwise in NDNet.Core explains each.

#include "extremes.cl"

// The logistic function and its slope, neither of which overflows or cancels.
FUNCTION T logistic(T x)
{
    const T e = exp(-fabs(x));
    return (x < 0 ? e : (T)1) / (1 + e);
}

FUNCTION T logistic_slope(T x)
{
    const T e = exp(-fabs(x)), larger = 1 / (1 + e);
    return e * larger * larger;
}

// Nothing passes where a function is flat, not even an infinite gradient.
FUNCTION T through_slope(T gradient, T slope) { return slope == 0 ? (T)0 : gradient * slope; }

FUNCTION T sigmoid_value(T x, T a, T b) { return logistic(x); }
FUNCTION T sigmoid_slope(T x, T y, T a, T b) { return y * (1 - y); }

FUNCTION T tanh_value(T x, T a, T b) { return tanh(x); }
FUNCTION T tanh_slope(T x, T y, T a, T b) { return 1 - y * y; }

FUNCTION T relu_value(T x, T a, T b) { return x < 0 ? (T)0 : x; }
FUNCTION T relu_slope(T x, T y, T a, T b) { return y <= 0 ? (T)0 : (T)1; }

FUNCTION T leaky_relu_value(T x, T a, T b) { return x > 0 ? x : a * x; }
FUNCTION T leaky_relu_slope(T x, T y, T a, T b) { return x > 0 ? (T)1 : a; }

FUNCTION T clipped_relu_value(T x, T a, T b) { return minimum(a == 0 && x < 0 ? (T)0 : leaky_relu_value(x, a, b), b); }
FUNCTION T clipped_relu_slope(T x, T y, T a, T b) { return clipped_relu_value(x, a, b) < b ? leaky_relu_slope(x, y, a, b) : (T)0; }

FUNCTION T elu_value(T x, T a, T b) { return b * (x > 0 ? x : a * expm1(x)); }
FUNCTION T elu_slope(T x, T y, T a, T b) { return b * (x > 0 ? (T)1 : a * exp(x)); }

FUNCTION T selu_value(T x, T a, T b) { return elu_value(x, a, b); }
FUNCTION T selu_slope(T x, T y, T a, T b) { return elu_slope(x, y, a, b); }

FUNCTION T normal_below(T x) { return (T)0.5 * erfc(x * (T)-0.7071067811865476); }
FUNCTION T gelu_value(T x, T a, T b) { return x * normal_below(x); }
FUNCTION T gelu_slope(T x, T y, T a, T b) { return normal_below(x) + x * (exp(x * x * (T)-0.5) * (T)0.3989422804014327); }

#define GELU_LINEAR 1.5957691216057308
#define GELU_CUBIC 0.07135481627260025

FUNCTION T gelu_tanh_value(T x, T a, T b) { return x * logistic(x * fma(x * x, (T)GELU_CUBIC, (T)GELU_LINEAR)); }

FUNCTION T gelu_tanh_slope(T x, T y, T a, T b)
{
    const T cubic = minimum(x * x, (T)10000) * (T)GELU_CUBIC, inner = x * ((T)GELU_LINEAR + cubic);
    return logistic(inner) + x * logistic_slope(inner) * fma(cubic, (T)3, (T)GELU_LINEAR);
}

FUNCTION T silu_value(T x, T a, T b) { return x * logistic(x); }
FUNCTION T silu_slope(T x, T y, T a, T b) { return logistic(x) + x * logistic_slope(x); }

FUNCTION T hard_sigmoid_value(T x, T a, T b) { return minimum(maximum(a * x + b, (T)0), (T)1); }
FUNCTION T hard_sigmoid_slope(T x, T y, T a, T b) { return a * x > -b && a * x < 1 - b ? a : (T)0; }

FUNCTION T hard_swish_value(T x, T a, T b) { return x * hard_sigmoid_value(x, (T)0.16666666666666666, (T)0.5); }
FUNCTION T hard_swish_slope(T x, T y, T a, T b) { return x >= 3 ? (T)1 : x <= -3 ? (T)0 : fma(x, (T)0.3333333333333333, (T)0.5); }

FUNCTION T softplus_value(T x, T a, T b)
{
    const T z = a * x;
    return z > b ? x : (log1p(exp(-fabs(z))) + (z > 0 ? z : (T)0)) / a;
}

FUNCTION T softplus_slope(T x, T y, T a, T b) { return a * x > b ? (T)1 : logistic(a * x); }
