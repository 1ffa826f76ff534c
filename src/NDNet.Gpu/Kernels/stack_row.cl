// Copies to or from the row of a stack that a loop has reached. The step from row to row is 0 for the array that is no stack.
// Each axis, innermost first, has a length and a stride in each array.
KERNEL void stack_row(GLOBAL T* to, GLOBAL const T* from, GLOBAL const i64* row, i64 to_step, i64 from_step, idx count, idx axes[])
{
    idx rest = GLOBAL_ID, target = 0, source = 0;
    if (rest >= count) return;
    UNROLL for (i32 axis = 0; axis < COUNT_OF(axes); axis += 3) {
        target += rest % axes[axis] * axes[axis + 1];
        source += rest % axes[axis] * axes[axis + 2];
        rest /= axes[axis];
    }

    to[*row * to_step + target] = from[*row * from_step + source];
}
