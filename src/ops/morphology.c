/* erode, dilate, and the two ops that are one after the other. */
#include "ops/op.h"

static bool erode(Chain *chain, const Value *values, Error *error) {
    (void)error;
    chain_add_window(chain, STAGE_MIN, (int)values[0].number);
    return true;
}

static bool dilate(Chain *chain, const Value *values, Error *error) {
    (void)error;
    chain_add_window(chain, STAGE_MAX, (int)values[0].number);
    return true;
}

static bool opening(Chain *chain, const Value *values, Error *error) {
    return erode(chain, values, error) && dilate(chain, values, error);
}

static bool closing(Chain *chain, const Value *values, Error *error) {
    return dilate(chain, values, error) && erode(chain, values, error);
}

#define MORPHOLOGY(word, function, text)                                                                               \
    {                                                                                                                  \
        .name = (word), .suffix = "-" word, .summary = (text),                                                         \
        .examples = "gpuimg " word " mask.png\ngpuimg threshold + " word " -k 5 cells/ -o masks/\n",                   \
        .params = {WINDOW_PARAM("3", MAX_WINDOW)}, .lower = (function),                                                \
    }

const Op op_erode = MORPHOLOGY("erode", erode, "a window's minimum: light areas shrink");
const Op op_dilate = MORPHOLOGY("dilate", dilate, "a window's maximum: light areas grow");
const Op op_open = MORPHOLOGY("open", opening, "erode, then dilate: light specks go");
const Op op_close = MORPHOLOGY("close", closing, "dilate, then erode: dark specks go");
