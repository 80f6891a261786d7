/* The primitives that every op is lowered to. A chain is an array of stages, each reading the one before it.
 * kernels/math holds their arithmetic and kernels/ref defines their results; the other back ends match it exactly. */
#pragma once

#include "kernels/band.h"

enum { MAX_WINDOW = 1023, MAX_MEDIAN_WINDOW = 255, MAX_STAGES = 96 };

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
    STAGE_KINDS
} StageKind;

/* Output position i weighs the inputs from first[i] on by taps[i * count] to taps[i * count + count - 1].
 * first[] never falls, and may reach outside the image, where the edge is replicated. */
typedef struct {
    const int32_t *first;
    const float *taps;
    int count;
} Axis;

typedef struct {
    StageKind kind;
    Shape in, out;
    int radius; /* of the window; 0 for point stages and resizing */
    int side;   /* when not 0, the stage also reads the same rows of the input of the stage this many before it */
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
        } resample;
    };
} Stage;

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

/* The rows that a stage reads to make the rows `out`: its halo. */
PORTABLE Rows stage_input_rows(const Stage *stage, Rows out) {
    int64_t height = stage->in.height, top = out.top - stage->radius, last = out.bottom - 1 + stage->radius;
    if (stage->kind == STAGE_AREA) {
        top = out.top * height / stage->out.height;
        last = divide_up(out.bottom * height, stage->out.height) - 1;
    } else if (stage->kind == STAGE_RESAMPLE) {
        top = stage->resample.down.first[out.top];
        last = stage->resample.down.first[out.bottom - 1] + stage->resample.down.count - 1;
    }
    Rows rows = {clamp64(top, 0, height - 1), clamp64(last, 0, height - 1) + 1};
    return rows;
}

/* Fills rows[0..count] with what each stage must be given, and last with `out` itself. No stage between a side input
 * and its reader resizes, so the rows that the side input needs are among these. */
PORTABLE void chain_rows(const Stage *stages, int count, Rows out, Rows *rows) {
    rows[count] = out;
    for (int i = count - 1; i >= 0; i--) rows[i] = stage_input_rows(&stages[i], rows[i + 1]);
}
