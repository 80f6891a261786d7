/* The planes are small images, so their windows are left to the CPU's kernels. */
#include "ops/document/survey.h"

#include <math.h>

#include "kernels/cpu/cpu.h"
#include "ops/document/loops.h"

/* A step of so many times the noise's is a mark. */
enum { CLEAR_OF_NOISE = 4 };

/* So many cells, well above the noise, stand in for the ink where a page has none. */
enum { MADE_UP_CELLS = 4 };

typedef struct {
    int to;
    StageKind kind;
    int side;
    int from;
} Window;

static const Window paper_windows[] = {
    {PLANE_HIGHEST_5, STAGE_MAX, 5, CELL_HIGH},         {PLANE_PAPER, STAGE_MIN, 5, PLANE_HIGHEST_5},
    {PLANE_PAPER_RANGE_3, STAGE_RANGE, 3, PLANE_PAPER}, {PLANE_SPARE, STAGE_MAX, 15, CELL_HIGH},
    {PLANE_PAPER_15, STAGE_MIN, 15, PLANE_SPARE},       {PLANE_SPARE, STAGE_MAX, 7, CELL_MEAN},
    {PLANE_MEAN_PAPER_7, STAGE_MIN, 7, PLANE_SPARE},
};

static const Window ink_windows[] = {
    {PLANE_MOST_DEPTH_3, STAGE_MAX, 3, PLANE_DEPTH},
    {PLANE_MOST_DEPTH_5, STAGE_MAX, 3, PLANE_MOST_DEPTH_3},
    {PLANE_LEAST_DEPTH_3, STAGE_MIN, 3, PLANE_DEPTH},
    {PLANE_MOST_STEP_3, STAGE_MAX, 3, PLANE_STEP},
    {PLANE_MOST_STEP_5, STAGE_MAX, 3, PLANE_MOST_STEP_3},
    {PLANE_LEAST_STEP_3, STAGE_MIN, 3, PLANE_STEP},
    {PLANE_MOST_RIDGE_3, STAGE_MAX, 3, PLANE_RIDGE},
    {PLANE_AVERAGE_MEAN_DEPTH_3, STAGE_BOX, 3, PLANE_MEAN_DEPTH},
    {PLANE_AVERAGE_SLOPE_7, STAGE_BOX, 7, PLANE_SLOPE},
    {PLANE_AVERAGE_LEAST_STEP_7, STAGE_BOX, 7, PLANE_LEAST_STEP_3},
    {PLANE_AVERAGE_LEAST_DEPTH_7, STAGE_BOX, 7, PLANE_LEAST_DEPTH_3},
    {PLANE_WEIGHT_3, STAGE_BOX, 3, PLANE_WEIGHT},
    {PLANE_WEIGHT_7, STAGE_BOX, 7, PLANE_WEIGHT},
    {PLANE_WEIGHT_21, STAGE_BOX, 21, PLANE_WEIGHT},
    {PLANE_WEIGHTED_DEPTH_3, STAGE_BOX, 3, PLANE_WEIGHTED_DEPTH},
    {PLANE_WEIGHTED_DEPTH_7, STAGE_BOX, 7, PLANE_WEIGHTED_DEPTH},
    {PLANE_WEIGHTED_DEPTH_21, STAGE_BOX, 21, PLANE_WEIGHTED_DEPTH},
    {PLANE_WEIGHTED_STEP_3, STAGE_BOX, 3, PLANE_WEIGHTED_STEP},
    {PLANE_WEIGHTED_STEP_7, STAGE_BOX, 7, PLANE_WEIGHTED_STEP},
    {PLANE_WEIGHTED_STEP_21, STAGE_BOX, 21, PLANE_WEIGHTED_STEP},
    {PLANE_WEIGHTED_EDGE_3, STAGE_BOX, 3, PLANE_WEIGHTED_EDGE},
    {PLANE_WEIGHTED_EDGE_7, STAGE_BOX, 7, PLANE_WEIGHTED_EDGE},
};

static Shape plane_shape(const CellPlanes *planes, int plane) {
    return plain_shape(planes->across, planes->down, 1, plane < PLANE_WEIGHT ? 255 : 65535);
}

static bool run_windows(const CellPlanes *planes, const Window *windows, size_t count, Error *error) {
    const HostKernels *kernels = cpu_kernels(isa_chosen());
    Buffer buffer = {0};
    bool ok = true;
    for (const Window *window = windows; ok && window < windows + count; window++) {
        Shape shape = plane_shape(planes, window->from);
        StageTask task = {.stage = {.kind = window->kind, .in = shape, .out = shape, .radius = window->side / 2},
                          .in = planes->of[window->from],
                          .out = planes->of[window->to]};
        void *scratch = buffer_scratch(&buffer, kernels->scratch(&task), error);
        ok = scratch != NULL;
        if (ok) kernels->run(&task, scratch);
    }
    buffer_free(&buffer);
    return ok;
}

static bool lay_out(CellPlanes *planes, const Band *cells, Error *error) {
    size_t count = (size_t)(planes->across * planes->down);
    /* The planes of 16 bits must start at an even address. */
    size_t plane_bytes = (size_t)round_up((int64_t)count, 2);
    uint8_t *next = buffer_scratch(&planes->memory, plane_bytes * PLANE_BYTES_A_CELL, error);
    if (!next) return false;
    for (int plane = 0; plane < CELL_MEASURES; plane++)
        planes->of[plane] = (Band){cells->data + plane * planes->across, cells->stride, cells->rows};
    for (int plane = CELL_MEASURES; plane < PLANES; plane++) {
        Shape shape = plane_shape(planes, plane);
        planes->of[plane] = (Band){next, row_bytes(&shape), cells->rows};
        next += plane_bytes * sample_bytes(&shape);
    }
    return true;
}

/* The lowest value that this share of a histogram's samples do not exceed. */
static int percentile(const uint64_t counts[256], double share) {
    uint64_t total = 0;
    for (int value = 0; value < 256; value++) total += counts[value];
    int value = 0;
    for (uint64_t below = counts[0]; value < 255 && (double)below < share * (double)total;) below += counts[++value];
    return value;
}

static float plane_percentile(const CellPlanes *planes, int plane, double share) {
    uint64_t counts[256] = {0};
    CountTask task = {.shape = plane_shape(planes, plane), .in = planes->of[plane], .counts = counts};
    cpu_kernels(isa_chosen())->count(&task);
    return (float)percentile(counts, share);
}

/* The cells by their step. */
typedef struct {
    uint64_t counts[256];
    uint64_t depths[256]; /* the sums of their depths */
} StepHistogram;

/* The edge of a scanner's bed is far stronger than faint ink, and must not be taken for the page's ink. So dark parts
 * are left out with their outline, and so is a rim along the border, where a bed may be too thin to show as dark. */
static void count_steps(const CellPlanes *planes, StepHistogram *histogram) {
    enum { WIDEST_RIM = 3, SIDE_TO_RIM = 16 };
    int64_t rim = min64(min64(planes->across, planes->down) / SIDE_TO_RIM, WIDEST_RIM);
    int darkest = (int)planes->paper / 2;
    for (int64_t y = rim; y < planes->down - rim; y++) {
        const uint8_t *range = plane_row(planes, PLANE_PAPER_RANGE_3, y);
        const uint8_t *paper = plane_row(planes, PLANE_PAPER, y);
        const uint8_t *step = plane_row(planes, PLANE_STEP, y);
        const uint8_t *depth = plane_row(planes, PLANE_DEPTH, y);
        for (int64_t x = rim; x < planes->across - rim; x++) {
            if (paper[x] - range[x] < darkest) continue;
            histogram->counts[step[x]]++;
            histogram->depths[step[x]] += depth[x];
        }
    }
}

static double cells_above(const StepHistogram *histogram, double lowest) {
    uint64_t count = 0;
    for (int step = (int)lowest + 1; step < 256; step++) count += histogram->counts[step];
    return (double)count;
}

/* The mean of the cells whose step is above `lowest`. */
static InkStrength mean_ink(const StepHistogram *histogram, double lowest, double noise) {
    enum { FAINTEST_DEPTH = 10, FAINTEST_STEP = 6 };
    double count = MADE_UP_CELLS + cells_above(histogram, lowest);
    double steps = MADE_UP_CELLS * CLEAR_OF_NOISE * noise;
    double depths = steps;
    for (int step = (int)lowest + 1; step < 256; step++) {
        steps += (double)histogram->counts[step] * step;
        depths += (double)histogram->depths[step];
    }
    return (InkStrength){(float)fmax(depths / count, FAINTEST_DEPTH), (float)fmax(steps / count, FAINTEST_STEP)};
}

/* A cell counts as typical ink if its step is clear of the noise and not far below the mean step of such cells, which
 * is found by repeating that. */
static void measure_ink(CellPlanes *planes) {
    enum { ROUNDS = 6 };
    StepHistogram histogram = {0};
    count_steps(planes, &histogram);
    double noise = percentile(histogram.counts, 0.2) + 1;
    double lowest = CLEAR_OF_NOISE * noise;
    for (int round = 0; round < ROUNDS; round++) {
        planes->ink = mean_ink(&histogram, lowest, noise);
        lowest = fmax(0.6 * planes->ink.step, 2 * noise);
    }
    planes->strongest_ink = mean_ink(&histogram, fmax(percentile(histogram.counts, 0.98) - 1, planes->ink.step), noise);
    planes->noise = (float)noise;
    double marks = cells_above(&histogram, fmax(0.25 * planes->ink.step, 2 * noise));
    planes->weak_share = (float)((marks - cells_above(&histogram, lowest)) / (marks + MADE_UP_CELLS));
}

bool survey_page(CellPlanes *planes, const Shape *shape, const Band *cells, Error *error) {
    *planes = (CellPlanes){.across = shape->width / CELL_MEASURES, .down = shape->height};
    if (!lay_out(planes, cells, error) || !run_windows(planes, paper_windows, COUNT_OF(paper_windows), error))
        return false;
    /* The page's paper is near the brightest, since a small sheet may lie on a large dark bed. */
    planes->paper = plane_percentile(planes, PLANE_PAPER, 0.95);
    document_loops()->divide_by_paper(planes);
    measure_ink(planes);
    document_loops()->weigh(planes);
    return run_windows(planes, ink_windows, COUNT_OF(ink_windows), error);
}

void survey_free(CellPlanes *planes) {
    buffer_free(&planes->memory);
}
