#include <math.h>

#include "ops/op.h"

enum { LEVEL, METHOD, SIZE, SENSITIVITY, OFFSET };
enum { OTSU, SAUVOLA, MEAN };

typedef struct {
    uint32_t level;
    double mean;
    double dark, light; /* the means of the two classes */
    double explained;   /* the share of the variance that lies between them */
} Split;

/* Otsu's: the lowest level that puts the most variance between the classes. */
static Split best_split(const uint64_t *counts, uint32_t maxval) {
    double total = 0, sum = 0, scatter = 0;
    for (uint32_t v = 0; v <= maxval; v++) total += (double)counts[v], sum += (double)counts[v] * v;
    double mean = sum / total;
    for (uint32_t v = 0; v <= maxval; v++) scatter += (double)counts[v] * (v - mean) * (v - mean);

    Split best = {0, mean, mean, mean, 0};
    double below = 0, below_sum = 0;
    for (uint32_t v = 0; v < maxval; v++) {
        below += (double)counts[v], below_sum += (double)counts[v] * v;
        if (!counts[v] || below == total) continue;
        double dark = below_sum / below, light = (sum - below_sum) / (total - below);
        double explained = below * (total - below) / total * (light - dark) * (light - dark) / scatter;
        if (explained > best.explained) best = (Split){v, mean, dark, light, explained};
    }
    return best;
}

/* Otsu's method splits noise in two when a picture holds nothing else. Splitting Gaussian noise explains 64% of its
 * variance, with class means 1.6 deviations apart, and an even shading 75%; two real classes explain more. A blank
 * picture gets a level beyond its noise, so that a lone mark still shows. */
static double level_for(Split split, uint32_t maxval) {
    double contrast = split.light - split.dark;
    bool one_class = split.explained<0.8, light = split.mean> maxval / 2.0;
    if (contrast <= split.light / 64 || (one_class && contrast < split.light / 16))
        return split.mean * (light ? 7.0 / 8 : 9.0 / 8);
    /* Near black, a sensor's noise of a few levels is no small share of the mean. */
    if (one_class && contrast < fmin(8, maxval / 32.0) && !light) return split.mean + 3 * contrast;
    return split.level;
}

static bool resolve_otsu(const Statistic *statistic, const uint64_t *counts, Stage *stage, Error *error) {
    (void)statistic, (void)error;
    stage->level = (uint32_t)level_for(best_split(counts, stage->in.maxval), stage->in.maxval);
    return true;
}

static bool check(const Value *values, Error *error) {
    int method = (int)values[METHOD].number;
    if (values[LEVEL].given && values[METHOD].given) return FAIL(error, "give --level or --method, not both");
    if (values[SIZE].given && method == OTSU) return FAIL(error, "--size needs --method sauvola or mean");
    if (values[SENSITIVITY].given && method != SAUVOLA) return FAIL(error, "--sensitivity needs --method sauvola");
    if (values[OFFSET].given && method != MEAN) return FAIL(error, "--offset needs --method mean");
    return true;
}

static bool lower(Chain *chain, const Value *values, Error *error) {
    static const StageKind kinds[] = {[OTSU] = STAGE_THRESHOLD, [SAUVOLA] = STAGE_SAUVOLA, [MEAN] = STAGE_LOCAL_MEAN};
    int method = (int)values[METHOD].number;
    chain_flatten(chain);
    chain_gray(chain, bt601_weights);
    uint32_t maxval = chain->out.maxval;
    Stage *stage = chain_add(chain, kinds[method], chain_bilevel(chain));
    if (method != OTSU) stage->radius = (int)values[SIZE].number / 2;
    if (method == SAUVOLA) {
        stage->sensitivity = values[SENSITIVITY].number;
    } else if (method == MEAN) {
        stage->offset = value_level(&values[OFFSET], maxval);
    } else if (!values[LEVEL].given) {
        chain_add_statistic(chain, (Statistic){.resolve = resolve_otsu});
    } else {
        stage->level = value_level(&values[LEVEL], maxval);
        if (stage->level > maxval && !chain->probing)
            return FAIL(error, "--level %u is outside this image's range, 0 to %u; a percentage suits any depth",
                        stage->level, maxval);
    }
    return true;
}

const Op op_threshold = {
    .name = "threshold",
    .suffix = "-thr",
    .summary = "black and white: white where the gray is above a level",
    .examples = "gpuimg threshold page.png\n"
                "gpuimg threshold --level 40% frames/ -o masks/\n"
                "gpuimg threshold --method sauvola -k 51 -r scans/ -o clean/\n",
    .params =
        {
            [LEVEL] = {"level", 't', PARAM_LEVEL, "N[%]", "a fixed level, in the file's own range", NULL, 0, 65535},
            [METHOD] = {"method", 0, PARAM_CHOICE, "otsu|sauvola|mean", "one level an image, or a local one",
                        .fallback = "otsu"},
            [SIZE] = WINDOW_PARAM("31", MAX_WINDOW),
            [SENSITIVITY] = {"sensitivity", 0, PARAM_REAL, "K", "Sauvola's k; more gives less black", "0.2", 0, 1},
            [OFFSET] = {"offset", 0, PARAM_LEVEL, "N[%]", "how far below the mean the level lies", "4%", -65535, 65535},
        },
    .check = check,
    .lower = lower,
};
