#include "tests/support/stages.h"

#include <math.h>
#include <string.h>

#include "kernels/math/gauss.h"
#include "ops/gaussian.h"
#include "tests/unit/check.h"

Shape test_chain_result(const TestChain *chain) {
    return chain->count ? chain->stages[chain->count - 1].out : chain->in;
}

void test_chain_free(TestChain *chain) {
    for (int i = 0; i < chain->table_count; i++) free(chain->tables[i]);
    chain->table_count = 0;
}

void *add_table(TestChain *chain, size_t bytes) {
    void *table = calloc(1, bytes);
    CHECK(table, "out of memory");
    CHECK(chain->table_count < (int)COUNT_OF(chain->tables), "too many tables");
    chain->tables[chain->table_count++] = table;
    return table;
}

const char *kind_name(StageKind kind) {
    static const char *const names[STAGE_KINDS] = {
        "gray",        "gray-mean", "flatten",   "rescale",    "invert",    "stretch", "threshold", "divide",
        "box",         "gauss",     "min",       "max",        "median",    "range",   "sobel",     "local-mean",
        "sauvola",     "area",      "resample",  "move",       "pad",       "turn",    "subtract",  "sharpen",
        "select",      "equalize",  "edges",     "hysteresis", "despeckle", "ink",     "srgb",      "blocks",
        "tile-counts", "cells",     "ink-rules", "objects"};
    return names[kind];
}

StageKind kind_named(const char *name) {
    StageKind kind = 0;
    while (kind < STAGE_KINDS && strcmp(name, kind_name(kind)) != 0) kind++;
    CHECK(kind < STAGE_KINDS, "no stage is called %s", name);
    return kind;
}

static bool makes_bilevel(StageKind kind) {
    return kind == STAGE_THRESHOLD || kind == STAGE_LOCAL_MEAN || kind == STAGE_SAUVOLA;
}

static const RandomForm *const forms[STAGE_KINDS] = {
    [STAGE_TURN] = &turn_form,
    [STAGE_BLOCKS] = &blocks_form,
    [STAGE_EDGES] = &edges_form,
    [STAGE_HYSTERESIS] = &hysteresis_form,
    [STAGE_DESPECKLE] = &despeckle_form,
    [STAGE_PAD] = &pad_form,
    [STAGE_SUBTRACT] = &subtract_form,
    [STAGE_SHARPEN] = &sharpen_form,
    [STAGE_SELECT] = &select_form,
    [STAGE_EQUALIZE] = &equalize_form,
    [STAGE_TILE_COUNTS] = &tile_counts_form,
    [STAGE_INK] = &ink_form,
    [STAGE_SRGB] = &srgb_form,
    [STAGE_CELLS] = &cells_form,
    [STAGE_INK_RULES] = &ink_rules_form,
    [STAGE_OBJECTS] = &objects_form,
};

bool kind_accepts(StageKind kind, const Shape *in) {
    if (forms[kind]) return forms[kind]->accepts(in);
    if (kind == STAGE_GRAY || kind == STAGE_GRAY_MEAN) return in->channels >= 3;
    if (kind == STAGE_FLATTEN) return has_alpha(in);
    if (kind == STAGE_DIVIDE || kind == STAGE_RANGE) return !has_alpha(in);
    return in->channels == 1 || !(makes_bilevel(kind) || kind == STAGE_SOBEL);
}

Stage *add_stage(TestChain *chain, StageKind kind, int radius) {
    Shape in = test_chain_result(chain);
    Shape out = in;
    if (kind == STAGE_GRAY || kind == STAGE_GRAY_MEAN) out.channels -= 2;
    if (kind == STAGE_FLATTEN) set_channels(&out, out.channels - 1);
    if (makes_bilevel(kind)) out.maxval = 255;
    out.bilevel = makes_bilevel(kind) || (in.bilevel && kind >= STAGE_MIN && kind <= STAGE_RANGE);
    CHECK(chain->count < MAX_STAGES, "too many stages");
    Stage *stage = &chain->stages[chain->count++];
    *stage = (Stage){.kind = kind, .in = in, .out = out, .radius = radius};
    return stage;
}

static void normalize(float *taps, int count) {
    double sum = 0;
    for (int k = 0; k < count; k++) sum += taps[k];
    for (int k = 0; k < count; k++) taps[k] = (float)(taps[k] / sum);
}

Stage *add_gauss(TestChain *chain, int radius, double sigma) {
    float *taps = add_table(chain, (2 * radius + 1) * sizeof *taps);
    for (int k = -radius; k <= radius; k++) taps[k + radius] = (float)exp(-k * k / (2 * sigma * sigma));
    normalize(taps, 2 * radius + 1);
    Stage *stage = add_stage(chain, STAGE_GAUSS, radius);
    stage->taps = taps;
    if (radius < WIDE_GAUSS_RADIUS) return stage;
    stage->table.bytes = wide_taps_bytes(stage);
    void *table = add_table(chain, stage->table.bytes);
    fill_wide_taps(stage, sigma, table);
    stage->table.data = table;
    return stage;
}

Stage *add_area(TestChain *chain, int64_t width, int64_t height) {
    Stage *stage = add_stage(chain, STAGE_AREA, 0);
    stage->out.width = width;
    stage->out.height = height;
    return stage;
}

static double sinc(double x) {
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

static Axis lanczos_axis(TestChain *chain, int64_t from, int64_t to, int lobes) {
    double step = (double)from / (double)to;
    double scale = fmax(step, 1);
    double reach = lobes ? lobes * scale : 0.5;
    int count = (int)ceil(2 * reach);
    int32_t *first = add_table(chain, to * sizeof *first);
    float *taps = add_table(chain, to * count * sizeof *taps);
    for (int64_t i = 0; i < to; i++) {
        double centre = ((double)i + 0.5) * step - 0.5;
        first[i] = (int32_t)floor(centre - reach) + 1;
        for (int k = 0; k < count; k++) {
            double x = (first[i] + k - centre) / scale;
            taps[i * count + k] = !lobes ? 1 : fabs(x) < lobes ? (float)(sinc(x) * sinc(x / lobes)) : 0;
        }
        normalize(taps + i * count, count);
    }
    return (Axis){first, taps, count};
}

Stage *add_resample(TestChain *chain, int64_t width, int64_t height, int lobes) {
    Stage *stage = add_area(chain, width, height);
    stage->kind = STAGE_RESAMPLE;
    stage->resample.across = lanczos_axis(chain, stage->in.width, width, lobes);
    stage->resample.down = lanczos_axis(chain, stage->in.height, height, lobes);
    return stage;
}

bool one_in(uint64_t *random, int64_t odds) {
    return random_between(random, 1, odds) == 1;
}

int64_t random_size(uint64_t *random, int64_t low, int64_t high) {
    int bits = (int)random_between(random, 0, 64 - __builtin_clzll((uint64_t)(high - low) | 1));
    return low + random_between(random, 0, min64(high - low, ((int64_t)1 << bits) - 1));
}

static uint32_t random_maxval(uint64_t *random) {
    if (one_in(random, 4)) return (uint32_t)random_size(random, 1, 65535);
    return one_in(random, 3) ? 65535 : 255;
}

/* Widths favour the neighbours of powers of two, where vectors and tiles end. */
Shape random_shape(uint64_t *random, int64_t pixels) {
    int64_t width = one_in(random, 3)   ? random_size(random, 1, 300)
                    : one_in(random, 2) ? (16 << random_between(random, 0, 8)) + random_between(random, -1, 1)
                                        : random_between(random, 1, one_in(random, 2) ? 500 : 9000);
    Shape shape = {.width = min64(width, pixels), .maxval = random_maxval(random)};
    int64_t tallest = min64(pixels / shape.width, 1500);
    shape.height = one_in(random, 2) ? random_size(random, 1, tallest) : random_between(random, 1, tallest);
    set_channels(&shape, (int)random_between(random, 1, MAX_CHANNELS));
    shape.bilevel = shape.channels == 1 && shape.maxval == 255 && one_in(random, 8);
    return shape;
}

typedef enum { NOISE, EXTREMES, WHITE, NEARLY_WHITE, NEARLY_BLACK, SPECKS, PATCHES, SLOPE, TEXTURES } Texture;

static int64_t texture_sample(uint64_t *random, Texture texture, uint64_t style, int64_t x, int64_t y, int64_t top) {
    uint64_t patch = style + (uint64_t)(x >> style % 7) * 65537 + (uint64_t)(y >> style % 5);
    switch (texture) {
    case EXTREMES: return one_in(random, 2) ? top : 0;
    case WHITE: return top;
    case NEARLY_WHITE: return top - random_between(random, 0, 1);
    case NEARLY_BLACK: return random_between(random, 0, 1);
    case SPECKS:
        return one_in(random, 4 << style % 11) ? random_between(random, 0, top) : (int64_t)(style % 3) * top / 2;
    case PATCHES: return random_between(&patch, -top / 2, top + top / 2);
    case SLOPE:
        return ((x + 3 * y) * (top / 255 + 1) / (int64_t)(1 + style % 4) + random_between(random, 0, 6)) % (top + 1);
    default: return random_between(random, 0, top);
    }
}

void random_pixels(uint64_t *random, const Shape *shape, const Band *band) {
    Texture texture = NOISE;
    for (int c = 0; c < shape->channels; c++) {
        if (c == 0 || c == colour_channels(shape))
            texture = one_in(random, 3) ? NOISE : (Texture)random_between(random, 0, TEXTURES - 1);
        if (c == colour_channels(shape) && one_in(random, 5)) texture = WHITE;
        uint64_t style = random_next(random);
        for (int64_t y = band->rows.top; y < band->rows.bottom; y++)
            for (int64_t x = 0; x < shape->width; x++) {
                int64_t value = clamp64(texture_sample(random, texture, style, x, y, shape->maxval), 0, shape->maxval);
                if (shape->bilevel) value = value > 127 ? 255 : 0;
                sample_set(shape, band_row(band, y), x * shape->channels + c, (uint32_t)value);
            }
    }
}

static int random_radius(uint64_t *random, StageKind kind, const Shape *in, int64_t pixels) {
    if (kind == STAGE_SOBEL) return 1;
    if (kind < STAGE_BOX || kind > STAGE_SAUVOLA) return 0;
    double affordable = 24.0 * (double)pixels / (double)(in->width * in->height);
    int64_t most = kind == STAGE_MEDIAN ? clamp64((int64_t)sqrt(affordable) / 2, 1, MAX_MEDIAN_WINDOW / 2)
                                        : clamp64((int64_t)affordable, 1, kind == STAGE_GAUSS ? 300 : MAX_WINDOW / 2);
    if (one_in(random, 3)) return (int)random_between(random, 1, min64(most, 4));
    return (int)(one_in(random, 8)   ? most
                 : one_in(random, 2) ? random_between(random, 1, most)
                                     : random_size(random, 0, most));
}

/* A positive factor enlarges, a negative one shrinks, and 0 gives any size. */
static int64_t random_side(uint64_t *random, int64_t from, int64_t factor, int64_t most) {
    int64_t side = factor > 0 ? from * factor : factor < 0 ? from / -factor : random_size(random, 1, 3 * from + 8);
    return clamp64(side, 1, most);
}

/* Resizes by a whole factor, by about the same fraction both ways, or to any size. */
static void add_random_resize(uint64_t *random, TestChain *chain, StageKind kind, int64_t pixels) {
    Shape in = test_chain_result(chain);
    int64_t factor = one_in(random, 5) ? -2 : one_in(random, 2) ? random_between(random, -8, 3) : 0;
    int64_t width = random_side(random, in.width, factor, pixels);
    int64_t height = random_side(random, in.height, factor, pixels / width);
    if (!factor && one_in(random, 2)) {
        width = random_between(random, 1, min64(in.width * 3 / 2, pixels));
        height = clamp64(in.height * width / in.width, 1, pixels / width);
    }
    /* The reference filters whole input rows for each output row. */
    height = clamp64(height, 1, max64(8 * pixels / in.width, 1));
    if (kind == STAGE_AREA)
        add_area(chain, width, height);
    else
        add_resample(chain, width, height, (int)random_between(random, 0, 3));
}

uint32_t random_level(uint64_t *random, uint32_t low, uint32_t high) {
    return one_in(random, 4) ? (one_in(random, 2) ? low : high) : (uint32_t)random_between(random, low, high);
}

static void choose_settings(uint64_t *random, Stage *stage) {
    uint32_t maxval = stage->in.maxval;
    switch (stage->kind) {
    case STAGE_GRAY:
        stage->weights[0] = one_in(random, 2) ? 19595 : random_level(random, 0, 65536);
        stage->weights[1] = stage->weights[0] == 19595 ? 38470 : random_level(random, 0, 65536 - stage->weights[0]);
        stage->weights[2] = 65536 - stage->weights[0] - stage->weights[1];
        break;
    case STAGE_FLATTEN:
        if (one_in(random, 2)) set_channels(&stage->out, 3);
        for (int c = 0; c < 3; c++) stage->background[c] = random_level(random, 0, maxval);
        break;
    case STAGE_RESCALE: stage->out.maxval = random_maxval(random); break;
    case STAGE_STRETCH:
        stage->span.low = random_level(random, 0, maxval - 1);
        stage->span.high = random_level(random, stage->span.low + 1, maxval);
        break;
    case STAGE_THRESHOLD: stage->level = random_level(random, 0, maxval); break;
    case STAGE_LOCAL_MEAN:
        stage->offset = (int32_t)random_size(random, 0, maxval) * (one_in(random, 2) ? 1 : -1);
        break;
    case STAGE_SAUVOLA: stage->sensitivity = random_level(random, 0, 100) / 100.0; break;
    default: break;
    }
}

/* Any part of the image, in any of the eight orientations. */
static void add_random_move(uint64_t *random, TestChain *chain) {
    Shape in = test_chain_result(chain);
    Shape part = in;
    if (one_in(random, 2)) part.width = random_between(random, 1, in.width);
    if (one_in(random, 2)) part.height = random_between(random, 1, in.height);
    uint64_t turn = random_next(random);
    Stage *stage = add_stage(chain, STAGE_MOVE, 0);
    stage->move = move_whole(&part, turn & 1, turn & 2, turn & 4);
    stage->move.x0 += (int32_t)random_between(random, 0, in.width - part.width);
    stage->move.y0 += (int32_t)random_between(random, 0, in.height - part.height);
    stage->out.width = stage->move.swap ? part.height : part.width;
    stage->out.height = stage->move.swap ? part.width : part.height;
}

int add_stages_after_side_input(uint64_t *random, TestChain *chain, int64_t pixels) {
    static const StageKind between[] = {STAGE_INVERT, STAGE_STRETCH, STAGE_BOX, STAGE_MAX, STAGE_MIN};
    int count = (int)random_between(random, 1, 3);
    for (int i = 0; i < count; i++)
        add_random_stage(random, chain, between[random_next(random) % COUNT_OF(between)], -1, pixels / 16 + 1);
    return count;
}

void add_random_stage(uint64_t *random, TestChain *chain, StageKind kind, int radius, int64_t pixels) {
    if (forms[kind]) return forms[kind]->add(random, chain, pixels);
    int side = kind == STAGE_DIVIDE ? add_stages_after_side_input(random, chain, pixels) : 0;
    Shape in = test_chain_result(chain);
    if (radius < 0) radius = random_radius(random, kind, &in, pixels);
    if (kind == STAGE_AREA || kind == STAGE_RESAMPLE) {
        add_random_resize(random, chain, kind, pixels);
    } else if (kind == STAGE_MOVE) {
        add_random_move(random, chain);
    } else if (kind == STAGE_GAUSS) {
        add_gauss(chain, radius, (radius + 0.1) / (double)random_between(random, 1, 3));
    } else {
        Stage *stage = add_stage(chain, kind, radius);
        stage->side = side;
        choose_settings(random, stage);
    }
}
