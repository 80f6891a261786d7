/* The blocks of a picture, while trim works out which are border and which are content. */
#pragma once

#include "ops/block_grid.h"
#include "ops/flood.h"
#include "ops/side.h"

/* A block's state is one of these, or FIRST_REGION plus the side from which its region grew. */
enum { UNCLAIMED, OUTSIDE, DUST, PRINT, FIRST_REGION };

/* Each array has the blocks in rows, with one that is OUTSIDE all round them, so that every other has eight neighbours.
 * A block is named by its index in them. */
typedef struct {
    uint16_t *low, *mean, *high, *strokes;
    uint16_t *shade; /* of the border in a block, or beside it */
    uint8_t *ink;    /* about how many of its pixels differ from that, up to 255 */
    uint8_t *state;
    int32_t *queue;   /* has room for all blocks */
    uint16_t *values; /* likewise */
    RowRun *runs;     /* has room for a flood of them */
    int32_t count;    /* of the blocks, with those outside */
    int columns, rows, stride;
    int side;                    /* of a block */
    int last_width, last_height; /* of the part of the last blocks that is in the picture */
    int highest;                 /* of all pixels */
    int level;                   /* as in Border */
} BlockField;

size_t field_bytes(int64_t columns, int64_t rows);

/* All blocks start as UNCLAIMED. The caller frees the field, after a failure too. */
bool field_make(const BlockGrid *grid, const Shape *picture, BlockField *field, Error *error);
void field_free(BlockField *field);

/* The brightness of the paper, if most of the unclaimed blocks show some, and otherwise -1. */
int field_paper_level(const BlockField *field);

static inline int32_t block_at(const BlockField *field, int x, int y) {
    return (y + 1) * field->stride + x + 1;
}

static inline int side_length(const BlockField *field, Side side) {
    return side < SIDE_LEFT ? field->columns : field->rows;
}

/* The block at a place along a side, and so many blocks in from it. */
static inline int32_t side_block(const BlockField *field, Side side, int along, int depth) {
    int across = side < SIDE_LEFT ? field->rows : field->columns;
    depth = (int)min64(depth, across - 1);
    if (side == SIDE_BOTTOM || side == SIDE_RIGHT) depth = across - 1 - depth;
    return side < SIDE_LEFT ? block_at(field, along, depth) : block_at(field, depth, along);
}

static inline int range_of(const BlockField *field, int32_t block) {
    return field->high[block] - field->low[block];
}

static inline int contrast_of(const BlockField *field, int32_t block) {
    return (int)max64(field->shade[block] - field->low[block], field->high[block] - field->shade[block]);
}
