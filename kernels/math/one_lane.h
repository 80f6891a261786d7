/* What network.h is written in, for one cell at a time, as the reference and a GPU's thread work. The CPU's kernel has
 * the same for vectors. */
#pragma once

#include "kernels/math/ink_rules.h"
#include "kernels/math/window.h"

#define INLINE PORTABLE
#define UNROLLED UNROLLED_ON_GPU

typedef float Floats;
typedef uint32_t U32s;
typedef bool LaneMask;

enum { MOST_SUMS_IN_REGISTERS = NETWORK_FIRST };

INLINE Floats every_lane(float value) {
    return value;
}

INLINE Floats larger(Floats a, Floats b) {
    return a > b ? a : b;
}

INLINE Floats filter_steps(Floats sums, float tap, Floats values) {
    return filter_step(sums, tap, values);
}

INLINE U32s truncated(Floats numbers) {
    return (uint32_t)(int32_t)numbers;
}

INLINE bool any_lane(LaneMask mask) {
    return mask;
}

INLINE Floats lane_columns(CellRun cells) {
    return (float)(int32_t)cells.x;
}

INLINE Floats plane_lanes(CellRun cells, int plane) {
    const uint8_t *sample = run_samples(cells, plane);
    return plane_sample_bytes(plane) == 1 ? (float)*sample : (float)*(const uint16_t *)sample;
}

/* Some lane is marked, and so this one is. */
INLINE void store_rules(const U32s fields[NETWORK_OUTPUTS], LaneMask marked, int64_t count, InkRule *rules) {
    (void)marked;
    (void)count;
    UNROLLED for (int i = 0; i < NETWORK_OUTPUTS; i++)((uint8_t *)rules)[i] = (uint8_t)fields[i];
}
