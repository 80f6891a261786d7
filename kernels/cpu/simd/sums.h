/* Lines of whole-number sums, which window means and area resizing are made of. Sums may wrap: only differences that
 * fit are ever used. */
#pragma once

#include "kernels/cpu/simd/tile.h"

typedef struct {
    const Shape *shape; /* of the samples; where there is alpha, colour is multiplied by it */
    bool squares;       /* of gray samples */
    int column_size;    /* in bytes */
    int size;           /* of a total */
    uint8_t *columns;   /* a sum for each sample of a row */
    uint8_t *totals;    /* each the sum of the columns to its left, in its channel */
} Sums;

#define carve_sums PER_ISA(carve_sums)
#define add_row PER_ISA(add_row)
#define exchange_rows PER_ISA(exchange_rows)
#define add_across PER_ISA(add_across)
#define store_means PER_ISA(store_means)

/* For `pixels` pixels and `margin` more on both sides. The weights of a column add up to `down`, and those of the
 * columns under one result to `across`. */
Sums carve_sums(Scratch *scratch, const Shape *shape, bool squares, uint64_t down, uint64_t across, int64_t pixels,
                int64_t margin);

/* Adds a row to the columns `weight` times. With `fresh` it replaces them. */
void add_row(const Sums *sums, const uint8_t *row, int64_t pixels, uint32_t weight, bool fresh);
void exchange_rows(const Sums *sums, const uint8_t *entering, const uint8_t *leaving, int64_t pixels);

/* Pads the columns and makes their totals: one pixel more than the tile reaches, the first of them 0. */
void add_across(const Sums *sums, const Tile *tile);

/* Stores pixels whose sums over `area` are the differences between `totals` and those `span` pixels later. */
void store_means(const Sums *sums, const uint8_t *totals, int64_t span, uint64_t area, uint8_t *out, int64_t pixels);

INLINE int sums_pixel_bytes(const Sums *sums) {
    return sums->shape->channels * sums->size;
}
