// The result lies as (N, places, channels), x as (N, cells, channels), and the indices and weights as (N, taps, places).
KERNEL void weighted_take(GLOBAL T* y, GLOBAL const T* x, GLOBAL const i64* indices, GLOBAL const T* weights, idx count, idx channels,
    idx cells, idx taps, idx places)
{
    if (GLOBAL_ID >= count) return;

    const idx line = GLOBAL_ID / channels, channel = GLOBAL_ID - line * channels, image = line / places, place = line - image * places;
    T sum = 0;
    for (idx tap = 0; tap < taps; tap++) {
        const idx at = (image * taps + tap) * places + place;
        const i64 cell = indices[at];
        sum += weights[at] * (cell >= 0 && cell < cells ? x[(image * cells + (idx)cell) * channels + channel] : (T)0);
    }

    STORE(y, GLOBAL_ID, sum);
}
