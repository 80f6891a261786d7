#include "ops/op.h"

static bool lower(Chain *chain, const Value *values, Error *error) {
    (void)error;
    chain_flatten(chain);
    chain_add_window(chain, STAGE_RANGE, (int)values[0].number);
    return true;
}

const Op op_gradient = {
    .name = "gradient",
    .suffix = "-grad",
    .summary = "edges: a window's maximum minus its minimum",
    .examples = "gpuimg gradient photo.png\n"
                "gpuimg grayscale + gradient -k 3 frames/ -o edges/\n",
    .params = {WINDOW_PARAM("5", MAX_WINDOW)},
    .lower = lower,
};
