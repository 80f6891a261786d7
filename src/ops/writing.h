/* Where a page has writing, and where the tops and bottoms of its lines are. */
#pragma once

#include "ops/extent.h"
#include "ops/strip_loops.h"

enum { STRONGEST_EDGE = 127 };

/* For each block, how much lighter the page is below it than above, as far as strokes nearby account for that. So the
 * edges of a sheet, rules and shading count for nothing. A column of blocks is a strip. */
typedef struct {
    int16_t *edges; /* strip by strip, scaled to at most STRONGEST_EDGE */
    int strips, rows;
    int block_width, block_height;
    const StripLoops *loops;
} Writing;

static inline const int16_t *writing_strip(const Writing *writing, int strip) {
    return writing->edges + (size_t)strip * (size_t)writing->rows;
}

/* The caller frees the edges, after a failure too. */
bool writing_find(const BlockGrid *grid, Writing *writing, Error *error);

/* The same in blocks of twice the width and height, which suit larger writing. The caller frees the edges. */
bool writing_halve(const Writing *writing, Writing *half, Error *error);

typedef struct {
    int column, row; /* of a typical block of bare paper beside the writing */
    int level;       /* the mean of that block */
    double share;    /* of the edges that are ink on paper, which is low in a photograph */
    double cover;    /* the share of the blocks in the middle of the page that show some of that paper, likewise */
    int contrast;    /* of the ink with the paper */
} Paper;

/* False if there is no bare paper beside any writing. */
bool writing_paper(const BlockGrid *grid, const Writing *writing, Paper *paper);

/* Of the writing, without lone specks, once the page that the blocks cover is turned clockwise. */
Extent writing_extent(const Writing *writing, PixelBox page, double degrees);

/* Likewise of all that is not plain: writing, rules, pictures, dust and the edges of a sheet. */
Extent marks_extent(const BlockGrid *grid, const Paper *paper, PixelBox page, double degrees);
