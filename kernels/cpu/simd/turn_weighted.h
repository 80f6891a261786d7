/* Bilinear rotation of pixels whose colour is weighted by alpha. Each pixel of the result has a lane of a vector. */
#pragma once

#include "kernels/cpu/simd/kernels.h"
#include "kernels/math/turn.h"

enum {
    MOST_WEIGHTED_PIXELS = 256,
    MOST_PAIR_WORDS = 4,      /* a pair is two neighbouring pixels, and a word here is 32 bits */
    COPIED_AHEAD = 2 * LANES, /* a vector's load would have to wait for the smaller stores of the last round */
};

/* Where in the band the top left corner of a place is. The place is `origin` and so many steps more. */
INLINE int64_t source_offset(const Band *in, TurnPlace origin, uint32_t x, uint32_t y, int bytes) {
    int64_t origin_offset =
        ((origin.y >> TURN_STEP_BITS) - in->rows.top) * (int64_t)in->stride + (origin.x >> TURN_STEP_BITS) * bytes;
    uint32_t down = (y + (uint32_t)origin.y % TURN_STEPS) >> TURN_STEP_BITS;
    uint32_t across = (x + (uint32_t)origin.x % TURN_STEPS) >> TURN_STEP_BITS;
    return origin_offset + (int64_t)((uint64_t)down * (uint32_t)in->stride + (uint64_t)(across * (uint32_t)bytes));
}

/* Lane i of the result is lane sources[i] of `a` followed by `b`. */
INLINE U32s permute_two(U32s a, U32s b, U32s sources) {
#if VECTOR_BYTES == 64
    return (U32s)_mm512_permutex2var_epi32((Native)a, (Native)sources, (Native)b);
#else
    return blend_lanes((I32s)sources < LANES, permute(a, sources), permute(b, sources));
#endif
}

/* Loads LANES pairs of pixels, of `count` words each, so that words[k] has the k-th word of every pair. */
INLINE void load_pairs(const uint8_t *pairs, int count, U32s *words) {
    UNROLLED for (int k = 0; k < count; k++) words[k] = (U32s)load(pairs + k * VECTOR_BYTES);
    UNROLLED for (int round = 0; round < count / 2; round++) {
        U32s next[MOST_PAIR_WORDS];
        UNROLLED for (int k = 0; k < count; k++) {
            next[k] =
                permute_two(words[2 * k % count], words[2 * k % count + 1], 2 * lane_numbers() + (2 * k >= count));
        }
        UNROLLED for (int k = 0; k < count; k++) words[k] = next[k];
    }
}

/* The pairs above the places, and those below. */
typedef struct {
    U32s words[2][MOST_PAIR_WORDS];
} LaneCorners;

/* Corners are numbered as in TurnCorners. */
INLINE U32s corner_samples(const LaneCorners *corners, int corner, int channel, int channels, int size) {
    int byte = (corner % 2 * channels + channel) * size;
    U32s words = corners->words[corner / 2][byte / 4];
    if (byte % 4 + size == 4) return words >> byte % 4 * 8;
    if (byte % 4 == 0) return words & ((1u << 8 * size) - 1);
    /* One shuffle takes a byte from the middle, and clears the bytes whose index has its top bit set. */
    return (U32s)X86(shuffle_epi8)((Native)words, (Native)(lane_numbers() % 4 * 4 + (uint32_t)(byte % 4) + 0x80808000));
}

INLINE Floats unsigned_to_floats(U32s numbers) {
    return __builtin_convertvector(numbers, Floats);
}

/* The sums of turn_blend, before they are divided. */
typedef struct {
    U32s totals;                         /* of the weights */
    U32s sums[MAX_CHANNELS - 1];         /* the low 32 bits, which are all that 8-bit samples need */
    Floats rough_sums[MAX_CHANNELS - 1]; /* for 16-bit samples */
    Floats inverses;                     /* roughly, of the totals */
} WeightedSums;

INLINE void weigh_corners(const LaneCorners *corners, U32s right, U32s down, WeightedSums *result, int channels,
                          int size) {
    U32s weights[4];
    weights[3] = right * down;
    weights[2] = down * TURN_STEPS - weights[3];
    weights[1] = right * TURN_STEPS - weights[3];
    weights[0] = TURN_STEPS * TURN_STEPS - down * TURN_STEPS - weights[1];
    U32s totals = {0};
    UNROLLED for (int corner = 0; corner < 4; corner++) {
        weights[corner] *= corner_samples(corners, corner, channels - 1, channels, size);
        totals += weights[corner];
    }
    result->totals = totals;
    /* A total of 0 is made 1. A pixel is visible only from a total of 2^15 on, where the last bit matters little. */
    result->inverses =
        size == 1 ? rough_inverse(to_floats(totals | 1)) : 1 / unsigned_to_floats(totals - (U32s)(totals == 0));
    UNROLLED for (int c = 0; c < channels - 1; c++) {
        U32s sums = {0};
        Floats rough_sums = {0};
        UNROLLED for (int corner = 0; corner < 4; corner++) {
            U32s samples = corner_samples(corners, corner, c, channels, size);
            sums += weights[corner] * samples;
            rough_sums += unsigned_to_floats(weights[corner]) * to_floats(samples);
        }
        result->sums[c] = sums;
        if (size == 2) result->rough_sums[c] = rough_sums;
    }
}

/* Does weighted_mean for a channel of visible pixels. An estimate that is off by less than a quarter leaves one result
 * or two. If it leaves two, the sum is so near the point between them that its low 32 bits tell on which side it is.
 * With 8-bit samples the totals are so small that those bits always do. */
INLINE U32s weighted_colours(const WeightedSums *given, int channel, int size) {
    U32s sums = given->sums[channel];
    U32s totals = given->totals;
    Floats estimates = (size == 1 ? unsigned_to_floats(sums) : given->rough_sums[channel]) * given->inverses;
    U32s low = truncated(size == 1 ? estimates : estimates + 0.25f);
    U32s rounds_up = (low * totals + ((totals - 1) / 2 - sums)) >> 31;
    return low + (size == 1 ? rounds_up : rounds_up & (truncated(estimates + 0.75f) - low));
}

/* Gives the first word of each pixel, and any second. */
INLINE void divide_sums(const WeightedSums *sums, U32s words[2], int channels, int size) {
    U32s alpha = (sums->totals + TURN_STEPS * TURN_STEPS / 2) / (TURN_STEPS * TURN_STEPS);
    words[0] = (U32s){0};
    words[1] = (U32s){0};
    UNROLLED for (int c = 0; c < channels; c++) {
        U32s samples = c == channels - 1 ? alpha : weighted_colours(sums, c, size);
        words[c * size / 4] |= samples << c * size % 4 * 8;
    }
    UNROLLED for (int k = 0; k < 2; k++) words[k] &= (U32s)(alpha != 0);
}

INLINE void store_pixels(const U32s *words, uint8_t *out, int64_t count, int bytes) {
    if (bytes == 2) {
        store_within(out, pack_samples((U32s[]){words[0], words[0]}, 2), min64(count, LANES) * bytes);
    } else if (bytes == 4) {
        store_within(out, (U8s)words[0], count * bytes);
    } else {
        U32s sources = lane_numbers() / 2 + lane_numbers() % 2 * LANES;
        store_within(out, (U8s)permute_two(words[0], words[1], sources), count * bytes);
        if (count <= LANES / 2) return;
        store_within(out + VECTOR_BYTES, (U8s)permute_two(words[0], words[1], sources + LANES / 2),
                     count * bytes - VECTOR_BYTES);
    }
}

typedef uint8_t PairList[MOST_WEIGHTED_PIXELS * MOST_PAIR_WORDS * sizeof(uint32_t)];

/* For LANES pixels from `first` on, lists the pair at each one's offset in both rows. */
INLINE void copy_pairs(const uint8_t *const rows[2], const int64_t *offsets, int64_t first, PairList pairs[2],
                       int64_t pair_bytes) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        int64_t i = first + lane;
        UNROLLED for (int k = 0; k < 2; k++) {
            memcpy(pairs[k] + i * pair_bytes, rows[k] + offsets[i], (size_t)pair_bytes);
        }
    }
}

/* Makes up to MOST_WEIGHTED_PIXELS pixels, whose corners all lie in the band. The place of each is `origin` plus its
 * entries in `terms_x` and `terms_y`, which may be read to the end of a vector. */
INLINE void turn_weighted(const Band *in, TurnPlace origin, const uint32_t *terms_x, const uint32_t *terms_y,
                          int64_t count, uint8_t *out, int channels, int size) {
    assert(count > 0 && count <= MOST_WEIGHTED_PIXELS);
    int bytes = channels * size;
    int64_t pair_bytes = 2 * bytes;
    _Alignas(VECTOR_BYTES) int64_t offsets[MOST_WEIGHTED_PIXELS];
    _Alignas(VECTOR_BYTES) PairList pairs[2];
    for (int64_t i = 0; i < count; i++) offsets[i] = source_offset(in, origin, terms_x[i], terms_y[i], bytes);
    for (int64_t i = count; i < round_up(count, LANES); i++) offsets[i] = offsets[0];
    const uint8_t *rows[2] = {in->data, in->data + in->stride};
    WeightedSums sums[MOST_WEIGHTED_PIXELS / LANES];
    /* The copies run ahead in the same loop, where they use parts of the processor that the sums leave idle. */
    for (int64_t next = 0; next < count + COPIED_AHEAD; next += LANES) {
        if (next < count) copy_pairs(rows, offsets, next, pairs, pair_bytes);
        int64_t i = next - COPIED_AHEAD;
        if (i < 0) continue;
        LaneCorners corners;
        UNROLLED for (int k = 0; k < 2; k++) load_pairs(pairs[k] + i * pair_bytes, bytes / 2, corners.words[k]);
        U32s right = ((U32s)load(terms_x + i) + (uint32_t)origin.x) % TURN_STEPS;
        U32s down = ((U32s)load(terms_y + i) + (uint32_t)origin.y) % TURN_STEPS;
        weigh_corners(&corners, right, down, &sums[i / LANES], channels, size);
    }
    /* One loop for all would have so long a chain of dependent steps that its rounds could hardly overlap. */
    for (int64_t i = 0; i < count; i += LANES) {
        U32s words[2];
        divide_sums(&sums[i / LANES], words, channels, size);
        store_pixels(words, out + i * bytes, count - i, bytes);
    }
}
