#include "ops/op.h"

static uint64_t colour_count(const Shape *shape, const uint64_t *counts, uint32_t value) {
    uint64_t count = 0;
    for (int c = 0; c < colour_channels(shape); c++) count += counts[c * (shape->maxval + 1) + value];
    return count;
}

/* The first value from one end of the range that has more than `clipped` samples at or beyond it. */
static uint32_t percentile(const Shape *shape, const uint64_t *counts, uint64_t clipped, bool from_top) {
    uint64_t seen = 0;
    for (uint32_t i = 0; i <= shape->maxval; i++) {
        uint32_t value = from_top ? shape->maxval - i : i;
        seen += colour_count(shape, counts, value);
        if (seen > clipped) return value;
    }
    return from_top ? 0 : shape->maxval;
}

static bool find_span(Stage *stage, const uint64_t *counts, uint64_t clipped) {
    stage->span.low = percentile(&stage->in, counts, clipped, false);
    stage->span.high = percentile(&stage->in, counts, clipped, true);
    return stage->span.low < stage->span.high;
}

/* Where clipping would leave a single value nothing is clipped, and a flat image stays as it is. */
static bool resolve_span(const Statistic *statistic, const uint64_t *counts, Stage *stage, Error *error) {
    (void)error;
    uint64_t total = 0;
    for (uint32_t value = 0; value <= stage->in.maxval; value++) total += colour_count(&stage->in, counts, value);
    if (!find_span(stage, counts, (uint64_t)((double)total * statistic->argument / 100)) &&
        !find_span(stage, counts, 0))
        stage->span.low = 0, stage->span.high = stage->in.maxval;
    return true;
}

static bool lower(Chain *chain, const Value *values, Error *error) {
    (void)error;
    if (chain->out.bilevel) return true;
    chain_add(chain, STAGE_STRETCH, chain->out)->span.high = chain->out.maxval;
    chain_add_statistic(chain,
                        (Statistic){.visible_only = true, .argument = values[0].number, .resolve = resolve_span});
    return true;
}

const Op op_normalize = {
    .name = "normalize",
    .suffix = "-normalize",
    .summary = "stretch the contrast to the full range",
    .examples = "gpuimg normalize photo.png\n"
                "gpuimg normalize --clip 1 --depth 8 frames/ -o previews/\n",
    .params = {{"clip", 0, PARAM_PERCENT, "P", "percent of samples that may saturate at each end", "0.1", 0, 49}},
    .lower = lower,
};
