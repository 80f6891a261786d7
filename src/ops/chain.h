/* A recipe lowered to stages for one image, and the steps that ops build it with. */
#pragma once

#include "base/error.h"
#include "kernels/stage.h"

enum { MAX_STEPS = 16, MAX_STAGES_PER_STEP = 5 };

/* A stage that cannot run before the whole of its input has been counted. */
typedef struct Statistic {
    int stage;
    bool visible_only;
    double argument;
    /* Sets the stage's parameters from the histogram of its input, laid out as in CountTask. */
    bool (*resolve)(const struct Statistic *statistic, const uint64_t *counts, Stage *stage, Error *error);
} Statistic;

typedef struct {
    Shape in, out; /* `out` is the shape so far while the chain is built */
    Stage *stages;
    int count;
    Statistic *statistics; /* in the order of their stages */
    int statistic_count;
    struct Table *tables;
    uint8_t background[3];
    uint64_t max_pixels;
    bool probing; /* only the kind of result is wanted, so sizes need not be worked out */
} Chain;

/* Makes room for `steps` ops, and for fitting the result to a format. */
bool chain_start(Chain *chain, const Shape *in, int steps, Error *error);
void chain_free(Chain *chain);

/* Appends a stage that turns chain->out into `out`. Its parameters are zero. */
Stage *chain_add(Chain *chain, StageKind kind, Shape out);

/* Appends a stage over a window of `size` that keeps the shape. */
Stage *chain_add_window(Chain *chain, StageKind kind, int size);

/* Makes the last stage wait for a statistic. */
void chain_add_statistic(Chain *chain, Statistic statistic);

/* Memory that lasts as long as the chain, for taps. */
void *chain_table(Chain *chain, size_t bytes, Error *error);

/* These append a stage only if the image needs it. */
void chain_flatten(Chain *chain);
void chain_gray(Chain *chain, const uint32_t *weights); /* NULL for the mean */
void chain_rescale(Chain *chain, uint32_t maxval);

/* The weights of gray unless a user asks for others. They are JPEG's too. */
extern const uint32_t bt601_weights[3];

/* The shape so far, for a stage that makes new shades, and for one that makes black and white. */
Shape chain_shaded(const Chain *chain);
Shape chain_bilevel(const Chain *chain);
