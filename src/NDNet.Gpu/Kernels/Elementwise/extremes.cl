// The larger and the smaller of two numbers of any type T. NaN propagates, and -0 is less than 0.

FUNCTION T maximum(T a, T b) { return a == 0 && b == 0 ? (T)(a + b) : a > b || a != a ? a : b; }
FUNCTION T minimum(T a, T b) { return a == 0 && b == 0 ? (T)-(-a - b) : a < b || a != a ? a : b; }
