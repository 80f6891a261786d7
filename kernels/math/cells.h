/* The arithmetic of the threshold for documents, which looks at a gray page of bytes as a grid of square cells.
 * STAGE_CELLS describes each cell, STAGE_INK_RULES makes a rule for each from that, the host amends the rules
 * (src/ops/document), and STAGE_INK applies them. The first and the last see the page with its edge replicated, out to
 * whole cells and beyond. */
#pragma once

#include "kernels/band.h"

enum {
    CELL_SIDE = 8,
    CELL_PIXELS = CELL_SIDE * CELL_SIDE,
    TEXTURE_RADIUS = 3,
};

/* What the textures of a row need of one column. */
typedef struct {
    int16_t near;   /* of three samples, weighted 1 2 1 */
    int16_t far;    /* of seven, with the middle one counted twice */
    int16_t slope;  /* the sample below minus the one above */
    int16_t lowest; /* of the three */
} ColumnSums;

/* What surrounds a pixel, in sixteenths of a level. Every value and every step towards it fits in 16 bits. */
typedef struct {
    int16_t smooth;   /* the weighted mean of 3x3 samples */
    int16_t fine;     /* the sample minus that */
    int16_t ridge;    /* `smooth` minus the weighted mean of 7x7, which is negative on a thin stroke */
    int16_t gradient; /* about twice the length of Sobel's, which is half the height of a sharp step */
    int16_t darkest;  /* the lowest of the 3x3 samples minus `smooth`, which is most negative just beside a stroke */
} Texture;

PORTABLE int16_t absolute16(int16_t value) {
    return (int16_t)(value < 0 ? -value : value);
}

PORTABLE int16_t min16(int16_t a, int16_t b) {
    return a < b ? a : b;
}

PORTABLE int16_t max16(int16_t a, int16_t b) {
    return a > b ? a : b;
}

/* `outer` is the sum of the four samples that lie two and three rows away. */
PORTABLE ColumnSums column_sums(int16_t above, int16_t middle, int16_t below, int16_t outer) {
    int16_t near = (int16_t)(above + 2 * middle + below);
    ColumnSums sums = {near, (int16_t)(near + outer), (int16_t)(below - above), min16(min16(above, middle), below)};
    return sums;
}

/* Each array points at the pixel's own column, and is read up to TEXTURE_RADIUS to either side. */
PORTABLE Texture texture_at(int16_t sample, const int16_t *near, const int16_t *far, const int16_t *slope,
                            const int16_t *lowest) {
    int16_t smooth = (int16_t)(near[-1] + 2 * near[0] + near[1]);
    int16_t wide = (int16_t)(far[-3] + far[-2] + far[-1] + 2 * far[0] + far[1] + far[2] + far[3]);
    int16_t across = absolute16((int16_t)(near[1] - near[-1]));
    int16_t down = absolute16((int16_t)(slope[-1] + 2 * slope[0] + slope[1]));
    int16_t darkest = min16(min16(lowest[-1], lowest[0]), lowest[1]);
    Texture texture = {smooth, (int16_t)(16 * sample - smooth), (int16_t)(smooth - (wide >> 2)),
                       (int16_t)(across + down + max16(across, down)), (int16_t)(16 * darkest - smooth)};
    return texture;
}

/* A row of STAGE_CELLS' result holds a byte for each cell of a row of cells, for each of these in turn. */
typedef enum {
    CELL_GRAYNESS,  /* 0 if every sample is 0 or 255 */
    CELL_ROUGHNESS, /* eight times the mean distance of a sample from the smoothed one */
    CELL_PEAK,      /* the steepest gradient, as the height of a sharp step */
    CELL_EDGE,      /* the smoothed sample at that place; at a tie, the highest */
    /* STAGE_INK_RULES passes the rest on to the host. */
    CELL_LOW,   /* the lowest smoothed sample */
    CELL_HIGH,  /* the highest */
    CELL_MEAN,  /* the mean sample */
    CELL_SLOPE, /* twice the mean gradient, on the scale of CELL_PEAK */
    CELL_RIDGE, /* twice the depth of the deepest thin stroke */
    CELL_MEASURES
} CellMeasure;

PORTABLE Shape cells_shape(const Shape *page) {
    return plain_shape(divide_up(page->width, CELL_SIDE) * CELL_MEASURES, divide_up(page->height, CELL_SIDE), 1, 255);
}

/* What those measures are made from, for some of a cell's pixels. All zeros is for none. The first five are combined by
 * taking the greatest, and the rest by adding. */
typedef enum {
    TOTAL_DARKNESS,
    TOTAL_LIGHTNESS,
    TOTAL_STEEPEST, /* the gradient in the upper byte, and the smoothed sample in the lower */
    TOTAL_RIDGE,
    TOTAL_GRAYNESS,
    TOTAL_SAMPLES,
    TOTAL_SLOPE,
    TOTAL_ROUGHNESS,
    TOTAL_KINDS
} CellTotal;

typedef struct {
    uint16_t of[TOTAL_KINDS];
} CellTotals;

PORTABLE CellTotals pixel_totals(int16_t sample, Texture texture) {
    uint16_t smooth = (uint16_t)((int16_t)(texture.smooth + 8) >> 4);
    uint16_t step = (uint16_t)min16((int16_t)(texture.gradient >> 3), 255);
    CellTotals totals = {{
        (uint16_t)(255 - smooth),
        smooth,
        (uint16_t)(step << 8 | smooth),
        (uint16_t)(max16((int16_t)-texture.ridge, 0) >> 3),
        (uint16_t)min16(sample, (int16_t)(255 - sample)),
        (uint16_t)sample,
        (uint16_t)(texture.gradient >> 2),
        (uint16_t)min16((int16_t)(absolute16(texture.fine) >> 1), 255),
    }};
    return totals;
}

PORTABLE uint16_t combine_totals(int kind, uint16_t a, uint16_t b) {
    if (kind >= TOTAL_SAMPLES) return (uint16_t)(a + b);
    return a > b ? a : b;
}

/* From the totals of all of a cell's pixels. */
PORTABLE uint8_t cell_measure(CellMeasure measure, const CellTotals *totals) {
    switch (measure) {
    case CELL_LOW: return (uint8_t)(255 - totals->of[TOTAL_DARKNESS]);
    case CELL_HIGH: return (uint8_t)totals->of[TOTAL_LIGHTNESS];
    case CELL_MEAN: return (uint8_t)((totals->of[TOTAL_SAMPLES] + CELL_PIXELS / 2) / CELL_PIXELS);
    case CELL_PEAK: return (uint8_t)(totals->of[TOTAL_STEEPEST] >> 8);
    case CELL_EDGE: return (uint8_t)totals->of[TOTAL_STEEPEST];
    case CELL_SLOPE: return (uint8_t)min16((int16_t)(totals->of[TOTAL_SLOPE] / CELL_PIXELS), 255);
    case CELL_ROUGHNESS: return (uint8_t)(totals->of[TOTAL_ROUGHNESS] / CELL_PIXELS);
    case CELL_RIDGE: return (uint8_t)min16((int16_t)totals->of[TOTAL_RIDGE], 255);
    case CELL_GRAYNESS:
    case CELL_MEASURES: break;
    }
    return (uint8_t)totals->of[TOTAL_GRAYNESS];
}

enum { RULE_WEIGHT_ONE = 64 };

/* STAGE_INK's table has one of these for each cell, row by row. A pixel is ink if its smoothed sample, plus the rest of
 * its texture by these weights, is below the level. The weights are those of its own cell; the level is interpolated
 * between the centres of the four nearest. */
typedef struct {
    uint8_t level;
    int8_t fine, ridge, gradient, darkest;
} InkRule;

/* Along either axis, the pixel at `position` lies between the centre of this cell, which may be -1, and the next. */
PORTABLE int64_t cell_before(int64_t position) {
    return (position + CELL_SIDE / 2) / CELL_SIDE - 1;
}

/* It lies so many sixteenths of the way to the next. */
PORTABLE uint16_t sixteenths_to_next_cell(int64_t position) {
    return (uint16_t)((position + CELL_SIDE / 2) % CELL_SIDE * 2 + 1);
}

/* The result is 16 times the scale of the two levels. */
PORTABLE uint16_t level_between(uint16_t first, uint16_t next, uint16_t sixteenths) {
    return (uint16_t)(first * (16 - sixteenths) + next * sixteenths);
}

/* The value times weight / RULE_WEIGHT_ONE, rounded down. `weight_256` is 256 times the weight, which makes this the
 * upper half of a product of 16-bit numbers, and so one vector instruction. */
PORTABLE int16_t weighted(int16_t value, int16_t weight_256) {
    return (int16_t)((int16_t)(value * 4) * weight_256 >> 16);
}

/* `level` has been through level_between along both axes, and the weights are as `weighted` takes them. */
PORTABLE uint8_t ink_sample(Texture texture, uint16_t level, int16_t fine, int16_t ridge, int16_t gradient,
                            int16_t darkest) {
    int16_t value = (int16_t)(texture.smooth + weighted(texture.fine, fine) + weighted(texture.ridge, ridge) +
                              weighted(texture.gradient, gradient) + weighted(texture.darkest, darkest));
    return max16(value, 0) < (int16_t)(level >> 4) ? 0 : 255;
}
