#include "cells.cl"

#define BLOCKS (CELL == GRU_RESET_BEFORE ? 2 : GATES)

#include "step_tiles.cl"

// Fills the outputs, (batch, steps, hidden), the final states, and the time-major gates and histories. projected is the product of
// the inputs, (batch, steps, GATES·hidden), and weight is the recurrent one, transposed. Each initial state has two strides.
// Past a row's length its state stands still, and its outputs and gates are zero.
KERNEL void recurrent_forward(GLOBAL T* outputs, GLOBAL T* finals[], GLOBAL T* gates, GLOBAL T* histories[], GLOBAL const T* projected,
    GLOBAL const T* weight, GLOBAL const T* input_bias, GLOBAL const T* state_bias, GLOBAL const T* peepholes,
    GLOBAL const T* initial[], idx initial_strides[], GLOBAL const i64* lengths, idx steps, idx batch, idx hidden, i32 reverse,
    i32 units, idx unit_groups, idx first_turn, idx end_turn)
{
    SHARED T scratch[SCRATCH_SIZE] ALIGNED;
    for (idx turn = first_turn; turn < end_turn; turn++) {
        const idx step = turn / PASSES, t = reverse ? steps - 1 - step : step;
        const idx before = (t + reverse) * batch * hidden, after = (t + 1 - reverse) * batch * hidden;
        const i32 pass = (i32)(turn % PASSES), first_block = 2 * pass;
        GLOBAL T* step_gates = gates + t * batch * WIDTH * hidden;
        Matrix last[STATES];
        UNROLL for (i32 s = 0; s < STATES; s++) {
            last[s] = step > 0 ? matrix_of(histories[s] + before, hidden, 1)
                : matrix_of(initial[s], initial_strides[2 * s], initial_strides[2 * s + 1]);
        }

        const Matrix from = pass == 0 ? last[0] : matrix_of(step_gates + 3 * hidden, WIDTH * hidden, 1);
        const Product product = {from, hidden, hidden, weight + first_block * hidden, GATES * hidden, pass == 0 ? BLOCKS : 1};
        FOR_EACH_TILE(tile) {
            multiply(scratch, product, tile);
            FOR_EACH_CELL(i, tile) {
                const idx row = row_of(tile, i), unit = own_unit(tile), at = row * hidden + unit;
                const bool is_within = !lengths || t < lengths[row];
                Forward cell = {step_gates + row * WIDTH * hidden + unit, peepholes ? peepholes + unit : peepholes};
                UNROLL for (i32 block = 0; block < BLOCKS; block++) {
                    const i32 own = MIN(block, product.blocks - 1);
                    const idx column = (first_block + own) * hidden + unit;
                    cell.input[block] = projected[(row * steps + t) * GATES * hidden + column] + (input_bias ? input_bias[column] : (T)0);
                    cell.recurrent[block] = sum_of(scratch, product, tile, i, own) + (state_bias ? state_bias[column] : (T)0);
                }

                T state[STATES];
                UNROLL for (i32 s = 0; s < STATES; s++) {
                    state[s] = element_of(last[s], row, unit);
                    if (turn == 0) histories[s][before + at] = state[s];
                }

                if (is_within) {
                    advance(state, cell, hidden, pass);
                } else if (pass == 0) {
                    clear_blocks(cell.gates, hidden);
                }

                if (pass == PASSES - 1) {
                    outputs[(row * steps + t) * hidden + unit] = is_within ? state[0] : (T)0;
                    UNROLL for (i32 s = 0; s < STATES; s++) {
                        histories[s][after + at] = state[s];
                        if (step == steps - 1) finals[s][at] = state[s];
                    }
                }
            }

            BARRIER;
        }
    }
}
