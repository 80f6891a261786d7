/* The primitives that every op is lowered to. A chain is an array of stages, each reading the one before it.
 * kernels/math holds their arithmetic and kernels/ref defines their results; the other back ends match it exactly. */
#pragma once

#include "kernels/band.h"

enum { MAX_WINDOW = 1023, MAX_MEDIAN_WINDOW = 255, MAX_STAGES = 128 };

/* "Opaque" stages are never given alpha, and "gray" ones only a single channel. Windows replicate the edge. */
typedef enum {
    STAGE_GRAY,       /* RGB to gray by `weights`; alpha is copied */
    STAGE_GRAY_MEAN,  /* the same, by the mean of R, G and B */
    STAGE_FLATTEN,    /* drops alpha by compositing onto `background`; may also turn gray into RGB */
    STAGE_RESCALE,    /* every channel from in.maxval to out.maxval */
    STAGE_INVERT,     /* alpha is copied */
    STAGE_STRETCH,    /* `span` to the full range; alpha is copied */
    STAGE_THRESHOLD,  /* gray: sample > `level` gives 255, else 0 */
    STAGE_DIVIDE,     /* opaque: the side input over the input, times maxval */
    STAGE_BOX,        /* window mean, colour weighted by alpha */
    STAGE_GAUSS,      /* 2 * radius + 1 `taps`, down and then across, colour weighted by alpha */
    STAGE_MIN,        /* window minimum; alpha is copied */
    STAGE_MAX,        /* window maximum; alpha is copied */
    STAGE_MEDIAN,     /* window median; alpha is copied */
    STAGE_RANGE,      /* opaque: window maximum minus minimum */
    STAGE_SOBEL,      /* gray; radius is 1 */
    STAGE_LOCAL_MEAN, /* gray: sample > window mean - `offset` gives 255, else 0 */
    STAGE_SAUVOLA,    /* gray: sample > Sauvola's level for `sensitivity` gives 255, else 0 */
    STAGE_AREA,       /* resize to the mean of the area that a pixel covers, colour weighted by alpha */
    STAGE_RESAMPLE,   /* resize by the `down` and then the `across` taps, colour weighted by alpha */
    STAGE_MOVE,       /* copies whole pixels to other places, by `move`: crops, flips and quarter turns */
    STAGE_PAD,        /* places the image on a larger canvas, by `pad` */
    STAGE_TURN,       /* bilinear rotation by `turn`, colour weighted by alpha; a bilevel result is cut at a half */
    STAGE_SUBTRACT,   /* the side input minus the input, and at least 0; alpha is the side input's */
    STAGE_SHARPEN,    /* the side input plus `amount` times its excess over the input; alpha is the side input's */
    STAGE_SELECT,     /* the input inside the boxes that `table` lists, and the side input elsewhere */
    STAGE_EQUALIZE,   /* looks the brightness up in the `table` of each of the four nearest tiles of size `block` */
    STAGE_EDGES,      /* gray: Canny's thin edges, weak above span.low and strong above span.high; radius is 2 */
    STAGE_HYSTERESIS, /* of STAGE_EDGES' result: 255 for the edges that are connected to a strong one, else 0 */
    STAGE_DESPECKLE,  /* bilevel: removes the objects that `specks` describes; radius is their area - 1 */
    STAGE_INK,        /* gray bytes: 0 for ink and 255 for paper, by the rules for each cell in `table` */
    STAGE_SRGB,       /* gray or RGB to sRGB, by a `table` of the form that `srgb` names; alpha is copied */
    /* The rest make summaries for an op to analyse. A row of the result describes a row of blocks of size `block`. */
    STAGE_BLOCKS,      /* gray: what kernels/math/blocks.h lists */
    STAGE_TILE_COUNTS, /* gray, or gray and alpha: a histogram of each block, as kernels/math/equalize.h says */
    STAGE_CELLS,       /* gray bytes: what kernels/math/cells.h lists */
    STAGE_INK_RULES,   /* of STAGE_CELLS' result, by the Network in `table`: what kernels/math/ink_rules.h lists */
    STAGE_OBJECTS,     /* bilevel: no blocks, but the list of white objects that kernels/math/objects.h describes */
} StageKind;

/* This is no StageKind, so that a switch without a default must name every kind and nothing else. */
#define STAGE_KINDS (STAGE_OBJECTS + 1)

/* Output pixel (x, y) is the input pixel that lies x columns and y rows from (x0, y0), or y columns and x rows if the
 * axes are swapped. All such pixels lie inside the input. */
typedef struct {
    int32_t x0, y0;
    bool swap;
    bool leftwards, upwards; /* the directions in which those columns and rows are counted */
} Move;

PORTABLE int64_t move_source_x(const Move *move, int64_t x, int64_t y) {
    int64_t columns = move->swap ? y : x;
    return move->leftwards ? move->x0 - columns : move->x0 + columns;
}

PORTABLE int64_t move_source_y(const Move *move, int64_t x, int64_t y) {
    int64_t rows = move->swap ? x : y;
    return move->upwards ? move->y0 - rows : move->y0 + rows;
}

/* The move that covers all of an image of shape `in`, starting from the corner that the directions imply. */
PORTABLE Move move_whole(const Shape *in, bool swap, bool leftwards, bool upwards) {
    Move move = {leftwards ? (int32_t)in->width - 1 : 0, upwards ? (int32_t)in->height - 1 : 0, swap, leftwards,
                 upwards};
    return move;
}

/* Output position i weighs the inputs from first[i] on by taps[i * count] to taps[i * count + count - 1].
 * first[] never falls, and may reach outside the image, where the edge is replicated. */
typedef struct {
    const int32_t *first;
    const float *taps;
    int count;
} Axis;

typedef struct {
    int32_t left, top; /* where the input's top left pixel lies in the result, which holds all of the input */
    uint32_t background[MAX_CHANNELS];
} Pad;

enum { TURN_FRACTION_BITS = 30 };

/* Output pixel (x, y) is the input at (x0 + x cosine + y sine, y0 - x sine + y cosine), where the centres of pixels lie
 * at whole numbers. The four are in fixed point, so that every device rounds alike. */
typedef struct {
    int64_t cosine, sine, x0, y0;
    uint32_t background[MAX_CHANNELS]; /* of all that lies outside the input */
} Turn;

typedef struct {
    int32_t left, top, width, height;
} PixelBox;

/* kernels/math/srgb.h has the table of each. */
typedef enum {
    SRGB_FROM_GRAY,   /* only for gray, which is repeated; it has no table */
    SRGB_BYTE_MATRIX, /* curves and a matrix, only for a maxval of 255 */
    SRGB_MATRIX,      /* curves and a matrix */
    SRGB_GRID,        /* for profiles that those cannot describe */
} SrgbForm;

typedef struct {
    StageKind kind;
    Shape in, out;
    int radius; /* of the window; 0 for point stages and resizing */
    int side;   /* when not 0, the stage also reads the same rows of the input of the stage this many before it */
    /* Data that is too large to be a parameter. A device gets a copy of it all, aligned to 4 bytes. */
    struct {
        const void *data;
        size_t bytes;
    } table;
    union {
        uint32_t weights[3]; /* they add up to 65536 */
        uint32_t background[3];
        struct {
            uint32_t low, high; /* low < high */
        } span;
        uint32_t level;
        int32_t offset;
        double sensitivity; /* 0 to 1 */
        const float *taps;
        struct {
            Axis across, down;
            /* The result is the middle of a scaled image that has so many columns and rows more. Of an odd number, the
             * last lies right or below. */
            int32_t cut_columns, cut_rows;
        } resample;
        Move move;
        Pad pad;
        Turn turn;
        float amount;
        struct {
            uint32_t area; /* 8-connected objects with fewer pixels than this are specks */
            bool white;    /* whether the objects are white on black */
        } specks;
        struct {
            int32_t width, height;
            int32_t per_side; /* for STAGE_EQUALIZE and STAGE_TILE_COUNTS: how many there are across, and down */
            int32_t slices;   /* if not 0, a row of blocks is cut into so many, each with its own row of the result */
        } block;
        struct {
            SrgbForm form;
            uint64_t scale; /* srgb_scale of the maxval */
        } srgb;
    };
} Stage;

/* The first row of the input that row y of a summary describes. */
PORTABLE int64_t block_top(const Stage *stage, int64_t y) {
    return y * stage->block.height / max64(stage->block.slices, 1);
}

/* One stage on one band. `in` holds at least stage_input_rows(out.rows), and `side`, if used, at least out.rows. */
typedef struct {
    Stage stage;
    Band in, side, out;
} StageTask;

/* Adds a band to counts[channel * (maxval + 1) + value]. */
typedef struct {
    Shape shape;
    Band in;
    bool visible_only; /* leave out pixels whose alpha is 0 */
    uint64_t *counts;
} CountTask;

PORTABLE size_t histogram_length(const Shape *shape) {
    return (size_t)shape->channels * (shape->maxval + 1);
}

/* The rest of this file describes each kind of stage to the code that plans its work: what it does to values and to
 * geometry, and the input that it needs. */

/* What becomes of the samples' values. Each includes those before it. */
typedef enum {
    VALUES_MOVED,    /* every sample of the result is a copy of one of the input */
    VALUES_FILTERED, /* they are made from other samples, on the same scale: a flat area keeps its value */
    VALUES_REMAPPED, /* they are on another scale, or measure something else */
} ValueChange;

typedef enum {
    GEOMETRY_SAME,      /* a pixel is made from a window round its own place */
    GEOMETRY_AREA,      /* the image is scaled, and a pixel is made from those that it covers */
    GEOMETRY_RESAMPLED, /* the image is scaled, and a pixel is made from those that its taps reach */
    GEOMETRY_MOVED,     /* by the stage's `move` */
    GEOMETRY_PADDED,    /* by its `pad` */
    GEOMETRY_TURNED,    /* by its `turn` */
    GEOMETRY_CONNECTED, /* any part of the result may depend on any pixel; an image keeps its geometry */
    GEOMETRY_BLOCKS,    /* a row is made from block.height rows, and `radius` more on either side */
} GeometryChange;

typedef struct {
    ValueChange values;
    GeometryChange geometry;
} StageTraits;

PORTABLE StageTraits stage_traits(const Stage *stage) {
    StageTraits traits = {VALUES_FILTERED, GEOMETRY_SAME};
    switch (stage->kind) {
    case STAGE_FLATTEN:
    case STAGE_RESCALE:
    case STAGE_INVERT:
    case STAGE_STRETCH:
    case STAGE_THRESHOLD:
    case STAGE_DIVIDE:
    case STAGE_RANGE:
    case STAGE_SOBEL:
    case STAGE_LOCAL_MEAN:
    case STAGE_SAUVOLA:
    case STAGE_SUBTRACT:
    case STAGE_EQUALIZE:
    case STAGE_EDGES:
    case STAGE_INK: traits.values = VALUES_REMAPPED; break;
    case STAGE_GRAY:
    case STAGE_GRAY_MEAN:
    case STAGE_BOX:
    case STAGE_GAUSS:
    case STAGE_MIN:
    case STAGE_MAX:
    case STAGE_MEDIAN:
    case STAGE_SHARPEN:
    case STAGE_SELECT:
    case STAGE_DESPECKLE: break;
    case STAGE_SRGB:
        if (stage->srgb.form != SRGB_FROM_GRAY) traits.values = VALUES_REMAPPED;
        break;
    case STAGE_AREA: traits.geometry = GEOMETRY_AREA; break;
    case STAGE_RESAMPLE:
        traits.geometry = GEOMETRY_RESAMPLED;
        if (stage->resample.across.count == 1 && stage->resample.down.count == 1) traits.values = VALUES_MOVED;
        break;
    case STAGE_MOVE:
        traits.geometry = GEOMETRY_MOVED;
        traits.values = VALUES_MOVED;
        break;
    case STAGE_PAD: traits.geometry = GEOMETRY_PADDED; break;
    case STAGE_TURN: traits.geometry = GEOMETRY_TURNED; break;
    case STAGE_HYSTERESIS:
    case STAGE_INK_RULES:
    case STAGE_OBJECTS:
        traits.geometry = GEOMETRY_CONNECTED;
        traits.values = VALUES_REMAPPED;
        break;
    case STAGE_BLOCKS:
    case STAGE_TILE_COUNTS:
    case STAGE_CELLS:
        traits.geometry = GEOMETRY_BLOCKS;
        traits.values = VALUES_REMAPPED;
        break;
    }
    return traits;
}

/* Whether any row of a stage's result costs as much as all of them, so that it should be run only once. */
PORTABLE bool stage_makes_whole_image(const Stage *stage) {
    return stage_traits(stage).geometry == GEOMETRY_CONNECTED;
}

/* Whether a stage reads its input out of order, so that all of that must be in memory before it starts. */
PORTABLE bool stage_needs_whole_image(const Stage *stage) {
    GeometryChange geometry = stage_traits(stage).geometry;
    if (geometry == GEOMETRY_MOVED) return stage->move.swap || stage->move.upwards;
    return geometry == GEOMETRY_TURNED || geometry == GEOMETRY_CONNECTED;
}

/* The rows that a stage reads to make the rows `out`: its halo. */
PORTABLE Rows stage_input_rows(const Stage *stage, Rows out) {
    int64_t height = stage->in.height;
    int64_t top = out.top - stage->radius;
    int64_t last = out.bottom - 1 + stage->radius;
    switch (stage_traits(stage).geometry) {
    case GEOMETRY_SAME: break;
    case GEOMETRY_AREA:
        top = out.top * height / stage->out.height;
        last = divide_up(out.bottom * height, stage->out.height) - 1;
        break;
    case GEOMETRY_RESAMPLED:
        top = stage->resample.down.first[out.top];
        last = stage->resample.down.first[out.bottom - 1] + stage->resample.down.count - 1;
        break;
    case GEOMETRY_MOVED: {
        int64_t of_first_pixel = move_source_y(&stage->move, 0, out.top);
        int64_t of_last_pixel = move_source_y(&stage->move, stage->out.width - 1, out.bottom - 1);
        top = min64(of_first_pixel, of_last_pixel);
        last = max64(of_first_pixel, of_last_pixel);
        break;
    }
    case GEOMETRY_PADDED:
        top = out.top - stage->pad.top;
        last = out.bottom - 1 - stage->pad.top;
        break;
    case GEOMETRY_TURNED: {
        const Turn *turn = &stage->turn;
        int64_t along_row = -turn->sine * (stage->out.width - 1);
        int64_t of_first_row = turn->y0 + turn->cosine * out.top;
        int64_t of_last_row = turn->y0 + turn->cosine * (out.bottom - 1);
        /* A row more on either side leaves a kernel free to round a position before it splits it. */
        top = ((min64(of_first_row, of_last_row) + min64(along_row, 0)) >> TURN_FRACTION_BITS) - 1;
        last = ((max64(of_first_row, of_last_row) + max64(along_row, 0)) >> TURN_FRACTION_BITS) + 2;
        break;
    }
    case GEOMETRY_CONNECTED:
        top = 0;
        last = height - 1;
        break;
    case GEOMETRY_BLOCKS:
        top = min64(block_top(stage, out.top), height - 1) - stage->radius;
        last = block_top(stage, out.bottom) - 1 + stage->radius;
        break;
    }
    Rows rows = {clamp64(top, 0, height - 1), clamp64(last, 0, height - 1) + 1};
    return rows;
}

/* Takes (x, y) to (xx x + xy y + x0, yx x + yy y + y0). An image's top left corner is (0, 0), so the centres of its
 * pixels lie at halves. */
typedef struct {
    double xx, xy, x0;
    double yx, yy, y0;
} Affine;

/* From a place in a stage's result to that place in its input. */
PORTABLE Affine stage_to_source(const Stage *stage) {
    Affine map = {1, 0, 0, 0, 1, 0};
    switch (stage_traits(stage).geometry) {
    case GEOMETRY_SAME:
    case GEOMETRY_CONNECTED: break;
    case GEOMETRY_RESAMPLED: {
        int32_t left = stage->resample.cut_columns / 2;
        int32_t top = stage->resample.cut_rows / 2;
        map.xx = (double)stage->in.width / (double)(stage->out.width + stage->resample.cut_columns);
        map.yy = (double)stage->in.height / (double)(stage->out.height + stage->resample.cut_rows);
        map.x0 = left * map.xx;
        map.y0 = top * map.yy;
        break;
    }
    case GEOMETRY_AREA:
    case GEOMETRY_BLOCKS:
        map.xx = (double)stage->in.width / (double)stage->out.width;
        map.yy = (double)stage->in.height / (double)stage->out.height;
        break;
    case GEOMETRY_MOVED: {
        const Move *move = &stage->move;
        double across = move->leftwards ? -1 : 1;
        double down = move->upwards ? -1 : 1;
        map.xx = move->swap ? 0 : across;
        map.xy = move->swap ? across : 0;
        map.yx = move->swap ? down : 0;
        map.yy = move->swap ? 0 : down;
        /* Counting backwards starts from the far edge of the first pixel. */
        map.x0 = move->x0 + move->leftwards;
        map.y0 = move->y0 + move->upwards;
        break;
    }
    case GEOMETRY_PADDED:
        map.x0 = -stage->pad.left;
        map.y0 = -stage->pad.top;
        break;
    case GEOMETRY_TURNED: {
        double unit = 1 << TURN_FRACTION_BITS;
        map.xx = (double)stage->turn.cosine / unit;
        map.xy = (double)stage->turn.sine / unit;
        map.yx = -map.xy;
        map.yy = map.xx;
        /* A Turn counts from the centres of pixels, and an Affine from their corners. */
        map.x0 = (double)stage->turn.x0 / unit + (1 - map.xx - map.xy) / 2;
        map.y0 = (double)stage->turn.y0 / unit + (1 - map.yx - map.yy) / 2;
        break;
    }
    }
    return map;
}

/* Fills rows[0..count] with what each stage must be given, and last with `out` itself. No stage between a side input
 * and its reader resizes, so the rows that the side input needs are among these. */
PORTABLE void chain_rows(const Stage *stages, int count, Rows out, Rows *rows) {
    rows[count] = out;
    for (int i = count - 1; i >= 0; i--) rows[i] = stage_input_rows(&stages[i], rows[i + 1]);
}
