/* What the Gaussian and resampling share: filtering down into lines of floats, and turning floats into samples. */
#pragma once

#include "kernels/cpu/simd/tile.h"

/* Output rows that are filtered together, so that each input sample is loaded and converted once for all. */
enum { FILTER_ROWS = 4 };

#define filter_down PER_ISA(filter_down)
#define store_filtered PER_ISA(store_filtered)

/* Makes a tile's inside for `rows` output rows from y on, in lines `pitch` floats apart. The pitch is a line_pitch. */
void filter_down(const StageTask *task, const Tile *tile, int64_t y, int rows, float *lines, int64_t pitch);

/* Stores the tile's part of row y. */
void store_filtered(const StageTask *task, const Tile *tile, int64_t y, const float *line);

/* Room for whole steps of filter_down, in an odd number of cache lines, so that lines of floats do not compete for the
 * same places in the cache. */
INLINE int64_t line_pitch(int64_t floats) {
    return (divide_up(round_up(floats, 4 * LANES), CACHE_LINE / 4) | 1) * (CACHE_LINE / 4);
}
