// The optimizers' formulas, each under the name of its op. UpdateRules in NDNet.Core explains them.

#include "extremes.cl"
#include "scalars.cl"

// The places of the UpdateSettings.
enum { CLIP, DECAY, SHRINK, RATE, EPS, SETTING_A, SETTING_B, SETTING_C, SETTING_D, SKIP };

// State that decays is flushed to zero where the processor flushes it.
#if IS_F64
#define LEAST_STATE 1e-296
#define LEAST_ROOT 1e-151
#define LEAST_SQUARE 1e-305
#else
#define LEAST_STATE 1e-32f
#define LEAST_ROOT 1e-17f
#define LEAST_SQUARE 1e-37f
#endif

typedef struct { T rate, eps, a, rest_of_a, b, rest_of_b, c, d; } Settings;
typedef struct { T first, second, third; } State;

FUNCTION T above(T x, T least) { return fabs(x) < least ? (T)0 : x; }
FUNCTION T square(T x) { return above(x, LEAST_ROOT) * above(x, LEAST_ROOT); }
FUNCTION T average(T old, T kept, T rest, T x) { return above(fma(kept, old, rest * x), LEAST_STATE); }
FUNCTION T average_square(T old, T kept, T rest, T x) { return above(fma(kept, old, rest * square(x)), LEAST_SQUARE); }

FUNCTION T momentum_update(Settings s, T g, State* state)
{
    state->first = average(state->first, s.a, s.b, g);
    return s.rate * fma(s.c, g, s.d * state->first);
}

FUNCTION void advance_moments(Settings s, T g, State* state)
{
    state->first = average(state->first, s.a, s.rest_of_a, g);
    state->second = average_square(state->second, s.b, s.rest_of_b, g);
}

FUNCTION T adam_update(Settings s, T g, State* state)
{
    advance_moments(s, g, state);
    return s.rate * state->first / fma(s.c, sqrt(state->second), s.eps);
}

FUNCTION T amsgrad_update(Settings s, T g, State* state)
{
    advance_moments(s, g, state);
    state->third = maximum(state->third, state->second);
    return s.rate * state->first / fma(s.c, sqrt(state->third), s.eps);
}

FUNCTION T adamax_update(Settings s, T g, State* state)
{
    state->first = average(state->first, s.a, s.rest_of_a, g);
    state->second = maximum(s.b * state->second, fabs(g) + s.eps);
    return s.rate * state->first / state->second;
}

FUNCTION T adagrad_update(Settings s, T g, State* state)
{
    state->first += square(g);
    return s.rate * g / (sqrt(state->first) + s.eps);
}

FUNCTION T adadelta_update(Settings s, T g, State* state)
{
    state->first = average_square(state->first, s.a, s.rest_of_a, g);
    const T delta = g * sqrt((state->second + s.eps) / (state->first + s.eps));
    state->second = average_square(state->second, s.a, s.rest_of_a, delta);
    return s.rate * delta;
}

FUNCTION T rmsprop_update(Settings s, T g, State* state)
{
    state->first = average_square(state->first, s.a, s.rest_of_a, g);
    state->third = average(state->third, s.a, s.rest_of_a, g);
    const T variance = state->first - s.c * square(state->third);
    state->second = above(fma(s.b, state->second, g / (sqrt(variance < 0 ? (T)0 : variance) + s.eps)), LEAST_STATE);
    return s.rate * state->second;
}

#define SETTING(place) ((T)wide_from_f64(settings[place]))

// A work-item updates ITEMS elements by the formula RULE. A state array that the optimizer lacks is null.
KERNEL void update(GLOBAL T* parameter, GLOBAL T* first, GLOBAL T* second, GLOBAL T* third, GLOBAL const T* gradient,
    GLOBAL const f64* factor, GLOBAL const f64* settings, idx count)
{
    if (SETTING(SKIP) != 0) return;
    const T scale = (T)wide_from_f64(*factor), clip = SETTING(CLIP), decay = SETTING(DECAY), shrink = SETTING(SHRINK);
    const bool adjusts = scale != 1 || isfinite(clip) || decay != 0;
    const Settings s = {
        SETTING(RATE), maximum(SETTING(EPS), LEAST_ROOT), SETTING(SETTING_A), (T)complement_of(settings[SETTING_A]),
        SETTING(SETTING_B), (T)complement_of(settings[SETTING_B]), SETTING(SETTING_C), SETTING(SETTING_D)
    };

    const idx start = GROUP_ID * (GROUP_SIZE * ITEMS), end = MIN(start + GROUP_SIZE * ITEMS, count);
    for (idx i = start + LOCAL_ID; i < end; i += GROUP_SIZE) {
        const T value = parameter[i];
        const T g = adjusts ? fma(decay, value, maximum(minimum(gradient[i] * scale, clip), -clip)) : gradient[i];
        State state = {first ? first[i] : (T)0, second ? second[i] : (T)0, third ? third[i] : (T)0};
        parameter[i] = value * shrink - RULE(s, g, &state);
        if (first) first[i] = state.first;
        if (second) second[i] = state.second;
        if (third) third[i] = state.third;
    }
}
