// C = A·B for a batch of matrices with any strides: A is m by k, and B is k by n.
// batch has four numbers for each of its axes, the innermost first: the length, and the strides of C, A and B.
// K is cut into pieces of piece_depth, each with a result of its own, piece_stride after the one before.

#include "multiply_add.cl"

typedef struct { idx c, a, b; } Origins;

// Leaves the number of the piece in the item.
FUNCTION Origins take_origins(idx* item, const idx* batch, i32 count)
{
    Origins at = {0, 0, 0};
    UNROLL for (i32 i = 0; i < count; i += 4) {
        const idx index = take_digit(item, batch[i]);
        at.c += index * batch[i + 1];
        at.a += index * batch[i + 2];
        at.b += index * batch[i + 3];
    }

    return at;
}
