// How a product reads B: as an array, or as a narrow matrix. Factor.cs gives the arguments. An element is found by an offset for
// its column and one for its k. Fetching it and taking its value are two steps, so that a kernel can work while it arrives.

#ifdef CODE_BITS
#include "narrow.cl"
#else
typedef GLOBAL const T* Factor;
typedef T Element;

FUNCTION Factor factor_of(GLOBAL const T* b, GLOBAL const T* scales, GLOBAL const u8* zero_points, const idx* sizes) { return b; }
FUNCTION Element element_of(Factor b, idx column, idx k) { return b[column + k]; }
FUNCTION T value_of(Element element) { return element; }
#endif
