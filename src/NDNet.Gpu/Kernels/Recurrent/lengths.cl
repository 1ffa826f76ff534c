FUNCTION bool is_length(i64 length, idx steps) { return length >= 1 && length <= steps; }

// Marks the steps within each row's length in a (steps, batch) mask. The checked lengths are safe to index with, even if some are
// refused. A refusal carries one number: a length of 32 bits shares it with its row, and any other goes alone.
KERNEL void check_lengths(GLOBAL i64* checked, GLOBAL u8* mask, GLOBAL const i64* lengths, idx steps, idx batch, Check in_row,
    Check alone)
{
    const idx row = GLOBAL_ID % batch, t = GLOBAL_ID / batch;
    const i64 length = lengths[row];
    if (t < steps) mask[GLOBAL_ID] = t < length;
    if (t > 0) return;

    checked[row] = is_length(length, steps) ? length : 1;
    if (is_length(length, steps)) return;

    // Only the first bad row is refused, so the message is the same in every run.
    for (idx earlier = row - 1; earlier >= 0; earlier--) {
        if (!is_length(lengths[earlier], steps)) return;
    }

    if (length == (i32)length) {
        refuse(in_row, (i64)row << 32 | (u32)length);
    } else {
        refuse(alone, length);
    }
}
