#include "ops/op.h"

static bool lower(Chain *chain, const Value *values, Error *error) {
    (void)error;
    chain_add_window(chain, STAGE_MEDIAN, (int)values[0].number);
    return true;
}

const Op op_median = {
    .name = "median",
    .suffix = "-median",
    .summary = "a window's median: noise goes, edges stay",
    .examples = "gpuimg median photo.png\n"
                "gpuimg median -k 5 + threshold cells/ -o masks/\n",
    .params = {WINDOW_PARAM("3", MAX_MEDIAN_WINDOW)},
    .lower = lower,
};
