/* Random forms of the stages of the threshold for documents. */
#include "ops/document/network.h"
#include "tests/support/stages.h"
#include "tests/unit/check.h"

/* Shapes that are only planned and never run can be far too large for a table of rules. */
enum { MOST_RULES = 1 << 22 };

static bool is_gray_bytes(const Shape *in) {
    return in->channels == 1 && in->maxval == 255;
}

static int64_t cell_count(const Shape *in) {
    return divide_up(in->width, CELL_SIDE) * divide_up(in->height, CELL_SIDE);
}

static bool accepts_ink(const Shape *in) {
    return is_gray_bytes(in) && cell_count(in) <= MOST_RULES;
}

void add_cells(TestChain *chain) {
    Stage *stage = add_stage(chain, STAGE_CELLS, TEXTURE_RADIUS);
    stage->out = cells_shape(&stage->in);
    stage->block.width = CELL_SIDE;
    stage->block.height = CELL_SIDE;
}

void add_ink_rules(TestChain *chain) {
    Stage *stage = add_stage(chain, STAGE_INK_RULES, 0);
    stage->out = ink_rules_shape(&stage->in);
    stage->table.data = &document_network;
    stage->table.bytes = sizeof document_network;
}

static void add_random_cells(uint64_t *random, TestChain *chain, int64_t pixels) {
    (void)random;
    (void)pixels;
    add_cells(chain);
}

/* Any bytes are measures of cells, so an image of the right width may stand for them. That gives more cells, and more
 * varied ones, than a page does. */
static void add_random_ink_rules(uint64_t *random, TestChain *chain, int64_t pixels) {
    (void)pixels;
    Shape in = test_chain_result(chain);
    if (in.width < CELL_MEASURES || one_in(random, 2))
        add_cells(chain);
    else
        add_stage(chain, STAGE_MOVE, 0)->out.width = in.width - in.width % CELL_MEASURES;
    add_ink_rules(chain);
}

static int8_t random_weight(uint64_t *random) {
    return (int8_t)((int)random_level(random, 0, 255) - 128);
}

/* Kernels skip the parts of a page whose levels are all 0, so in some tables most are. */
static void add_ink(uint64_t *random, TestChain *chain, int64_t pixels) {
    (void)pixels;
    Stage *stage = add_stage(chain, STAGE_INK, TEXTURE_RADIUS);
    stage->out = bilevel_shape(stage->in.width, stage->in.height);
    int64_t count = cell_count(&stage->in);
    int64_t odds = one_in(random, 2) ? 1 : random_size(random, 1, 300);
    stage->table.bytes = (size_t)count * sizeof(InkRule);
    InkRule *rules = add_table(chain, stage->table.bytes);
    stage->table.data = rules;
    for (int64_t i = 0; i < count; i++) {
        rules[i].level = one_in(random, odds) ? (uint8_t)random_level(random, 0, 255) : 0;
        rules[i].fine = random_weight(random);
        rules[i].ridge = random_weight(random);
        rules[i].gradient = random_weight(random);
        rules[i].darkest = random_weight(random);
    }
}

const RandomForm cells_form = {is_gray_bytes, add_random_cells};
const RandomForm ink_rules_form = {is_gray_bytes, add_random_ink_rules};
const RandomForm ink_form = {accepts_ink, add_ink};
