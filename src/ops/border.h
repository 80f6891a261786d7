/* What lies round the content of a picture, and where the content is to the nearest block. */
#pragma once

#include "ops/block_grid.h"
#include "ops/border_shade.h"
#include "ops/side.h"

/* The columns of blocks from `first` to `end` - 1. */
typedef struct {
    int32_t first, end;
} BlockRun;

typedef struct {
    bool blank;       /* there is nothing but border */
    bool found;       /* If not, any border is thinner than a block, and the shades are unknown. */
    bool is_dark_bed; /* Round a sheet, that holds no print, and it shows more dirt than paper does. */
    int block;        /* the side of a block, in pixels */
    int dust;         /* a mark of fewer pixels than this is no print, unless it is near some */
    int level;        /* one level of an 8-bit picture, or what corresponds to that */
    BorderShade shades[SIDES];
    int depths[SIDES];  /* the pixels from each side to the first block of content */
    int limits[SIDES];  /* and to the first that must be kept whole, as its print is too faint or small to outline */
    BlockRun content[]; /* for each row of blocks, if the border is found */
} Border;

/* The largest of `dust`. */
enum { LARGEST_DUST = 400 };

int border_block_side(const Shape *picture);
size_t border_bytes(const Shape *picture); /* of its Border */
size_t border_working_bytes(const Shape *picture);
bool border_find(const BlockGrid *grid, const Shape *picture, Border *border, Error *error);
