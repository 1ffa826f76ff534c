// Running totals along the middle axis of a dense (outer, length, inner) block, kept in TOTAL and joined by COMBINE(a, b). A
// work-item has one piece of one line. It starts from the running total of the pieces before it, if there are any.
KERNEL void scan(GLOBAL T* y, GLOBAL const T* x, GLOBAL const TOTAL* carried, idx count, idx pieces, idx length, idx inner,
    idx piece_length, idx y_block, TOTAL identity)
{
    if (GLOBAL_ID >= count) return;
    const idx row = GLOBAL_ID / inner, column = GLOBAL_ID % inner, block = row / pieces, start = row % pieces * piece_length;
    TOTAL total = start > 0 && carried ? carried[GLOBAL_ID - inner] : identity;
    for (idx at = start; at < MIN(start + piece_length, length); at++) {
        const TOTAL term = (TOTAL)x[(block * length + at) * inner + column];
        total = (TOTAL)(COMBINE(total, term));
        y[block * y_block + at * inner + column] = (T)total;
    }
}

// r[i] = g[i] + x[i + 1] * r[i + 1] along the same axis: the gradient that reaches each running product.
KERNEL void product_adjoint(GLOBAL T* r, GLOBAL const T* g, GLOBAL const T* x, idx count, idx length, idx inner)
{
    if (GLOBAL_ID >= count) return;
    const idx first = GLOBAL_ID / inner * length * inner + GLOBAL_ID % inner;
    T carried = 0;
    for (idx at = first + (length - 1) * inner; at >= first; at -= inner) {
        const T reached = g[at] + carried;
        r[at] = reached;
        carried = x[at] * reached;
    }
}
