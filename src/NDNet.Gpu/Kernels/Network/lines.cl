#include "compensated.cl"

// A work-item's share of one line of a dense array: the elements from first up to end, a step apart. Lines.cs has the layout.
// A work-item past the last line has no elements, but must still reach every barrier.
typedef struct { idx number, start, first, step, end; i32 lane, lanes, apart, exists; } Line;

#define FOR_SHARE(at, line) for (idx at = line.first; at < line.end; at += line.step)
#define LEADS(line) (line.exists && line.lane == 0)

FUNCTION Line own_line(const idx* lines)
{
    const idx count = lines[0], size = lines[1], length = lines[2], inner = lines[3];
    const i32 lanes = (i32)lines[4], across = GROUP_SIZE / lanes;
    const idx number = GROUP_ID * across + (inner == 1 ? LOCAL_ID / lanes : LOCAL_ID % across);
    Line line;
    line.exists = number < count;
    line.number = MIN(number, count - 1);
    line.lanes = lanes;
    line.apart = inner == 1 ? 1 : across;
    line.lane = LOCAL_ID / line.apart % lanes;

    const idx block = line.number / inner * length * inner;
    line.start = block + line.number % inner;
    line.first = line.start + line.lane * inner;
    line.step = lanes * inner;
    line.end = line.exists ? MIN(block + length * inner, size) : 0;
    return line;
}

// Defines a function that combines what the lanes of a line hold, as a tree, and gives each of them the result.
// The whole group calls it, with shared memory for one value a work-item. No two calls may share that memory: PoCL may read the
// first result again after the second call has overwritten it, whatever barriers stand between.
#define DEFINE_FOLD(name, Type, combine) \
    FUNCTION Type name(Line line, LOCAL Type* shares, Type own) \
    { \
        shares[LOCAL_ID] = own; \
        i32 reach = line.lanes; \
        do { \
            BARRIER; \
            reach /= 2; \
            if (line.lane < reach) shares[LOCAL_ID] = combine(shares[LOCAL_ID], shares[LOCAL_ID + reach * line.apart]); \
        } while (reach > 0); \
        return shares[LOCAL_ID - line.lane * line.apart]; \
    }

typedef struct { T first, second; } Pair;

FUNCTION Pair pair_of(T first, T second)
{
    const Pair pair = {first, second};
    return pair;
}

FUNCTION T plus(T a, T b) { return a + b; }
FUNCTION Pair plus_pair(Pair a, Pair b) { return pair_of(a.first + b.first, a.second + b.second); }

DEFINE_FOLD(line_sum, T, plus)
DEFINE_FOLD(line_sums, Pair, plus_pair)
