// Reads a narrow matrix where it lies. A line is one word of each of the 16 rows of a panel, as NarrowMatrix.cs describes.
// T is f32, or i32 in an exact product.

#define PANEL_ROWS 16
#define CODES_IN_WORD (32 / CODE_BITS)

// The scales and the zero points may be null. A row has so many lines, and so many blocks of so many elements.
typedef struct { GLOBAL const u32* words; GLOBAL const T* scales; GLOBAL const u8* zero_points; idx lines, blocks, block; } Factor;

// An element as it is stored: its code is the word's bits from the shift on. All zeros stand for the value 0.
typedef struct { u32 word; i32 shift; u32 zero_point; T scale; } Element;

FUNCTION Factor factor_of(GLOBAL const T* words, GLOBAL const T* scales, GLOBAL const u8* zero_points, const idx* sizes)
{
    const Factor matrix = {(GLOBAL const u32*)words, scales, zero_points, sizes[0], sizes[1], sizes[2]};
    return matrix;
}

// Where one of a row's words, scales or zero points lies, if each row has so many.
FUNCTION idx interleaved(idx row, idx index, idx count) { return (row / PANEL_ROWS * count + index) * PANEL_ROWS + row % PANEL_ROWS; }

// In int4, the low halves of a word's bytes hold four codes, and the high halves the next four.
FUNCTION i32 shift_of(idx k) { return CODE_BITS == 4 ? (i32)((k & 3) * 8 + (k & 4)) : (i32)(k & (CODES_IN_WORD - 1)) * CODE_BITS; }

// Only the zero point and the scale of element k.
FUNCTION Element block_of(Factor matrix, idx row, idx k)
{
    const idx at = interleaved(row, k / matrix.block, matrix.blocks);
    Element element = {0};
    element.zero_point = matrix.zero_points ? matrix.zero_points[at] : 1u << (CODE_BITS - 1);
    element.scale = matrix.scales ? matrix.scales[at] : (T)1;
    return element;
}

FUNCTION Element element_of(Factor matrix, idx row, idx k)
{
    Element element = block_of(matrix, row, k);
    element.word = matrix.words[interleaved(row, k / CODES_IN_WORD, matrix.lines)];
    element.shift = shift_of(k);
    return element;
}

// As Widening.cs does, by no subnormal float32, which a device may flush. Three ones before the exponent keep infinity and NaN, and
// make all else 2¹¹² times too large. A subnormal is then read with a leading one, and only for it is the correction the smaller.
FUNCTION f32 widen_float16(u32 bits)
{
    const f32 rebias = f32_of_bits((127u - 112) << 23), smallest_normal = 1.0f / 16384;
    const f32 normal = f32_of_bits(bits << 13 | 0x70000000) * rebias, subnormal = fma(normal, 2.0f, -smallest_normal);
    return f32_of_bits(bits_of_f32(MIN(normal, subnormal)) | bits >> 15 << 31);
}

// The unscaled value of the code in the lowest bits. Oclgrind cannot run this if it takes a whole Element.
FUNCTION T decode(u32 bits, u32 zero_point)
{
    const u32 code = bits & ((1u << CODE_BITS) - 1);
#if CODE_BITS == 16
    return IS_BFLOAT16 ? f32_of_bits(code << 16) : widen_float16(code);
#elif defined(WRAPPING)
    return (T)code - (T)zero_point;
#else
    // Under the exponent of 2²³, the low bits count ones. That is exact, and GPUs are slower to convert an integer.
    return f32_of_bits(0x4b000000 | code) - f32_of_bits(0x4b000000 | zero_point);
#endif
}

FUNCTION T value_of(Element element)
{
    const T unscaled = decode(element.word >> element.shift, element.zero_point);
    return CODE_BITS == 16 ? unscaled : unscaled * element.scale;
}
