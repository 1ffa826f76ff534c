// Philox4x32-10 (Salmon et al., 2011), with the key and the counter of the processor's Draw: a seed, a number and a stream.
typedef struct { u64 low, high; } Block;

FUNCTION Block block_at(GLOBAL const u64* draw, i64 position)
{
    const u64 place = (u64)position | draw[2] << 48;
    u32 a = (u32)place, b = (u32)(place >> 32), c = (u32)draw[1], d = (u32)(draw[1] >> 32);
    u32 low_key = (u32)draw[0], high_key = (u32)(draw[0] >> 32);
    UNROLL for (i32 turn = 0; turn < 10; turn++) {
        const u64 first = (u64)a * 0xD2511F53u, second = (u64)c * 0xCD9E8D57u;
        a = (u32)(second >> 32) ^ b ^ low_key;
        b = (u32)second;
        c = (u32)(first >> 32) ^ d ^ high_key;
        d = (u32)first;
        low_key += 0x9E3779B9u;
        high_key += 0xBB67AE85u;
    }

    const Block block = {a | (u64)b << 32, c | (u64)d << 32};
    return block;
}

// The top 64 bits of the product of a block and the bound.
FUNCTION u64 whole_below(GLOBAL const u64* draw, idx position, u64 bound)
{
    const Block block = block_at(draw, position);
    const u64 middle = block.high * bound;
    return high_u64(block.high, bound) + (middle + high_u64(block.low, bound) < middle);
}
