#include "ops/bed.h"

#include <stdlib.h>

#include "ops/page_analysis.h"
#include "ops/ranks.h"
#include "ops/side.h"

/* A probe is a few pixels in a line, from the edge of the page inwards, as far as the threshold for documents clears
 * beside a bed. Each side has PROBES, evenly spaced. */
enum { PROBES = 256, PROBE_PIXELS = 16, PICKED_PIXELS = PROBES + 2 * PROBE_PIXELS };

/* A bed is dark for at least this part of a side, which letters that touch the edge are not. */
enum { SIDE_TO_SHORTEST_BED = 8 };

/* So many probes may meet a speck of dust, or the edge of the adjoining side. */
enum { MOST_MARKED_PROBES = 3 };

/* Blocks are low and wide. So a narrow bed fills those at the top and the bottom, but only shows in those at the sides.
 */
bool bed_all_round(const BlockGrid *grid, const Paper *paper, int *column, int *row) {
    enum { RIM_SAMPLES = 128 };
    uint16_t means[RIM_SAMPLES];
    for (int i = 0; i < RIM_SAMPLES; i++)
        means[i] = block_row(grid, BLOCK_MEAN, i % 2 * (grid->rows - 1))[i * grid->columns / RIM_SAMPLES];
    int level = value_of_rank(means, RIM_SAMPLES, RIM_SAMPLES / 2);
    int near = paper->contrast / 5;
    if (abs(level - paper->level) <= near) return false;
    int filled = 0;
    int showing = 0;
    int typical = 0;
    for (int i = 0; i < RIM_SAMPLES; i++) {
        int side = i % 2 * (grid->columns - 1);
        int y = i * grid->rows / RIM_SAMPLES;
        filled += abs(means[i] - level) <= near;
        showing +=
            block_row(grid, BLOCK_LOW, y)[side] <= level + near && block_row(grid, BLOCK_HIGH, y)[side] >= level - near;
        if (means[i] == level) typical = i;
    }
    /* Writing at a side shows the level of a dark bed too, but not between its lines. */
    if (5 * filled < 3 * RIM_SAMPLES || 8 * showing < 7 * RIM_SAMPLES) return false;
    *column = typical * grid->columns / RIM_SAMPLES;
    *row = typical % 2 * (grid->rows - 1);
    return true;
}

static int lightest_bed(const Paper *paper) {
    return paper->level - (int)max64(paper->level, paper->contrast) / 5;
}

/* Whether enough values in a row are as dark as a bed. They lie `step` apart. */
static bool has_dark_run(const uint16_t *values, int count, size_t step, const Paper *paper) {
    int lightest = lightest_bed(paper);
    int run = 0;
    for (int i = 0; i < count && run * SIDE_TO_SHORTEST_BED < count; i++)
        run = values[(size_t)i * step] < lightest ? run + 1 : 0;
    return run * SIDE_TO_SHORTEST_BED >= count;
}

bool bed_can_be_probed(const Shape *page) {
    return !page->bilevel && min64(page->width, page->height) >= PICKED_PIXELS;
}

bool bed_may_show(const BlockGrid *grid, const Paper *paper) {
    const uint16_t *top = block_row(grid, BLOCK_LOW, 0);
    const uint16_t *bottom = block_row(grid, BLOCK_LOW, grid->rows - 1);
    size_t stride = grid->summary.stride / sizeof *top;
    return has_dark_run(top, grid->columns, 1, paper) || has_dark_run(bottom, grid->columns, 1, paper) ||
           has_dark_run(top, grid->rows, stride, paper) ||
           has_dark_run(top + grid->columns - 1, grid->rows, stride, paper);
}

/* The column or row of the page that one of the summary's is picked from, along an axis of this length. The first and
 * the last PROBE_PIXELS are those at the two edges, and the others are spread between them. */
static int32_t picked_place(int64_t length, int index) {
    if (index < PROBE_PIXELS) return index;
    if (index >= PROBE_PIXELS + PROBES) return (int32_t)(length - PICKED_PIXELS + index);
    return (int32_t)(PROBE_PIXELS + (index - PROBE_PIXELS) * (length - (int64_t)2 * PROBE_PIXELS) / PROBES);
}

/* In the summary. */
typedef struct {
    int column, row;
} Place;

static Place probe_place(Side side, int probe, int depth) {
    int along = PROBE_PIXELS + probe;
    int across = side == SIDE_TOP || side == SIDE_LEFT ? depth : PICKED_PIXELS - 1 - depth;
    return side < SIDE_LEFT ? (Place){along, across} : (Place){across, along};
}

/* On the scale of the blocks' measures. */
static uint16_t level_at(const Measurement *measurement, Place place) {
    const Shape *shape = &measurement->summary_shape;
    return (uint16_t)(sample_get(shape, band_row(&measurement->summary, place.row), place.column) * block_scale(shape));
}

/* Whether it meets paper, and then something darker. */
static bool is_marked(const Measurement *measurement, const Paper *paper, Side side, int probe) {
    int lightest = 0;
    for (int depth = 0; depth < PROBE_PIXELS; depth++) {
        int level = level_at(measurement, probe_place(side, probe, depth));
        if (lightest >= lightest_bed(paper) && level < lightest - paper->contrast / 3) return true;
        if (level > lightest) lightest = level;
    }
    return false;
}

/* Counts the probes that meet solid print which runs off the page, such as a tab. Unlike a bed, it is short and has
 * paper at both ends. */
static int count_in_tabs(const Measurement *measurement, const Paper *paper, Side side) {
    int count = 0;
    int run = 0;
    int solid = 0;
    for (int probe = 0; probe < PROBES; probe++) {
        if (level_at(measurement, probe_place(side, probe, 0)) < lightest_bed(paper)) {
            run++;
            solid += level_at(measurement, probe_place(side, probe, PROBE_PIXELS / 2)) < lightest_bed(paper);
            continue;
        }
        if (run < probe && run * SIDE_TO_SHORTEST_BED < PROBES) count += solid;
        run = 0;
        solid = 0;
    }
    return count;
}

/* Dark corners would join such print to the bed. */
static bool has_print_at_edge(const Measurement *measurement, const Paper *paper) {
    int marked = 0;
    for (Side side = 0; side < SIDES; side++) {
        marked += count_in_tabs(measurement, paper, side);
        for (int probe = 0; probe < PROBES; probe++) marked += is_marked(measurement, paper, side, probe);
    }
    return marked > MOST_MARKED_PROBES;
}

/* Where a bed is thin, its pixels are mixed with the paper's. So one of the darker ones stands for it. */
static bool find_bed_pixel(const Measurement *measurement, const Paper *paper, Place *place) {
    int darkest = INT32_MAX;
    for (Side side = 0; side < SIDES; side++) {
        uint16_t levels[PROBES];
        for (int probe = 0; probe < PROBES; probe++) levels[probe] = level_at(measurement, probe_place(side, probe, 0));
        if (!has_dark_run(levels, PROBES, 1, paper)) continue;
        int level = value_of_rank(levels, PROBES, PROBES / SIDE_TO_SHORTEST_BED / 2);
        if (level >= darkest) continue;
        darkest = level;
        int probe = 0;
        while (levels[probe] != level) probe++;
        *place = probe_place(side, probe, 0);
    }
    return darkest != INT32_MAX;
}

static bool conclude_bed(const Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error) {
    (void)error;
    const Paper *paper = analysis->context;
    const Shape *page = &measurement->shape;
    Place place = {0};
    if (!find_bed_pixel(measurement, paper, &place) || has_print_at_edge(measurement, paper)) return true;
    finding->box = (PixelBox){picked_place(page->width, place.column), picked_place(page->height, place.row), 1, 1};
    finding->level = level_at(measurement, place) / block_scale(page);
    return true;
}

bool bed_analyse(Chain *chain, const Paper *paper, const Finding **found, Error *error) {
    Shape page = chain->out;
    Shape picked = page;
    picked.width = PICKED_PIXELS;
    picked.height = PICKED_PIXELS;
    int start = chain->count;
    int32_t *places = chain_pick_pixels(chain, chain_add(chain, STAGE_RESAMPLE, picked), error);
    if (!places) return false;
    for (int i = 0; i < PICKED_PIXELS; i++) {
        places[i] = picked_place(page.width, i);
        places[PICKED_PIXELS + i] = picked_place(page.height, i);
    }
    add_opaque_gray(chain);
    return chain_analyse_summary(chain, start, (Analysis){.context = paper, .conclude = conclude_bed}, found, error);
}
