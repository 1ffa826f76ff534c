#include "cells.cl"

#define BLOCKS 1

#include "step_tiles.cl"

// Both kernels go back through time, and fill the time-major deltas. A turn starts with the product of the deltas that the turn before
// has left, so a turn past the last step completes the gradient of the initial state, in carried. The gradient of the outputs,
// (batch, steps, hidden), has three strides, and that of each final state two. Past a row's length the deltas are zero.

KERNEL void recurrent_backward(GLOBAL T* deltas, GLOBAL T* carried[], GLOBAL const T* gates, GLOBAL const T* histories[],
    GLOBAL const T* weight, GLOBAL const T* peepholes, GLOBAL const T* of_outputs, idx output_strides[], GLOBAL const T* of_finals[],
    idx final_strides[], GLOBAL const i64* lengths, idx steps, idx batch, idx hidden, i32 reverse, i32 units, idx unit_groups,
    idx first_turn, idx end_turn)
{
    SHARED T scratch[SCRATCH_SIZE] ALIGNED;
    const idx width = WIDTH * hidden;
    for (idx turn = first_turn; turn < end_turn; turn++) {
        const idx step = turn / PASSES, t = reverse ? step : steps - 1 - step, later = turn == 0 ? t : reverse ? t - 1 : t + 1;
        const bool is_reset = turn % PASSES == 1;

        // A reset after the product has its deltas in the fourth block. One before it takes the candidate's in a turn of its own.
        const idx depth = turn == 0 ? 0 : (is_reset ? 1 : CELL == GRU_RESET_BEFORE ? 2 : GATES) * hidden;
        const Product product = {
            matrix_of(is_reset ? deltas + t * batch * width + 2 * hidden : deltas + later * batch * width, width, 1), depth,
            CELL == GRU_RESET_AFTER ? 2 * hidden : depth, is_reset ? weight + 2 * hidden * (DIAGONAL ? 1 : hidden) : weight, hidden, 1};
        FOR_EACH_TILE(tile) {
            multiply(scratch, product, tile);
            FOR_EACH_CELL(i, tile) {
                const idx row = row_of(tile, i), unit = own_unit(tile), at = row * hidden + unit;
                T gradient[STATES];
                UNROLL for (i32 s = 0; s < STATES; s++) {
                    gradient[s] = turn > 0 ? carried[s][at] : of_finals[s][row * final_strides[2 * s] + unit * final_strides[2 * s + 1]];
                }

                const T sum = sum_of(scratch, product, tile, i, 0);
                gradient[0] += is_reset ? (T)0 : sum;
                if (step < steps) {
                    const idx first = (t * batch + row) * width + unit;
                    Backward cell = {gates + first, deltas + first, peepholes ? peepholes + unit : peepholes};
                    UNROLL for (i32 s = 0; s < STATES; s++) {
                        cell.before[s] = histories[s][(t + reverse) * batch * hidden + at];
                        cell.after[s] = histories[s][(t + 1 - reverse) * batch * hidden + at];
                    }

                    const bool is_within = !lengths || t < lengths[row];
                    if (is_within && !is_reset) {
                        gradient[0] += of_outputs[row * output_strides[0] + t * output_strides[1] + unit * output_strides[2]];
                        retreat(gradient, cell, hidden);
                    } else if (!is_reset) {
                        clear_blocks(cell.deltas, hidden);
                    }
#if CELL == GRU_RESET_BEFORE
                    if (is_within && is_reset) retreat_reset(gradient, cell, hidden, sum);
#endif
                }

                UNROLL for (i32 s = 0; s < STATES; s++) {
                    carried[s][at] = gradient[s];
                }
            }

            BARRIER;
        }
    }
}

// For a plain cell in which each output's error goes through a limited number of steps. The errors of the latest outputs travel side
// by side, in a ring: carried is (ages, batch, hidden). ring_deltas is two of those, of which a turn reads one and writes the other.
KERNEL void truncated_backward(GLOBAL T* deltas, GLOBAL T* carried, GLOBAL T* ring_deltas, idx ages, GLOBAL const T* gates,
    GLOBAL const T* history, GLOBAL const T* weight, GLOBAL const T* of_outputs, idx output_strides[], GLOBAL const T* of_final,
    idx final_strides[], GLOBAL const i64* lengths, idx steps, idx batch, idx hidden, i32 reverse, i32 units, idx unit_groups,
    idx first_turn, idx end_turn)
{
    SHARED T scratch[SCRATCH_SIZE] ALIGNED;
    const idx size = batch * hidden;
    for (idx turn = first_turn; turn < end_turn; turn++) {
        const idx t = reverse ? turn : steps - 1 - turn, depth = turn == 0 ? 0 : hidden;
        for (idx age = 0; age < ages; age++) {
            const Matrix from = matrix_of(ring_deltas + ((1 - turn % 2) * ages + age) * size, hidden, 1);
            const Product product = {from, depth, depth, weight, hidden, 1};
            FOR_EACH_TILE(tile) {
                multiply(scratch, product, tile);
                FOR_EACH_CELL(i, tile) {
                    const idx row = row_of(tile, i), unit = own_unit(tile), at = row * hidden + unit;
                    const idx length = lengths ? (idx)lengths[row] : steps, taken = reverse ? t : length - 1 - t;
                    T error = turn > 0 ? carried[age * size + at] + sum_of(scratch, product, tile, i, 0)
                        : age == 0 ? of_final[row * final_strides[0] + unit * final_strides[1]] : (T)0;
                    if (turn < steps) {
                        T delta = 0;
                        if (t < length) {
                            // This step's output takes the place of the error that has gone far enough. The first joins the final state's.
                            const T arriving = of_outputs[row * output_strides[0] + t * output_strides[1] + unit * output_strides[2]];
                            error = age != taken % ages ? error : taken > 0 ? arriving : error + arriving;
                            delta = error * squash_slope(gates[t * size + at], history[(t + 1 - reverse) * size + at]);
                            error = 0;
                        }

                        ring_deltas[(turn % 2 * ages + age) * size + at] = delta;
                        deltas[t * size + at] = age == 0 ? delta : deltas[t * size + at] + delta;
                    }

                    carried[age * size + at] = error;
                }

                BARRIER;
            }
        }
    }
}
