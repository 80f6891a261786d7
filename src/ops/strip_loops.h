/* The loops over the edges of writing (writing.h) that are compiled for each instruction set. They use whole numbers
 * only, so all give the same results. */
#pragma once

#include "ops/block_grid.h"

enum {
    ZONE_ROWS = 128,   /* are multiplied at a time */
    SWEEP_STRIPS = 12, /* few enough for a line to stay sharp within half a step of the sweep, and for 32 bits */
};

typedef struct {
    /* Fills a row of edges at half their size, which fits 16 bits, and returns the largest. The row is neither the
     * first nor the last, and `noise` is what that adds to BLOCK_STROKES. */
    int (*find_edges)(const BlockGrid *grid, int row, int noise, int16_t *edges);
    /* Multiplies them by so many 65536ths. */
    void (*scale_edges)(int16_t *edges, size_t count, int scale);
    void (*add_rows)(int16_t *sums, const int16_t *edges, int count);
    /* Moves `count` edges down by some 256ths of a row. It reads one edge before them. */
    void (*move_down)(int16_t *to, const int16_t *from, int count, int16_t fraction);
    /* The sum of the products of a zone's values, which must fit. */
    int32_t (*zone_product)(const int16_t *a, const int16_t *b);
    /* Adds up the strips row by row, and gives the sum of the squares of a zone's sums. */
    int32_t (*zone_sharpness)(const int16_t *const strips[SWEEP_STRIPS], int top);
} StripLoops;

const StripLoops *strip_loops(void);
