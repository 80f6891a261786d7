#include "ops/op.h"

static bool lower(Chain *chain, const Value *values, Error *error) {
    (void)error;
    static const uint32_t bt709_weights[3] = {13933, 46871, 4732};
    const uint32_t *const choices[] = {bt601_weights, bt709_weights, NULL};
    chain_gray(chain, choices[(int)values[0].number]);
    return true;
}

const Op op_grayscale = {
    .name = "grayscale",
    .suffix = "-gray",
    .summary = "colour to gray",
    .examples = "gpuimg grayscale photo.jpg\n"
                "gpuimg grayscale --weights bt709 -r frames/ -o gray/\n",
    .params = {{"weights", 0, PARAM_CHOICE, "bt601|bt709|mean", "how red, green and blue count", .fallback = "bt601"}},
    .lower = lower,
};
