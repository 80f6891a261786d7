/* The kernels of one instruction set, and what they all share. */
#pragma once

#include <assert.h>
#include <stdlib.h>

#include "kernels/cpu/isa.h"
#include "kernels/cpu/simd/floats.h"
#include "kernels/stage.h"

enum { CACHE_LINE = 64 };

/* A kernel's working memory. A kernel first takes its buffers from it, and stops there if `base` is NULL: the caller
 * then only wants to learn `used`. So one piece of code both measures the memory and lays it out. */
typedef struct {
    uint8_t *base;
    size_t used;
} Scratch;

/* Takes an aligned buffer. On either side lie `margin` bytes and eight vectors more, so loops need no guard at its
 * ends. */
INLINE void *scratch_take(Scratch *scratch, int64_t bytes, int64_t margin) {
    size_t spare = (size_t)round_up(margin, CACHE_LINE) + 8 * VECTOR_BYTES;
    size_t start = scratch->used + spare;
    scratch->used = start + (size_t)round_up(bytes, CACHE_LINE) + spare;
    return scratch->base ? scratch->base + start : NULL;
}

typedef void Kernel(const StageTask *task, Scratch *scratch);

#define run_point PER_ISA(run_point)
#define run_stencil PER_ISA(run_stencil)
#define run_window_sums PER_ISA(run_window_sums)
#define run_extreme PER_ISA(run_extreme)
#define run_median_network PER_ISA(run_median_network)
#define run_median_histogram PER_ISA(run_median_histogram)
#define run_sobel PER_ISA(run_sobel)
#define run_area PER_ISA(run_area)
#define run_halve PER_ISA(run_halve)
#define run_gauss PER_ISA(run_gauss)
#define run_resample PER_ISA(run_resample)
#define run_move PER_ISA(run_move)
#define run_pad PER_ISA(run_pad)
#define run_turn PER_ISA(run_turn)
#define run_combine PER_ISA(run_combine)
#define run_equalize PER_ISA(run_equalize)
#define run_edges PER_ISA(run_edges)
#define run_hysteresis PER_ISA(run_hysteresis)
#define run_despeckle PER_ISA(run_despeckle)
#define run_ink PER_ISA(run_ink)
#define run_srgb PER_ISA(run_srgb)
#define run_blocks PER_ISA(run_blocks)
#define run_tile_counts PER_ISA(run_tile_counts)
#define run_cells PER_ISA(run_cells)
#define run_ink_rules PER_ISA(run_ink_rules)
#define run_objects PER_ISA(run_objects)
#define count_samples PER_ISA(count_samples)
Kernel run_point, run_stencil, run_window_sums, run_extreme, run_median_network, run_median_histogram;
Kernel run_sobel, run_area, run_halve, run_gauss, run_resample;
Kernel run_move, run_pad, run_turn, run_combine, run_equalize, run_edges, run_hysteresis, run_despeckle, run_ink;
Kernel run_srgb, run_blocks, run_tile_counts, run_cells, run_ink_rules, run_objects;
void count_samples(const CountTask *task);

/* The largest radii that run_stencil and run_median_network take. */
enum { STENCIL_RADIUS = 2, NETWORK_RADIUS = 4 };

/* Element `index` of an array of `size`-byte numbers. */
INLINE uint64_t get(const void *array, int64_t index, int size) {
    if (size == 1) return ((const uint8_t *)array)[index];
    if (size == 2) return ((const uint16_t *)array)[index];
    return size == 4 ? ((const uint32_t *)array)[index] : ((const uint64_t *)array)[index];
}

INLINE void put(void *array, int64_t index, int size, uint64_t value) {
    if (size == 1) ((uint8_t *)array)[index] = (uint8_t)value;
    if (size == 2) ((uint16_t *)array)[index] = (uint16_t)value;
    if (size == 4) ((uint32_t *)array)[index] = (uint32_t)value;
    if (size == 8) ((uint64_t *)array)[index] = value;
}

/* Calls function(arguments..., size) with the shape's bytes per sample as a constant. */
#define BY_SIZE(shape, function, ...) (sample_bytes(shape) == 1 ? function(__VA_ARGS__, 1) : function(__VA_ARGS__, 2))

/* A group is the samples that must be processed together: a whole pixel if it has alpha, and otherwise a single one. */
INLINE int group_of(const Shape *shape) {
    return has_alpha(shape) ? shape->channels : 1;
}

/* Calls function(arguments..., group, size) with both as constants. */
#define BY_GROUP(shape, function, ...)                                                                                 \
    (group_of(shape) == 1   ? BY_SIZE(shape, function, __VA_ARGS__, 1)                                                 \
     : group_of(shape) == 2 ? BY_SIZE(shape, function, __VA_ARGS__, 2)                                                 \
                            : BY_SIZE(shape, function, __VA_ARGS__, 4))

/* A mask of the bytes of alpha in a vector that starts at a pixel. */
INLINE U8s alpha_mask(const Shape *shape) {
    if (!has_alpha(shape)) return (U8s){0};
    uint8_t last = (uint8_t)(pixel_bytes(shape) - 1);
    return (U8s)((byte_numbers() & last) > (uint8_t)(last - sample_bytes(shape)));
}

/* For a vector with a sample in each lane: which lanes are colour that alpha weighs, and each lane's alpha. */
INLINE I32s colour_lanes(int group) {
    return (lane_numbers() | (uint32_t)(group - 1)) != lane_numbers();
}

INLINE U32s spread_alpha(U32s samples, int group) {
    return permute(samples, lane_numbers() | (uint32_t)(group - 1));
}

/* Whether floats alone can round quotients up to `maxval`, by truncating dividend * (1 / divisor) + rounding_bias. That
 * sum is at least 1 / (4 * divisor) from a whole number, and its four roundings are each under maxval / 2^24. */
INLINE bool divides_in_floats(uint64_t divisor, uint32_t maxval) {
    return divisor <= (1 << 20) / (maxval + 1);
}

INLINE float rounding_bias(uint64_t divisor) {
    return 0.5f + 0.25f / (float)divisor;
}

/* Does divide_rounded for a quotient under 2^16 and a divisor under 2^31, given about 1 / divisor. The estimate is off
 * by far less than a half, so the result is its whole part or the next number, and the remainder tells which. */
INLINE uint32_t divide_by_inverse(uint32_t dividend, uint32_t divisor, float inverse) {
    uint32_t quotient = (uint32_t)(int32_t)((float)dividend * inverse);
    return quotient + ((int32_t)(dividend - quotient * divisor) > (int32_t)((divisor - 1) / 2));
}

/* Input row y, with the edge replicated. The band holds every row of the image that the stage needs, so it is enough to
 * clamp to the band. */
INLINE const uint8_t *input_row(const StageTask *task, int64_t y) {
    return band_row(&task->in, clamp64(y, task->in.rows.top, task->in.rows.bottom - 1));
}

/* Starts loading the cache line at start + offset, which need not be a valid address. */
INLINE void prefetch(const void *start, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)start + (uintptr_t)offset), 0, 2);
}

INLINE void prefetch_bytes(const void *start, int64_t offset, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i += CACHE_LINE) prefetch(start, offset + i);
}
