/* What the filters with taps share. */
#pragma once

#include "kernels/cuda/plan.cuh"
#include "kernels/math/window.h"

/* Turns the samples of whole pixels into a filter's inputs: floats, with colour multiplied by alpha. */
template <class L, int N> DEVICE void filter_inputs(const uint32_t (&samples)[N], float (&values)[N]) {
    UNROLL
    for (int i = 0; i < N; i++) {
        int alpha = alpha_index<L>(i);
        values[i] = i == alpha ? (float)samples[i] : premultiply(samples[i], samples[alpha]);
    }
}

/* filter_sample(), with the conversion doing the lower clamp. */
DEVICE uint32_t to_sample(float sum, float maxval) {
    return __float2uint_rz(fminf(sum, maxval) + 0.5f);
}

/* One pixel's samples from its filtered sums, as by filter_colour(). Each division takes the steps by which the
 * GPU reaches a correctly rounded quotient. They share one reciprocal, and skip the handling of extreme exponents,
 * which cannot occur here. All the sums may be too large by a power of two, which `alpha_scale` undoes. */
template <class L>
DEVICE void filtered_pixel(const float *sums, float maxval, uint32_t *samples, float alpha_scale = 1) {
    float weight = sums[L::CHANNELS - 1];
    float inverse = __fdividef(1, weight);
    samples[L::CHANNELS - 1] = to_sample(weight * alpha_scale, maxval);
    inverse = fmaf(inverse, fmaf(-weight, inverse, 1), inverse);
    if (!samples[L::CHANNELS - 1]) inverse = 0;
    UNROLL
    for (int c = 0; c < L::CHANNELS - 1; c++) {
        float rough = sums[c] * inverse;
        samples[c] = to_sample(L::ALPHA ? fmaf(inverse, fmaf(-weight, rough, sums[c]), rough) : sums[c], maxval);
    }
}

/* Turns samples into a filter's inputs, which is faster for whole numbers under 2^16. Such a number's bits are a
 * denormal float, 2^-149 times its value, so they need no conversion. Taps scaled by 2^126 bring the sums back among
 * the normal floats, where powers of two change no rounding. */
template <class L> struct ScaledFloats {
    static constexpr bool SCALED = !L::ALPHA || sizeof(typename L::Sample) == 1;
    static constexpr float TAP_SCALE = SCALED ? 0x1p126f : 1;
    /* These bring a sum to its true value, after scaled taps along one axis or along both. */
    static constexpr float SCALE_AFTER_ONE_PASS = SCALED ? 0x1p23f : 1;
    static constexpr float SCALE_AFTER_TWO_PASSES = SCALED ? 0x1p-103f : 1;

    template <int N> DEVICE void inputs(const uint32_t (&samples)[N], float (&values)[N]) {
        UNROLL
        for (int i = 0; i < N; i++) {
            int alpha = alpha_index<L>(i);
            values[i] = __uint_as_float(i == alpha ? samples[i] : samples[i] * samples[alpha]);
        }
        if (!SCALED) filter_inputs<L>(samples, values);
    }
};

/* A Gaussian scales its taps along both axes. They are positive and add up to 1 so nearly that no byte needs clamping;
 * and adding 2^23 leaves a float's whole part in its low bits. */
template <class L> struct Gaussian : ScaledFloats<L> {
    static constexpr float SUM_SCALE = ScaledFloats<L>::SCALE_AFTER_TWO_PASSES;

    static void set_taps(PlannedPass *planned, int radius) {
        const Stage &stage = planned->pass.task.stage;
        planned->launch.taps = {stage.taps, 2 * stage.radius + 1, radius - stage.radius, ScaledFloats<L>::TAP_SCALE};
    }

    template <int N> DEVICE auto outputs(const float (&sums)[N], float maxval) {
        uint32_t samples[N];
        UNROLL
        for (int i = 0; i < N; i += L::ALPHA ? L::CHANNELS : 1) {
            if constexpr (L::ALPHA)
                filtered_pixel<L>(&sums[i], maxval, &samples[i], SUM_SCALE);
            else if constexpr (sizeof(typename L::Sample) > 1)
                samples[i] = to_sample(sums[i] * SUM_SCALE, maxval);
            else
                samples[i] = __float_as_uint(__fadd_rz(fmaf(sums[i], SUM_SCALE, 0.5f), 1 << 23));
        }
        return pack<typename L::Sample>(samples);
    }
};

/* The whole pixels that fit in four samples: what a thread filters down the columns. */
template <class L> struct Quad {
    using T = typename L::Sample;
    static constexpr int PIXELS = 4 / L::CHANNELS;
    static constexpr int SAMPLES = PIXELS * L::CHANNELS;
    /* An RGB pixel is not aligned, so it is loaded a sample at a time, each into a word of its own. */
    Words<SAMPLES == 3 ? 12 : 4 * sizeof(T)> words;

    DEVICE Quad load(const Source &source, int y) {
        if constexpr (SAMPLES == 3) {
            const T *pixel = (const T *)source.row(y);
            return {{{__ldg(pixel), __ldg(pixel + 1), __ldg(pixel + 2)}}};
        } else {
            return {source.load<4 * sizeof(T)>(y)};
        }
    }

    METHOD void unpack(uint32_t (&samples)[SAMPLES]) const {
        UNROLL
        for (int i = 0; i < SAMPLES; i++)
            samples[i] = SAMPLES == 3 ? words.at[i % words.COUNT] : words.template sample<T>(i);
    }
};
