/* A summary in blocks shows roughly where the border ends. Three more, of the pixels there, show it exactly: one for
 * the top and the bottom, one for the left, and one for the right. A last one gives the angle of any lines. */
#include "ops/border_edge.h"
#include "ops/levelling_room.h"
#include "ops/op.h"
#include "ops/page_analysis.h"

static bool conclude_border(const Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error) {
    (void)analysis;
    int side = border_block_side(&measurement->shape);
    BlockGrid grid = block_grid(measurement, side, side);
    return border_find(&grid, &measurement->shape, finding->table, error);
}

static bool find_border(Chain *chain, const Finding **found, Error *error) {
    Analysis blocks = {.table_bytes = border_bytes(&chain->out),
                       .working_bytes = border_working_bytes(&chain->out),
                       .conclude = conclude_border};
    int side = border_block_side(&chain->out);
    int start = chain->count;
    add_opaque_gray(chain);
    add_blocks(chain, side, side);
    return chain_analyse_summary(chain, start, blocks, found, error);
}

static int length_across(const Shape *picture, Side side) {
    return (int)(side < SIDE_LEFT ? picture->height : picture->width);
}

static int line_count(const Shape *picture, const Border *border, Side side) {
    return (int)min64(border_edge_lines(border), length_across(picture, side) - border_edge_start(border, side));
}

/* The row or column of the picture that is the first of a side's lines. */
static int first_line(const Shape *picture, const Border *border, Side side) {
    int start = border_edge_start(border, side);
    if (side == SIDE_TOP || side == SIDE_LEFT) return start;
    return length_across(picture, side) - start - line_count(picture, border, side);
}

/* The rows that lie between the lines of the top and those of the bottom. The two may also overlap. */
static int rows_between(const Shape *picture, const Border *border) {
    int top_end = first_line(picture, border, SIDE_TOP) + line_count(picture, border, SIDE_TOP);
    return (int)max64(first_line(picture, border, SIDE_BOTTOM) - top_end, 0);
}

static int first_row(const Shape *picture, const Border *border) {
    return (int)min64(first_line(picture, border, SIDE_TOP), first_line(picture, border, SIDE_BOTTOM));
}

/* Picks the lines of the top and of the bottom. */
static bool add_rows(Chain *chain, const Border *border, Error *error) {
    Shape in = chain->out;
    int top = first_row(&in, border);
    int top_end = first_line(&in, border, SIDE_TOP) + line_count(&in, border, SIDE_TOP);
    int between = rows_between(&in, border);
    Shape out = in;
    out.height = max64(top_end, in.height - border_edge_start(border, SIDE_BOTTOM)) - top - between;
    int32_t *places = chain_pick_pixels(chain, chain_add(chain, STAGE_RESAMPLE, out), error);
    if (!places) return false;
    for (int32_t x = 0; x < out.width; x++) places[x] = x;
    for (int32_t y = 0; y < out.height; y++) places[out.width + y] = top + y + (top + y < top_end ? 0 : between);
    return true;
}

static EdgeLines lines_in_summary(const Measurement *measurement, const Border *border, Side side) {
    const Shape *picture = &measurement->shape;
    ptrdiff_t size = sample_bytes(picture);
    ptrdiff_t stride = (ptrdiff_t)measurement->summary.stride;
    EdgeLines lines = {.first = measurement->summary.data,
                       .along = side < SIDE_LEFT ? size : stride,
                       .inwards = side < SIDE_LEFT ? stride : size,
                       .length = (int)(side < SIDE_LEFT ? picture->width : picture->height),
                       .lines = line_count(picture, border, side),
                       .sample_bytes = (int)size,
                       .depth = border_edge_start(border, side)};
    if (side < SIDE_LEFT) lines.first += (first_line(picture, border, side) - first_row(picture, border)) * stride;
    if (side == SIDE_BOTTOM) lines.first -= rows_between(picture, border) * stride;
    if (side == SIDE_BOTTOM || side == SIDE_RIGHT) {
        lines.first += (lines.lines - 1) * lines.inwards;
        lines.inwards = -lines.inwards;
    }
    /* Beyond the content's own blocks there is only dust, or a border of another shade on the adjoining side. */
    Side before = side < SIDE_LEFT ? SIDE_LEFT : SIDE_TOP;
    lines.first += border->depths[before] * lines.along;
    lines.length -= border->depths[before] + border->depths[before + 1];
    return lines;
}

/* The argument is the side, and the table gets its depth; for the top, that of the bottom follows. */
static bool conclude_edges(const Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error) {
    Side first = (Side)analysis->argument;
    int *depths = finding->table;
    for (Side side = first; side <= (first == SIDE_TOP ? SIDE_BOTTOM : first); side++) {
        EdgeLines lines = lines_in_summary(measurement, analysis->context, side);
        if (!border_edge_find(analysis->context, side, &lines, &depths[side - first], error)) return false;
    }
    return true;
}

/* Fills in the depths that are known so far. */
static bool find_edges(Chain *chain, const Border *border, int *depths, bool *known, Error *error) {
    static const Side firsts[] = {SIDE_TOP, SIDE_LEFT, SIDE_RIGHT};
    Shape in = chain->out;
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        Side side = firsts[i];
        int start = chain->count;
        if (side != SIDE_TOP)
            add_box(chain,
                    (PixelBox){first_line(&in, border, side), 0, line_count(&in, border, side), (int32_t)in.height});
        else if (!add_rows(chain, border, error))
            return false;
        add_opaque_gray(chain);
        Analysis edges = {
            .argument = side, .context = border, .table_bytes = 2 * sizeof(int), .conclude = conclude_edges};
        const Finding *found;
        if (!chain_analyse_summary(chain, start, edges, &found, error)) return false;
        *known = found != NULL;
        if (found) depths[side] = ((const int *)found->table)[0];
        if (found && side == SIDE_TOP) depths[SIDE_BOTTOM] = ((const int *)found->table)[1];
    }
    return true;
}

/* Leaves the box as it is in a forecast, and if there is nothing but border. */
static bool find_box(Chain *chain, int margin, PixelBox *box, Error *error) {
    const Finding *found;
    if (!find_border(chain, &found, error)) return false;
    Border *border = found ? found->table : chain_table(chain, sizeof *border, error);
    if (!border) return false;
    if (!found) *border = (Border){.block = border_block_side(&chain->out)};
    if (border->blank) return true;
    int depths[SIDES] = {0};
    bool known = false;
    if (!find_edges(chain, border, depths, &known, error)) return false;
    for (Side side = 0; side < SIDES; side++) depths[side] = (int)max64(depths[side] - margin, 0);
    PixelBox inside = {depths[SIDE_LEFT], depths[SIDE_TOP], box->width - depths[SIDE_LEFT] - depths[SIDE_RIGHT],
                       box->height - depths[SIDE_TOP] - depths[SIDE_BOTTOM]};
    if (known && (inside.width <= 0 || inside.height <= 0)) return true;
    /* A sheet on a dark bed has its own margins. */
    bool cuts_margins = !found || (border->found && !border->is_dark_bed);
    if (cuts_margins && !leave_levelling_room(chain, border, &inside, error)) return false;
    bool is_forecast = !known || chain->passed < chain->barrier_count;
    if (!is_forecast) *box = inside;
    return true;
}

static bool lower(Chain *chain, const Value *values, Error *error) {
    StepReport *report = chain_report(chain);
    report->has_box = true;
    /* Trimming only moves pixels, but it must see their colours. A filter tells readers not to give it indices. */
    if (chain->probing) {
        chain_add_window(chain, STAGE_MIN, 1);
        return true;
    }
    if (!refuse_stack(chain, "trim", "crop", error)) return false;
    Shape in = chain->out;
    report->box = (PixelBox){0, 0, (int32_t)in.width, (int32_t)in.height};
    if (chain->page)
        report->box = chain->page->reports[chain->step_start.step].box;
    else if (!find_box(chain, (int)values[0].number, &report->box, error))
        return false;
    bool is_forecast = chain->passed < chain->barrier_count;
    if (is_forecast || report->box.width < in.width || report->box.height < in.height) add_box(chain, report->box);
    return true;
}

const Op op_trim = {
    .name = "trim",
    .suffix = "-trim",
    .summary = "cut off an even border, or a scanner's bed",
    .examples = "gpuimg trim page.png\n"
                "gpuimg trim --margin 20 scans/ -o trimmed/\n",
    .params = {{"margin", 0, PARAM_WHOLE, "N", "pixels of the border to keep on each side", "0", 0, MAX_SIDE}},
    .lower = lower,
};
