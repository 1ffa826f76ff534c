// The processor's Fisher–Yates shuffle, for all elements at once. Its step i moves what lies at a random target of at most i to
// place i, and puts i at the target.
#include "philox.cl"

FUNCTION i32 target_of(GLOBAL const u64* draw, i32 step) { return (i32)whole_below(draw, step, (u64)step + 1); }

// Links the steps with one target into a list, in any order. The heads start as −1. A list has about log(count) steps at most.
KERNEL void link_steps(GLOBAL i32* heads, GLOBAL i32* next, GLOBAL const u64* draw, idx count)
{
    if (GLOBAL_ID >= count) return;

    const i32 step = (i32)GLOBAL_ID;
    GLOBAL i32* head = heads + target_of(draw, step);
    i32 expected, found = -1;
    do {
        expected = found;
        found = atomic_swap_if_i32(head, expected, step);
    } while (found != expected);
    next[step] = found;
}

// A place holds the latest step that had it as its target. With none, it holds what its own step moved there.
KERNEL void trace_steps(GLOBAL i64* y, GLOBAL const i32* heads, GLOBAL const i32* next, GLOBAL const u64* draw, idx count)
{
    if (GLOBAL_ID >= count) return;

    i32 place = (i32)GLOBAL_ID, before = (i32)count, latest = -1;
    while (true) {
        for (i32 step = heads[place]; step >= 0; step = next[step]) {
            if (step < before) latest = MAX(latest, step);
        }

        if (latest >= 0) break;

        before = place;
        place = target_of(draw, place);
    }

    STORE(y, GLOBAL_ID, (i64)latest);
}
