/* Seeded random images and chains, and the checks that compare an engine with the reference. */
#pragma once

#include "backend/engine.h"

/* Stages, and the tables that they point to. Start from {.in = shape}. */
typedef struct {
    Shape in;
    Stage stages[MAX_STAGES];
    int count;
    void *tables[4 * MAX_STAGES];
    int table_count;
} TestChain;

Shape test_chain_result(const TestChain *chain);
void test_chain_free(TestChain *chain);

/* Each adds a stage that reads the chain's result, and returns it for the caller to fill in the rest. */
Stage *add_stage(TestChain *chain, StageKind kind, int radius);
Stage *add_gauss(TestChain *chain, int radius, double sigma);
Stage *add_area(TestChain *chain, int64_t width, int64_t height);
/* Lanczos with `lobes` lobes, or the nearest pixel for 0. */
Stage *add_resample(TestChain *chain, int64_t width, int64_t height, int lobes);

/* These need no more filling in. The second reads the result of the first. */
void add_cells(TestChain *chain);
void add_ink_rules(TestChain *chain);

const char *kind_name(StageKind kind);
StageKind kind_named(const char *name);
bool kind_accepts(StageKind kind, const Shape *in);

/* From `low` to `high`, each power of two about as likely as the next. */
int64_t random_size(uint64_t *random, int64_t low, int64_t high);
/* Of at most `pixels` pixels. */
Shape random_shape(uint64_t *random, int64_t pixels);
/* Fills a band with noise, extremes, flat patches or slopes; alpha has a texture of its own. */
void random_pixels(uint64_t *random, const Shape *shape, const Band *band);

/* Adds a stage with random settings to a chain whose result it accepts; before STAGE_DIVIDE, it also adds some to lie
 * between it and its side input. A resize makes at most `pixels` pixels. A `radius` below 0 leaves the window to
 * chance, within what the reference can do in the time of a few passes over `pixels` pixels. */
void add_random_stage(uint64_t *random, TestChain *chain, StageKind kind, int radius, int64_t pixels);

/* How those two functions treat a kind of stage that has a file of its own, tests/support/stages_*.c. `add` may put
 * other stages first, to give its own the input that it needs. */
typedef struct {
    bool (*accepts)(const Shape *in);
    void (*add)(uint64_t *random, TestChain *chain, int64_t pixels);
} RandomForm;

extern const RandomForm turn_form, blocks_form, edges_form, hysteresis_form, despeckle_form, pad_form, subtract_form,
    sharpen_form, select_form, equalize_form, tile_counts_form, ink_form, cells_form, ink_rules_form, srgb_form,
    objects_form;

/* Adds one to three stages that keep the shape, and returns how many: the `side` of a stage that follows them. */
int add_stages_after_side_input(uint64_t *random, TestChain *chain, int64_t pixels);

/* Zeroed memory that the chain frees. */
void *add_table(TestChain *chain, size_t bytes);

bool one_in(uint64_t *random, int64_t odds);

/* From `low` to `high`, and often one of the two. */
uint32_t random_level(uint64_t *random, uint32_t low, uint32_t high);

#define KIND_BIT(kind) ((uint64_t)1 << (kind))
#define ALL_KINDS (KIND_BIT(STAGE_KINDS) - 1)

typedef struct {
    Engine *const *engines; /* ends with NULL */
    uint64_t seed;          /* case i uses seed + i, which a failure prints */
    int64_t cases;
    int64_t pixels; /* the most in an image */
    uint64_t kinds; /* KIND_BITs */
    bool gaps;      /* whether bands may have gaps between their rows */
} StageTrial;

/* These exit at the first difference from the reference. Images are cut into random bands at random addresses; each
 * holds only the rows that it must, and every byte around the output is watched. */
void check_stages(const StageTrial *trial);      /* `cases` of each kind, alone */
void check_chains(const StageTrial *trial);      /* chains of up to six stages, or none, with and without histograms */
void check_long_images(const StageTrial *trial); /* each kind on an image `pixels` high, and on one `pixels` wide */
/* One given chain on random pixels. Uses only the trial's engines, seed and gaps. */
void check_chain(const StageTrial *trial, const TestChain *chain, bool histogram);
