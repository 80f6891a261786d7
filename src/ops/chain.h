/* A recipe lowered to stages for one image, and the calls that ops build it with.
 *
 * An op that must know something about its whole input asks with chain_analyse, which puts a barrier at that point.
 * Until the image has been measured there, the op and those after it are lowered only as a forecast, which serves to
 * set memory aside. Then they are lowered again from what was found (see ops/barriers.h). */
#pragma once

#include "codec/metadata.h"
#include "ops/shared_findings.h"
#include "ops/step_report.h"

enum { MAX_STEPS = 16, MAX_STAGES_PER_STEP = 7, MAX_BARRIERS_PER_STEP = 5, MAX_SUMMARY_STAGES = 5 };

/* What the output file is to hold. */
typedef struct {
    bool alpha;
    bool scientific;           /* whether extra bands and signed samples are possible */
    int depth;                 /* 1, 8 or 16; 0 keeps the result's */
    bool deep;                 /* if the depth is kept: whether 16 bits are possible */
    bool any_maxval;           /* if the depth is kept: whether the range is too */
    bool byte_masks;           /* if the depth is kept: whether a bilevel result is to have 8 bits */
    bool aligned_pages;        /* whether the pages are a stack, which must all keep one geometry */
    uint32_t background_index; /* if the page gives indices and the recipe pads: the background's, in the palette */
} FormatLimits;

/* How far a chain had been built when a step began, so that it can be lowered again from there. */
typedef struct {
    int step; /* the one after the recipe's last fits the result to the format */
    int count, barrier_count;
    Shape out;
} ChainMark;

typedef struct {
    int stage; /* the image that is measured is the result of this many stages */
    Shape shape;
    Analysis analysis;
    const Stage *summary_stages; /* make the analysis' summary from that image; their result is not the chain's */
    int summary_count;           /* 0 if the analysis wants none */
    Finding finding;             /* once the barrier has been passed */
    ChainMark step_start;
} Barrier;

typedef struct Chain {
    /* These leave out any extra bands of the page. `out` is the shape so far while the chain is built, and then a
     * forecast, no smaller than the truth, until the last barrier has been passed. */
    Shape in, out;
    int extras;          /* bands beside `in`, each of which goes through the recipe as a gray image of its own */
    Reduction reduction; /* that the reader has made of the page, to give `in` */
    /* As colour_description gives them, if a step converts the page to sRGB; otherwise NULL. */
    const Metadata *colours;
    Stage *stages;
    int count;
    Barrier *barriers; /* in the order of their stages */
    int barrier_count;
    int passed;          /* of the barriers */
    StepReport *reports; /* one for each step of the recipe; their values hold once the last barrier has been passed */
    int report_count;

    const struct Recipe *recipe;
    uint8_t background[3]; /* the recipe's */
    FormatLimits limits;
    bool probing;             /* only the kind of result is wanted, so sizes need not be worked out */
    bool pads;                /* some step puts the background beside the pixels, so a palette must have its colour */
    SharedFindings *shared;   /* with the file's other pages, or NULL */
    int channel, band;        /* as in FindingKey */
    const struct Chain *page; /* for an extra band, the chain of its page, which has passed its barriers */
    ChainMark step_start;     /* of the step that is being lowered */
    struct Table *tables;
} Chain;

/* Takes a chain of zeros too. */
void chain_free(Chain *chain);

/* The page with its extra bands, before and after the chain. */
Shape chain_page_in(const Chain *chain);
Shape chain_page_out(const Chain *chain);

/* What the chain and any reduction do to that page, once the barriers have been passed. */
Change chain_change(const Chain *chain);

/* Whether the last step that can tell found the page blank, once the barriers have been passed. */
bool chain_found_blank(const Chain *chain);

/* The rest is for ops. */

/* The report of the step that is being lowered, which starts as zeros. A forecast sets the same flags as the truth. */
StepReport *chain_report(Chain *chain);

/* Appends a stage that turns chain->out into `out`. Its parameters are zero. */
Stage *chain_add(Chain *chain, StageKind kind, Shape out);

/* Appends a stage over a window of `size` that keeps the shape. */
Stage *chain_add_window(Chain *chain, StageKind kind, int size);

/* Asks about the image so far. Gives NULL until that has been measured; the op then lowers a forecast, whose stages
 * need no parameters but their tables' sizes, and must make a result at least as large as any true one. A step may ask
 * up to MAX_BARRIERS_PER_STEP times, if only one of its analyses is shareable. A forecast must ask too. */
const Finding *chain_analyse(Chain *chain, Analysis analysis);

/* Asks about a summary of the image: the small result of the stages that were added since chain->count was `start`.
 * Those are taken off the chain again. Only the last may need its whole input. Fails only for lack of memory. */
bool chain_analyse_summary(Chain *chain, int start, Analysis analysis, const Finding **found, Error *error);

/* Memory that lasts as long as the chain, for taps. */
void *chain_table(Chain *chain, size_t bytes, Error *error);

/* Makes a STAGE_RESAMPLE pick whole pixels, with taps that are all 1. Gives the input's column for each column of its
 * result, followed by the row for each row, for the caller to fill in; or NULL for lack of memory. */
int32_t *chain_pick_pixels(Chain *chain, Stage *stage, Error *error);

/* These append a stage only if the image needs it. */
void chain_flatten(Chain *chain);
void chain_gray(Chain *chain, const uint32_t *weights); /* NULL for the mean */
void chain_rescale(Chain *chain, uint32_t maxval);

/* For ops that compare samples by their ratio: makes a signed image unsigned, with its negative samples as 0 and the
 * others spread over the whole range. */
void chain_drop_negatives(Chain *chain);

/* The weights of gray unless a user asks for others. They are JPEG's too. */
extern const uint32_t bt601_weights[3];

/* The shape so far, for a stage that makes new shades, and for one that makes black and white. */
Shape chain_shaded(const Chain *chain);
Shape chain_bilevel(const Chain *chain);
