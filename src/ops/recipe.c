#include "ops/recipe.h"

#include <string.h>

static bool start(const Recipe *recipe, const Shape *in, Chain *chain, Error *error) {
    if (!chain_start(chain, in, recipe->count, error)) return false;
    memcpy(chain->background, recipe->background, sizeof chain->background);
    chain->max_pixels = recipe->max_pixels;
    return true;
}

static bool lower_step(const Step *step, Chain *chain, Error *error) {
    return step->op->lower(chain, step->values, error);
}

bool recipe_yield(const Recipe *recipe, Yield *yield, Error *error) {
    Chain chain;
    bool ok = start(recipe, &(Shape){1, 1, 3, 255, false}, &chain, error);
    chain.probing = true;
    *yield = (Yield){0};
    for (int i = 0; ok && i < recipe->count; i++) {
        ok = lower_step(&recipe->steps[i], &chain, error);
        if (i == 0 && chain.count)
            yield->luma = chain.stages[0].kind == STAGE_GRAY &&
                          !memcmp(chain.stages[0].weights, bt601_weights, sizeof bt601_weights);
    }
    yield->gray = chain.out.channels == 1;
    yield->bilevel = chain.out.bilevel;
    chain_free(&chain);
    return ok;
}

static bool require_extremes(const Statistic *statistic, const uint64_t *counts, Stage *stage, Error *error) {
    (void)statistic;
    for (size_t i = 0; i < histogram_length(&stage->in); i++) {
        size_t value = i % (stage->in.maxval + 1);
        if (counts[i] && value != 0 && value != stage->in.maxval)
            return FAIL(error, "the image is not bilevel, so it cannot be stored in 1 bit; add + threshold");
    }
    return true;
}

/* Colour is black and white if its samples are all extremes, and so are their means. */
static void fit_one_bit(Chain *chain) {
    chain_flatten(chain);
    if (chain->out.channels == 3) {
        chain_gray(chain, NULL);
        chain_add_statistic(chain, (Statistic){.resolve = require_extremes});
    }
    chain_add(chain, STAGE_THRESHOLD, chain_bilevel(chain));
    chain_add_statistic(chain, (Statistic){.resolve = require_extremes});
}

static void fit_result(Chain *chain, const Fit *fit) {
    if (!fit->alpha) chain_flatten(chain);
    if (fit->depth == 1) {
        if (!chain->out.bilevel) fit_one_bit(chain);
    } else if (fit->depth) {
        chain_rescale(chain, (1u << fit->depth) - 1);
        chain->out = chain_shaded(chain);
    } else if (!fit->any_maxval) {
        chain_rescale(chain, fit->deep && sample_bytes(&chain->out) == 2 ? 65535 : 255);
    }
}

bool recipe_lower(const Recipe *recipe, const Shape *in, const Fit *fit, Chain *chain, Error *error) {
    if (!start(recipe, in, chain, error)) return false;
    for (int i = 0; i < recipe->count; i++)
        if (!lower_step(&recipe->steps[i], chain, error)) return false;
    fit_result(chain, fit);
    return true;
}
