/* What the filters with taps share. */
#pragma once

#include "kernels/cuda/plan.cuh"
#include "kernels/math/window.h"

/* The whole pixels that fit in four samples: what a thread filters down the columns. */
template <class L> struct Quad {
    using T = typename L::Sample;
    static constexpr int PIXELS = 4 / L::CHANNELS, SAMPLES = PIXELS * L::CHANNELS;
    Words<SAMPLES == 3 ? 12 : 4 * sizeof(T)> words; /* an RGB pixel is not aligned, so it comes a sample at a time */

    DEVICE Quad load(const Source &source, int y) {
        if constexpr (SAMPLES == 3) {
            const T *pixel = (const T *)source.row(y);
            return {{{__ldg(pixel), __ldg(pixel + 1), __ldg(pixel + 2)}}};
        } else {
            return {source.load<4 * sizeof(T)>(y)};
        }
    }

    METHOD uint32_t sample(int i) const {
        return SAMPLES == 3 ? words.at[i % words.COUNT] : words.template sample<T>(i);
    }

    METHOD void to_floats(float (&values)[SAMPLES]) const {
        UNROLL
        for (int i = 0; i < SAMPLES; i++) {
            int alpha = i / L::CHANNELS * L::CHANNELS + L::COLOURS;
            values[i] = L::ALPHA && i != alpha ? premultiply(sample(i), sample(alpha)) : (float)sample(i);
        }
    }
};

/* One pixel's samples from its filtered sums. */
template <class L> DEVICE void filtered_pixel(const float *sums, uint32_t maxval, uint32_t *samples) {
    uint32_t last = samples[L::CHANNELS - 1] = filter_sample(sums[L::CHANNELS - 1], maxval);
    UNROLL
    for (int c = 0; c < L::CHANNELS - 1; c++)
        samples[c] = L::ALPHA ? filter_colour(sums[c], sums[L::COLOURS], last, maxval) : filter_sample(sums[c], maxval);
}
