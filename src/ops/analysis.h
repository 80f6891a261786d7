/* What an op wants to know about a whole image before it can lower its stages, and what it finds. */
#pragma once

#include "base/error.h"
#include "kernels/stage.h"
#include "ops/patches.h"

/* What a device reports about an image, or about all the pages that share a finding. */
typedef struct {
    Shape shape;            /* for a shared finding, only its kind of pixel counts */
    const uint64_t *counts; /* the histogram, laid out as in CountTask */
    const Patches *patches; /* one for each page, or for some of very many; none unless the analysis wants them */
    size_t patch_sets;
    /* An analysis that wants a summary gets this in place of the histogram and the patches. */
    Shape summary_shape;
    Band summary;
} Measurement;

/* What an op concludes from a measurement. */
typedef struct {
    uint32_t level;
    bool blank;
    struct {
        uint32_t low, high;
    } span;
    double angle;
    PixelBox box;
    void *table; /* has the analysis' `table_bytes` for `conclude` to fill, and lasts as long as the chain */
} Finding;

typedef struct Analysis {
    bool visible_only;    /* the histogram leaves out pixels whose alpha is 0 */
    bool wants_patches;   /* the image is gray */
    bool shareable;       /* the pages of a stack may be measured together, and share the finding */
    double argument;      /* for `conclude` */
    const void *context;  /* likewise; it may be an earlier finding */
    size_t table_bytes;   /* only for an analysis that is not shareable */
    size_t working_bytes; /* about how much the summary's stages and `conclude` need, if that grows with the image */
    /* May refuse the image. It may run on any thread, beside those of other images. */
    bool (*conclude)(const struct Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error);
} Analysis;
