#include <math.h>

#include "kernels/math/turn.h"
#include "ops/bed.h"
#include "ops/lines.h"
#include "ops/page_analysis.h"
#include "ops/recipe.h"
#include "ops/turning.h"

typedef struct {
    double right, down; /* how far the page is moved as it turns */
} Shift;

/* The table of the first finding, which also has the angle, and a block of the bed or of bare paper with its level. */
typedef struct {
    Shift shift;
    Paper paper;
    bool may_show_bed; /* although that block is paper */
} Layout;

/* The least move that brings the writing's span inside a length, as far as that takes no other mark outside. */
static double move_inside(Span writing, Span marks, int64_t length) {
    double half = (double)length / 2;
    double forwards = fmin(-half - writing.start, half - marks.end);
    double backwards = fmin(writing.end - half, half + marks.start);
    return round(fmax(forwards, 0) - fmax(backwards, 0));
}

/* A page turns about its centre, and is moved only if writing would otherwise be turned off it. */
static Shift shift_to_keep(const Lines *lines, const Shape *page) {
    const PixelBox *part = &lines->survey.part;
    if (part->width < page->width || part->height < page->height) return (Shift){0};
    Extent writing = writing_extent(&lines->writing, *part, lines->turn);
    if (extent_fits(&writing)) return (Shift){0};
    Extent marks = marks_extent(&lines->grid, &lines->paper, *part, lines->turn);
    return (Shift){move_inside(writing.across, marks.across, page->width),
                   move_inside(writing.down, marks.down, page->height)};
}

static PixelBox block_in_page(const Survey *survey, int column, int row) {
    int left = column * survey->block_width;
    int top = row * survey->block_height;
    return (PixelBox){survey->part.left + left, survey->part.top + top,
                      (int32_t)min64(survey->block_width, survey->part.width - left),
                      (int32_t)min64(survey->block_height, survey->part.height - top)};
}

static bool conclude_angle(const Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error) {
    const Shape *page = &measurement->shape;
    Lines lines;
    bool ok = lines_find(analysis, measurement, &lines, error);
    if (ok && lines.turn != 0) {
        finding->angle = lines.turn;
        int column = lines.paper.column;
        int row = lines.paper.row;
        bool has_bed = bed_all_round(&lines.grid, &lines.paper, &column, &row);
        finding->box = block_in_page(&lines.survey, column, row);
        finding->level = divide_rounded32(block_row(&lines.grid, BLOCK_MEAN, row)[column], block_scale(page));
        bool may_show_bed = !has_bed && bed_can_be_probed(page) && bed_may_show(&lines.grid, &lines.paper);
        *(Layout *)finding->table = (Layout){shift_to_keep(&lines, page), lines.paper, may_show_bed};
    }
    lines_free(&lines);
    return ok;
}

/* Gives the finding whose box and level are for the corners. That and `lines` are NULL in a forecast. */
static bool find_source(Chain *chain, const Finding *lines, const Finding **source, Error *error) {
    const Layout *layout = lines ? lines->table : NULL;
    *source = lines;
    if (layout ? !layout->may_show_bed : !bed_can_be_probed(&chain->out)) return true;
    const Finding *bed = finding_of_page(chain, 1);
    if (!bed && !bed_analyse(chain, layout ? &layout->paper : NULL, &bed, error)) return false;
    if (!bed || bed->box.width) *source = bed;
    return true;
}

/* The summary is that box, and the table gets the mean of each channel. */
static bool conclude_colour(const Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error) {
    (void)analysis;
    (void)error;
    const Shape *shape = &measurement->summary_shape;
    uint32_t *colour = finding->table;
    for (int c = 0; c < shape->channels; c++) {
        uint64_t sum = 0;
        for (int64_t y = 0; y < shape->height; y++)
            for (int64_t x = 0; x < shape->width; x++)
                sum += sample_get(shape, band_row(&measurement->summary, y), x * shape->channels + c);
        colour[c] = (uint32_t)divide_rounded(sum, (uint64_t)(shape->width * shape->height));
    }
    return true;
}

/* Gives the samples for the corners, or NULL until they are known. `lines` is NULL in a forecast. */
static bool find_colour(Chain *chain, const Finding *lines, const uint32_t **colour, Error *error) {
    const Finding *source;
    if (!find_source(chain, lines, &source, error)) return false;
    *colour = source ? &source->level : NULL;
    if (chain->out.channels == 1 && !chain->page) return true;
    int start = chain->count;
    PixelBox largest = {0, 0, (int32_t)min64(MAX_BLOCK_SIDE, chain->out.width),
                        (int32_t)min64(MAX_BLOCK_SIDE, chain->out.height)};
    add_box(chain, source ? source->box : largest);
    Analysis mean = {.table_bytes = MAX_CHANNELS * sizeof **colour, .conclude = conclude_colour};
    const Finding *found;
    if (!chain_analyse_summary(chain, start, mean, &found, error)) return false;
    *colour = found ? found->table : NULL;
    return true;
}

/* The corners get the paper's colour, since white beside gray paper would make an edge that a threshold takes for ink.
 * If a bed shows they get its colour, since a bed that is cut off from the border would look like solid ink. */
static bool lower(Chain *chain, const Value *values, Error *error) {
    chain_report(chain)->has_angle = true;
    const Finding *lines = finding_of_page(chain, 0);
    if (!refuse_stack(chain, "deskew", "rotate", error)) return false;
    Analysis angle = {.argument = values[0].number, .table_bytes = sizeof(Layout), .conclude = conclude_angle};
    if (!lines && !lines_analyse(chain, angle, &lines, error)) return false;
    if (lines && lines->angle == 0) return true;
    const uint32_t *colour = NULL;
    if (!chain->recipe->background_given && !find_colour(chain, lines, &colour, error)) return false;
    /* A forecast's turn must need as many rows as any true one. */
    double degrees = lines ? lines->angle : values[0].number;
    Shift shift = lines ? ((const Layout *)lines->table)->shift : (Shift){0};
    chain_report(chain)->angle = degrees;
    Stage *stage = chain_turn(chain, chain->out, degrees, shift.right, shift.down);
    for (int c = 0; colour && c < stage->out.channels; c++)
        stage->turn.background[c] = stage->out.bilevel ? threshold_sample(colour[c], TURN_BILEVEL_LEVEL) : colour[c];
    return true;
}

const Op op_deskew = {
    .name = "deskew",
    .suffix = "-deskew",
    .summary = "level the lines of text",
    .examples = "gpuimg deskew page.png\n"
                "gpuimg deskew --max 5 + threshold scans/ -o level/\n",
    .params = {{"max", 0, PARAM_REAL, "D", "the largest turn, in degrees", "15", 0.1, 45}},
    .lower = lower,
};
