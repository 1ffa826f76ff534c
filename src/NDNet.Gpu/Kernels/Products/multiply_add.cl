// a·b + c. Integers wrap, so they are multiplied as the unsigned type WRAPPING.
#ifdef WRAPPING
#define multiply_add(a, b, c) ((T)((WRAPPING)(a) * (WRAPPING)(b) + (WRAPPING)(c)))
#else
#define multiply_add fma
#endif

// Removes the last digit from a number in mixed bases, and returns it.
FUNCTION idx take_digit(idx* number, idx base)
{
    const idx digit = *number % base;
    *number /= base;
    return digit;
}
