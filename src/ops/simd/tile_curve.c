/* Sums have `size` bytes: 4, unless a tile has too many pixels for that. */
#include "ops/tile_curve.h"

#include "kernels/cpu/simd/floats.h"
#include "kernels/cpu/simd/kernels.h"

/* Floats from 2^23 on are whole numbers, so a sum with it rounds as lrintf does, but needs no call. The result is the
 * sum's low 16 bits. */
static const float ROUNDER = 0x1p23f;

/* Returns the total of the counts. */
INLINE int64_t add_up_slices(const TileHistogram *tile, int64_t levels, void *restrict counts, int size) {
    int64_t total = 0;
    for (int y = 0; y < tile->slices; y++) {
        const TileCount *slice = tile->counts + y * tile->slice_stride;
        TileCount in_slice = 0;
        for (int64_t level = 0; level < levels; level++) {
            put(counts, level, size, (y ? get(counts, level, size) : 0) + slice[level]);
            in_slice += slice[level];
        }
        total += in_slice;
    }
    return total;
}

/* These two lower the counts to the limit, and return their new total. */
INLINE int64_t limit_narrow(int32_t *counts, int64_t levels, int32_t limit) {
    int32_t total = 0;
    for (int64_t level = 0; level < levels; level++) {
        counts[level] = counts[level] < limit ? counts[level] : limit;
        total += counts[level];
    }
    return total;
}

INLINE int64_t limit_wide(int64_t *counts, int64_t levels, int64_t limit) {
    int64_t total = 0;
    for (int64_t level = 0; level < levels; level++) {
        counts[level] = min64(counts[level], limit);
        total += counts[level];
    }
    return total;
}

/* What lies over the limit is spread evenly, and its remainder at equal steps from level 0 on. This adds that
 * remainder, and returns the share that is still to be added to every level. */
INLINE int64_t clip_counts(void *counts, int64_t levels, int64_t total, int64_t limit, int size) {
    int64_t excess =
        total - (size == 4 ? limit_narrow(counts, levels, (int32_t)limit) : limit_wide(counts, levels, limit));
    int64_t remainder = excess % levels;
    int64_t step = remainder ? levels / remainder : 0;
    for (int64_t i = 0; i < remainder; i++) put(counts, i * step, size, get(counts, i * step, size) + 1);
    return excess / levels;
}

/* Each lane gets the sum of itself and those below it. */
INLINE U32s running_sums(U32s values) {
    UNROLLED for (uint32_t reach = 1; reach < LANES; reach *= 2) values += shift_lanes(values, reach);
    return values;
}

/* Does whole vectors of accumulate, and returns how many levels those have. */
INLINE int64_t accumulate_vectors(const uint32_t *counts, int64_t levels, uint32_t share, float scale, uint16_t *curve,
                                  int64_t *sum) {
    U32s before = {0};
    int64_t level = 0;
    for (; level + 2 * LANES <= levels; level += 2 * LANES) {
        U32s parts[2];
        UNROLLED for (int k = 0; k < 2; k++) {
            U32s sums = running_sums((U32s)load(counts + level + k * LANES) + share);
            parts[k] = (U32s)(to_floats(before + sums) * scale + ROUNDER) & 0xFFFF;
            before += permute(sums, (U32s){0} + (LANES - 1));
        }
        store(curve + level, pack_samples(parts, 2));
    }
    *sum = before[0];
    return level;
}

INLINE void accumulate(const void *counts, int64_t levels, int64_t share, float scale, uint16_t *curve, int size) {
    int64_t sum = 0;
    int64_t done = size == 4 ? accumulate_vectors(counts, levels, (uint32_t)share, scale, curve, &sum) : 0;
    for (int64_t level = done; level < levels; level++) {
        sum += (int64_t)get(counts, level, size) + share;
        curve[level] = (uint16_t)(int32_t)((float)sum * scale + ROUNDER);
    }
}

/* A tile in which nothing is visible changes nothing. */
INLINE void make_with_size(const TileHistogram *tile, void *counts, uint16_t *curve, int size) {
    int64_t levels = (int64_t)tile->maxval + 1;
    int64_t total = add_up_slices(tile, levels, counts, size);
    if (!total) {
        for (int64_t level = 0; level < levels; level++) curve[level] = (uint16_t)level;
        return;
    }
    int64_t limit = clamp64((int64_t)(tile->clip * (double)total / (double)levels), 1, total);
    int64_t share = tile->clip > 0 ? clip_counts(counts, levels, total, limit, size) : 0;
    accumulate(counts, levels, share, (float)tile->maxval / (float)total, curve, size);
}

static void make(const TileHistogram *tile, void *working, uint16_t *curve) {
    if (tile->pixels <= INT32_MAX)
        make_with_size(tile, working, curve, 4);
    else
        make_with_size(tile, working, curve, 8);
}

const TileCurveLoops PER_ISA(tile_curve_loops) = {make};
