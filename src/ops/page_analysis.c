#include "ops/page_analysis.h"

#include "kernels/math/blocks.h"

bool refuse_stack(const Chain *chain, const char *op, const char *instead, Error *error) {
    return !chain->limits.aligned_pages ||
           FAIL(error, "its pages are a stack, which %s would put out of line; use %s, or add --scope page", op,
                instead);
}

const Finding *finding_of_page(const Chain *chain, int index) {
    const Chain *page = chain->page;
    for (int i = 0; page && i < page->passed; i++)
        if (page->barriers[i].step_start.step == chain->step_start.step) return &page->barriers[i + index].finding;
    return NULL;
}

void add_box(Chain *chain, PixelBox box) {
    Shape out = chain->out;
    out.width = box.width;
    out.height = box.height;
    chain_add(chain, STAGE_MOVE, out)->move = (Move){.x0 = box.left, .y0 = box.top};
}

void add_opaque_gray(Chain *chain) {
    if (has_alpha(&chain->out)) {
        Shape out = chain->out;
        set_channels(&out, out.channels - 1);
        Stage *stage = chain_add(chain, STAGE_FLATTEN, out);
        /* Drawings often use the middle gray itself. */
        for (int c = 0; c < 3; c++) stage->background[c] = out.maxval * 3 / 7;
    }
    chain_gray(chain, bt601_weights);
}

void add_blocks(Chain *chain, int width, int height) {
    Stage *stage = chain_add(chain, STAGE_BLOCKS, blocks_shape(&chain->out, width, height));
    stage->block.width = width;
    stage->block.height = height;
}
