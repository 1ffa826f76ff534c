// The cells, each for one unit of one row, and their gradients. CELL says which. The macros GATE_… and SQUASH_… give the
// functions and the settings of the activations σ and φ.
//
// A step saves WIDTH blocks of gates, as the processor does: what goes into each activation, or the values if KEEPS_VALUES says that
// the slopes need no more. The deltas are the gradient of what goes in. A state is h, and for an LSTM c.

#include "activations.cl"

#define RNN 0
#define LSTM 1
#define GRU_RESET_AFTER 2
#define GRU_RESET_BEFORE 3

#define GATES (CELL == RNN ? 1 : CELL == LSTM ? 4 : 3)
#define WIDTH (CELL == RNN ? 1 : 4)
#define STATES (CELL == LSTM ? 2 : 1)

// A reset that comes before its product needs all the units of another, so a step has two turns.
#define PASSES (CELL == GRU_RESET_BEFORE ? 2 : 1)

FUNCTION T gate(T x) { return GATE_VALUE(x, (T)GATE_A, (T)GATE_B); }
FUNCTION T squash(T x) { return SQUASH_VALUE(x, (T)SQUASH_A, (T)SQUASH_B); }
FUNCTION T gate_slope(T x, T y) { return GATE_SLOPE(x, y, (T)GATE_A, (T)GATE_B); }
FUNCTION T squash_slope(T x, T y) { return SQUASH_SLOPE(x, y, (T)SQUASH_A, (T)SQUASH_B); }

FUNCTION T save(GLOBAL T* place, T x, T y)
{
    *place = KEEPS_VALUES ? y : x;
    return y;
}

FUNCTION T save_gate(GLOBAL T* place, T x) { return save(place, x, gate(x)); }
FUNCTION T save_squash(GLOBAL T* place, T x) { return save(place, x, squash(x)); }
FUNCTION T recall_gate(T saved) { return KEEPS_VALUES ? saved : gate(saved); }
FUNCTION T recall_squash(T saved) { return KEEPS_VALUES ? saved : squash(saved); }

FUNCTION void clear_blocks(GLOBAL T* blocks, idx hidden)
{
    UNROLL for (i32 block = 0; block < WIDTH; block++) {
        blocks[block * hidden] = 0;
    }
}

// Each pointer is to the unit's place in the first block, and the next block is n further.
typedef struct { GLOBAL T* gates; GLOBAL const T* peepholes; T input[GATES], recurrent[GATES]; } Forward;
typedef struct { GLOBAL const T* gates; GLOBAL T* deltas; GLOBAL const T* peepholes; T before[STATES], after[STATES]; } Backward;

// advance turns the last state into the next. retreat turns the gradient of the next state into that part of the last one's which
// passes through no weight.
#if CELL == RNN
FUNCTION void advance(T* state, Forward cell, idx n, i32 pass)
{
    cell.gates[0] = cell.input[0] + cell.recurrent[0];
    state[0] = squash(cell.input[0] + cell.recurrent[0]);
}

FUNCTION void retreat(T* gradient, Backward cell, idx n)
{
    cell.deltas[0] = gradient[0] * squash_slope(cell.gates[0], cell.after[0]);
    gradient[0] = 0;
}
#elif CELL == LSTM
FUNCTION T peep(GLOBAL const T* peepholes, idx at, T factor, T sum) { return peepholes ? fma(peepholes[at], factor, sum) : sum; }

FUNCTION void advance(T* state, Forward cell, idx n, i32 pass)
{
    const T i = save_gate(cell.gates, peep(cell.peepholes, 0, state[1], cell.input[0] + cell.recurrent[0]));
    const T f = save_gate(cell.gates + n, peep(cell.peepholes, n, state[1], cell.input[1] + cell.recurrent[1]));
    const T g = save_squash(cell.gates + 2 * n, cell.input[2] + cell.recurrent[2]);
    state[1] = fma(i, g, f * state[1]);
    const T o = save_gate(cell.gates + 3 * n, peep(cell.peepholes, 2 * n, state[1], cell.input[3] + cell.recurrent[3]));
    state[0] = o * squash(state[1]);
}

FUNCTION void retreat(T* gradient, Backward cell, idx n)
{
    const T saved_i = cell.gates[0], saved_f = cell.gates[n], saved_g = cell.gates[2 * n], saved_o = cell.gates[3 * n];
    const T i = recall_gate(saved_i), f = recall_gate(saved_f), g = recall_squash(saved_g), o = recall_gate(saved_o);
    const T squashed = squash(cell.after[1]);
    const T d_o = gradient[0] * squashed * gate_slope(saved_o, o);
    const T d_c = peep(cell.peepholes, 2 * n, d_o, fma(gradient[0] * squash_slope(cell.after[1], squashed), o, gradient[1]));
    const T d_i = d_c * g * gate_slope(saved_i, i), d_f = d_c * cell.before[1] * gate_slope(saved_f, f);
    gradient[0] = 0;
    gradient[1] = peep(cell.peepholes, n, d_f, peep(cell.peepholes, 0, d_i, d_c * f));
    cell.deltas[0] = d_i;
    cell.deltas[n] = d_f;
    cell.deltas[2 * n] = d_c * i * squash_slope(saved_g, g);
    cell.deltas[3 * n] = d_o;
}
#else
// The blocks are r, z, the candidate, and a fourth: Uₙh + bₕₙ if the reset comes after that product, and else σ(r)·h.
FUNCTION T blend(T z, T h, T candidate) { return fma(z, h - candidate, candidate); }

FUNCTION void advance(T* state, Forward cell, idx n, i32 pass)
{
    if (pass == 1) {
        state[0] = blend(recall_gate(cell.gates[n]), state[0], save_squash(cell.gates + 2 * n, cell.input[0] + cell.recurrent[0]));
        return;
    }

    const T r = save_gate(cell.gates, cell.input[0] + cell.recurrent[0]);
    const T z = save_gate(cell.gates + n, cell.input[1] + cell.recurrent[1]);
    if (CELL == GRU_RESET_BEFORE) {
        cell.gates[3 * n] = r * state[0];
    } else {
        cell.gates[3 * n] = cell.recurrent[2];
        state[0] = blend(z, state[0], save_squash(cell.gates + 2 * n, fma(r, cell.recurrent[2], cell.input[2])));
    }
}

FUNCTION void retreat(T* gradient, Backward cell, idx n)
{
    const T saved_r = cell.gates[0], saved_z = cell.gates[n], saved_candidate = cell.gates[2 * n], fourth = cell.gates[3 * n];
    const T z = recall_gate(saved_z), candidate = recall_squash(saved_candidate), kept = gradient[0] * z;
    const T d_candidate = (gradient[0] - kept) * squash_slope(saved_candidate, candidate);
    cell.deltas[n] = (cell.before[0] - candidate) * gradient[0] * gate_slope(saved_z, z);
    cell.deltas[2 * n] = d_candidate;
    gradient[0] = kept;
    if (CELL == GRU_RESET_AFTER) {
        const T r = recall_gate(saved_r);
        cell.deltas[0] = d_candidate * fourth * gate_slope(saved_r, r);
        cell.deltas[3 * n] = d_candidate * r;
    }
}

// The second pass back, where the reset comes first.
FUNCTION void retreat_reset(T* gradient, Backward cell, idx n, T d_fourth)
{
    const T saved_r = cell.gates[0], r = recall_gate(saved_r);
    cell.deltas[0] = d_fourth * cell.before[0] * gate_slope(saved_r, r);
    cell.deltas[3 * n] = d_fourth;
    gradient[0] = fma(d_fourth, r, gradient[0]);
}
#endif
