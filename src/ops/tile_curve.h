/* The curve of one tile of CLAHE, from its histogram. At 16 bits a small image has many more levels in its tiles than
 * it has pixels, so this is compiled for each instruction set. All give the same bits. */
#pragma once

#include "kernels/math/equalize.h"

typedef struct {
    const TileCount *counts; /* of the tile's first slice */
    size_t slice_stride;     /* in counts */
    int slices;
    int64_t pixels; /* of the tile, visible or not */
    uint32_t maxval;
    double clip; /* 0 for none */
} TileHistogram;

typedef struct {
    /* `working` has tile_curve_working_bytes, and `curve` gets a sample for each level. */
    void (*make)(const TileHistogram *tile, void *working, uint16_t *curve);
} TileCurveLoops;

static inline size_t tile_curve_working_bytes(uint32_t maxval) {
    return ((size_t)maxval + 1) * sizeof(uint64_t);
}
