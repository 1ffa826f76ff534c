#define IMPOSSIBLE ((wide)-INFINITY)

// log(e^a + e^b + e^c). A NaN comes through the sum.
FUNCTION wide log_sum(wide a, wide b, wide c)
{
    const wide largest = fmax(fmax(a, b), c), shift = largest == IMPOSSIBLE ? 0 : largest;
    return shift + log(exp(a - shift) + exp(b - shift) + exp(c - shift));
}

FUNCTION bool is_label(i64 label, idx classes, idx blank) { return label >= 0 && label < classes && label != blank; }

// The odd states are the labels, and the even ones the blanks around them. A label that is refused stays in bounds as a blank.
FUNCTION idx class_of(GLOBAL const i64* labels, idx state, idx classes, idx blank)
{
    return state % 2 == 1 && is_label(labels[state / 2], classes, blank) ? (idx)labels[state / 2] : blank;
}

// Whether a path may reach this state from two before it: it may skip the blank between two labels that differ.
FUNCTION bool is_skipped_to(GLOBAL const i64* labels, idx state)
{
    return state % 2 == 1 && state >= 3 && labels[state / 2] != labels[state / 2 - 1];
}

// The forward-backward algorithm, on logarithms. A group takes a row, and its work-items share out the states of each step.
// CtcProblem says where the row's lattice lies. The posteriors start as zeros.
KERNEL void ctc(GLOBAL T* losses, GLOBAL T* posteriors, GLOBAL wide* lattices, GLOBAL const T* scores, GLOBAL const i64* all_labels,
    GLOBAL const i64* step_counts, GLOBAL const i64* label_counts, idx rows, idx most_steps, idx classes, idx most_labels,
    i32 is_concatenated, idx blank, idx lines, Check bad_steps, Check bad_length, Check bad_label)
{
    const idx row = GROUP_ID;
    idx start = is_concatenated ? 0 : row * most_labels;
    for (idx earlier = 0; is_concatenated && earlier < row; earlier++) {
        const i64 count = label_counts[earlier];
        start += count >= 0 && count <= most_labels - start ? (idx)count : 0;
    }

    const i64 room = is_concatenated ? most_labels - start : most_labels, given_steps = step_counts[row], given = label_counts[row];
    const bool has_steps = given_steps >= 0 && given_steps <= most_steps;
    const bool has_length = given >= 0 && given <= room && !(is_concatenated && row == rows - 1 && given < room);
    if (LOCAL_ID == 0 && !has_steps) refuse(bad_steps, given_steps);
    if (LOCAL_ID == 0 && !has_length) refuse(bad_length, given);

    const idx steps = has_steps ? (idx)given_steps : 0, states = has_length ? 2 * (idx)given + 1 : 1, first = row * most_steps;
    GLOBAL const i64* labels = all_labels + start;

    // Two lines that take turns to hold beta, and then alpha: at the start, and after each step.
    GLOBAL wide* betas = lattices + lines * (2 * start + 3 * row);
    GLOBAL wide* alphas = betas + 2 * states;
    for (idx s = LOCAL_ID; s < states; s += GROUP_SIZE) {
        if (s % 2 == 1 && !is_label(labels[s / 2], classes, blank)) refuse(bad_label, labels[s / 2]);
        alphas[s] = s == 0 ? 0 : IMPOSSIBLE;
        betas[steps % 2 * states + s] = s == states - 1 ? 0 : IMPOSSIBLE;
    }

    BARRIER;
    for (idx t = 0; t < steps; t++) {
        GLOBAL const wide* before = alphas + t * states;
        for (idx s = LOCAL_ID; s < states; s += GROUP_SIZE) {
            const wide skipping = is_skipped_to(labels, s) ? before[s - 2] : IMPOSSIBLE;
            const wide arriving = log_sum(before[s], s > 0 ? before[s - 1] : IMPOSSIBLE, skipping);
            alphas[(t + 1) * states + s] = arriving + scores[(first + t) * classes + class_of(labels, s, classes, blank)];
        }

        BARRIER;
    }

    // The last line of alpha is about to be overwritten, so the total is kept where it is safe.
    GLOBAL wide* total = alphas + (steps + 1) * states;
    if (LOCAL_ID == 0) {
        *total = log_sum(total[-1], states > 1 ? total[-2] : IMPOSSIBLE, IMPOSSIBLE);
        losses[row] = (T)(0 - *total);
    }

    // Alpha turns into the share of the alignments that pass each state. If none fits, that is zero.
    BARRIER;
    for (idx t = steps - 1; t >= 0; t--) {
        GLOBAL const wide* after = betas + (t + 1) % 2 * states;
        for (idx s = LOCAL_ID; s < states; s += GROUP_SIZE) {
            const wide skipping = s + 2 < states && is_skipped_to(labels, s + 2) ? after[s + 2] : IMPOSSIBLE;
            const wide onward = log_sum(after[s], s + 1 < states ? after[s + 1] : IMPOSSIBLE, skipping);
            GLOBAL wide* alpha = alphas + (t + 1) * states + s;
            *alpha = *total == IMPOSSIBLE ? 0 : exp(*alpha + onward - *total);
            betas[t % 2 * states + s] = onward + scores[(first + t) * classes + class_of(labels, s, classes, blank)];
        }

        BARRIER;
    }

    // Now each work-item takes whole steps, so that the states of one class add up in a fixed order.
    for (idx t = LOCAL_ID; t < steps; t += GROUP_SIZE) {
        for (idx s = 0; s < states; s++) {
            posteriors[(first + t) * classes + class_of(labels, s, classes, blank)] += (T)alphas[(t + 1) * states + s];
        }
    }
}
