// Where element i of a walk lies in one of its arrays. The axes are listed innermost first.
#define OFFSET_OF(i, lengths, strides) offset_of(i, lengths, strides, COUNT_OF(lengths))

FUNCTION idx offset_of(idx i, const idx* lengths, const idx* strides, i32 rank)
{
    idx offset = 0;
    for (i32 axis = 0; axis < rank - 1; axis++) {
        offset += i % lengths[axis] * strides[axis];
        i /= lengths[axis];
    }

    return offset + i * strides[rank - 1];
}
