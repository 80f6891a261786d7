/* What STAGE_INK_RULES learns of the cells of a page and of their surroundings, as planes with a sample for each cell.
 * A back end runs the windows of each SurveyRound, and then the step that is named there. */
#pragma once

#include "kernels/math/cells.h"
#include "kernels/math/page_figures.h"
#include "kernels/stage.h"

/* The CellMeasures come first, and then these. A number in a name is the side of a window, in cells. */
enum {
    /* The stage's result has these three, for the host. */
    PLANE_HIGHEST_5 = CELL_MEASURES,
    PLANE_MEAN_PAPER_7, /* from the means, so that noise does not raise it */
    PLANE_AVERAGE_LEAST_STEP_7,
    /* Levels of the paper, from closings that remove ever wider strokes. */
    PLANE_PAPER,
    PLANE_PAPER_RANGE_3,
    PLANE_HIGHEST_MEAN_7,
    PLANE_HIGHEST_15,
    PLANE_PAPER_15,
    /* These are in 255ths of the paper's level, so that the light does not matter. A depth is counted down from it. */
    PLANE_DEPTH,
    PLANE_MEAN_DEPTH,
    PLANE_EDGE_DEPTH,
    PLANE_STEP,
    PLANE_RIDGE,
    PLANE_SLOPE,
    PLANE_MOST_DEPTH_3,
    PLANE_MOST_DEPTH_5,
    PLANE_LEAST_DEPTH_3,
    PLANE_MOST_STEP_3,
    PLANE_MOST_STEP_5,
    PLANE_LEAST_STEP_3,
    PLANE_MOST_RIDGE_3,
    PLANE_AVERAGE_MEAN_DEPTH_3,
    PLANE_AVERAGE_SLOPE_7,
    PLANE_AVERAGE_LEAST_DEPTH_7,
    /* The rest have 16 bits. They give averages in which a cell weighs as the square of its step, so that they tell of
     * the strokes nearby however few those are. Each is a window's mean of the weights, or of a weight times a plane.
     */
    PLANE_WEIGHT,
    PLANE_WEIGHTED_DEPTH,
    PLANE_WEIGHTED_STEP,
    PLANE_WEIGHTED_EDGE,
    PLANE_WEIGHT_3,
    PLANE_WEIGHTED_DEPTH_3,
    PLANE_WEIGHTED_STEP_3,
    PLANE_WEIGHTED_EDGE_3,
    PLANE_WEIGHT_7,
    PLANE_WEIGHTED_DEPTH_7,
    PLANE_WEIGHTED_STEP_7,
    PLANE_WEIGHTED_EDGE_7,
    PLANE_WEIGHT_21,
    PLANE_WEIGHTED_DEPTH_21,
    PLANE_WEIGHTED_STEP_21,
    PLANES
};

enum {
    /* This is added to the paper's level before dividing by it, as the noise of a dark area is no smaller. */
    DARK_OFFSET = 16,
    /* The plane of weights holds them times this, which keeps the precision of its means. */
    WEIGHT_SCALE = 256,
};

/* A window reads a plane that an earlier round has made. */
typedef enum {
    ROUND_HIGHEST,
    ROUND_PAPER,   /* then the levels of PLANE_PAPER are counted */
    ROUND_RANGE,   /* then divide_by_paper, the counting of steps, and measure_ink */
    ROUND_NEAREST, /* then weigh_cells */
    ROUND_WIDER,   /* then the network makes the rules */
} SurveyRound;

typedef struct {
    SurveyRound round;
    int to;
    StageKind kind;
    int side;
    int from;
} SurveyWindow;

enum { SURVEY_WINDOWS = 29, WIDEST_SURVEY_WINDOW = 21 };

/* The table is inside a function so that a GPU's code can read it too. */
PORTABLE SurveyWindow survey_window(int index) {
    const SurveyWindow windows[SURVEY_WINDOWS] = {
        {ROUND_HIGHEST, PLANE_HIGHEST_5, STAGE_MAX, 5, CELL_HIGH},
        {ROUND_HIGHEST, PLANE_HIGHEST_15, STAGE_MAX, 15, CELL_HIGH},
        {ROUND_HIGHEST, PLANE_HIGHEST_MEAN_7, STAGE_MAX, 7, CELL_MEAN},
        {ROUND_PAPER, PLANE_PAPER, STAGE_MIN, 5, PLANE_HIGHEST_5},
        {ROUND_PAPER, PLANE_PAPER_15, STAGE_MIN, 15, PLANE_HIGHEST_15},
        {ROUND_PAPER, PLANE_MEAN_PAPER_7, STAGE_MIN, 7, PLANE_HIGHEST_MEAN_7},
        {ROUND_RANGE, PLANE_PAPER_RANGE_3, STAGE_RANGE, 3, PLANE_PAPER},
        {ROUND_NEAREST, PLANE_MOST_DEPTH_3, STAGE_MAX, 3, PLANE_DEPTH},
        {ROUND_NEAREST, PLANE_LEAST_DEPTH_3, STAGE_MIN, 3, PLANE_DEPTH},
        {ROUND_NEAREST, PLANE_MOST_STEP_3, STAGE_MAX, 3, PLANE_STEP},
        {ROUND_NEAREST, PLANE_LEAST_STEP_3, STAGE_MIN, 3, PLANE_STEP},
        {ROUND_NEAREST, PLANE_MOST_RIDGE_3, STAGE_MAX, 3, PLANE_RIDGE},
        {ROUND_NEAREST, PLANE_AVERAGE_MEAN_DEPTH_3, STAGE_BOX, 3, PLANE_MEAN_DEPTH},
        {ROUND_NEAREST, PLANE_AVERAGE_SLOPE_7, STAGE_BOX, 7, PLANE_SLOPE},
        {ROUND_WIDER, PLANE_MOST_DEPTH_5, STAGE_MAX, 3, PLANE_MOST_DEPTH_3},
        {ROUND_WIDER, PLANE_MOST_STEP_5, STAGE_MAX, 3, PLANE_MOST_STEP_3},
        {ROUND_WIDER, PLANE_AVERAGE_LEAST_STEP_7, STAGE_BOX, 7, PLANE_LEAST_STEP_3},
        {ROUND_WIDER, PLANE_AVERAGE_LEAST_DEPTH_7, STAGE_BOX, 7, PLANE_LEAST_DEPTH_3},
        {ROUND_WIDER, PLANE_WEIGHT_3, STAGE_BOX, 3, PLANE_WEIGHT},
        {ROUND_WIDER, PLANE_WEIGHT_7, STAGE_BOX, 7, PLANE_WEIGHT},
        {ROUND_WIDER, PLANE_WEIGHT_21, STAGE_BOX, 21, PLANE_WEIGHT},
        {ROUND_WIDER, PLANE_WEIGHTED_DEPTH_3, STAGE_BOX, 3, PLANE_WEIGHTED_DEPTH},
        {ROUND_WIDER, PLANE_WEIGHTED_DEPTH_7, STAGE_BOX, 7, PLANE_WEIGHTED_DEPTH},
        {ROUND_WIDER, PLANE_WEIGHTED_DEPTH_21, STAGE_BOX, 21, PLANE_WEIGHTED_DEPTH},
        {ROUND_WIDER, PLANE_WEIGHTED_STEP_3, STAGE_BOX, 3, PLANE_WEIGHTED_STEP},
        {ROUND_WIDER, PLANE_WEIGHTED_STEP_7, STAGE_BOX, 7, PLANE_WEIGHTED_STEP},
        {ROUND_WIDER, PLANE_WEIGHTED_STEP_21, STAGE_BOX, 21, PLANE_WEIGHTED_STEP},
        {ROUND_WIDER, PLANE_WEIGHTED_EDGE_3, STAGE_BOX, 3, PLANE_WEIGHTED_EDGE},
        {ROUND_WIDER, PLANE_WEIGHTED_EDGE_7, STAGE_BOX, 7, PLANE_WEIGHTED_EDGE},
    };
    return windows[index];
}

/* The start of a survey's memory. The planes follow it. */
typedef struct {
    uint64_t papers[256]; /* the cells by their paper's level */
    StepHistogram steps;
    PageFigures figures;
} PageTotals;

typedef struct {
    int64_t across, down;
    Band cells; /* all of STAGE_CELLS' result */
    PageTotals *totals;
} PageSurvey;

PORTABLE int plane_sample_bytes(int plane) {
    return plane < PLANE_WEIGHT ? 1 : 2;
}

/* Where a plane starts after the totals. Each has an even number of samples, so that those of 16 bits are aligned. */
PORTABLE size_t plane_offset(int64_t cell_count, int plane) {
    int bytes_a_cell = plane - CELL_MEASURES + (plane > PLANE_WEIGHT ? plane - PLANE_WEIGHT : 0);
    return (size_t)(bytes_a_cell * (cell_count + (cell_count & 1)));
}

PORTABLE size_t survey_bytes(const Shape *cells) {
    return sizeof(PageTotals) + plane_offset(cells->width / CELL_MEASURES * cells->height, PLANES) + BAND_SLACK;
}

/* `memory` has survey_bytes. */
PORTABLE PageSurvey survey_in(const StageTask *task, void *memory) {
    PageSurvey survey = {task->stage.in.width / CELL_MEASURES, task->stage.in.height, task->in, (PageTotals *)memory};
    return survey;
}

PORTABLE Band survey_plane(const PageSurvey *survey, int plane) {
    Band band = survey->cells;
    if (plane < CELL_MEASURES) {
        band.data += plane * survey->across;
    } else {
        band.data = (uint8_t *)(survey->totals + 1) + plane_offset(survey->across * survey->down, plane);
        band.stride = (size_t)survey->across * plane_sample_bytes(plane);
    }
    return band;
}

/* One or more cells side by side. The steps below take such a run, so that they serve a whole row, which a CPU does in
 * vectors, and also the one cell of a GPU's thread. */
typedef struct {
    const PageSurvey *survey;
    int64_t x, y, count;
} CellRun;

PORTABLE uint8_t *run_samples(CellRun run, int plane) {
    Band band = survey_plane(run.survey, plane);
    return band.data + (size_t)run.y * band.stride + run.x * plane_sample_bytes(plane);
}

/* With `is_level`, the measure is a level, whose depth below the paper is taken. */
PORTABLE void divide_measure(CellRun run, int to, CellMeasure from, bool is_level) {
    const uint8_t *paper = run_samples(run, PLANE_PAPER);
    const uint8_t *measure = run_samples(run, from);
    uint8_t *__restrict__ shares = run_samples(run, to);
    for (int64_t i = 0; i < run.count; i++) {
        int levels = is_level ? paper[i] - measure[i] : measure[i];
        int32_t share = (int32_t)((float)levels * (255 / (float)(paper[i] + DARK_OFFSET)) + 0.5f);
        shares[i] = (uint8_t)(share < 0 ? 0 : share > 255 ? 255 : share);
    }
}

PORTABLE void divide_by_paper(CellRun run) {
    divide_measure(run, PLANE_DEPTH, CELL_LOW, true);
    divide_measure(run, PLANE_MEAN_DEPTH, CELL_MEAN, true);
    divide_measure(run, PLANE_EDGE_DEPTH, CELL_EDGE, true);
    divide_measure(run, PLANE_STEP, CELL_PEAK, false);
    divide_measure(run, PLANE_RIDGE, CELL_RIDGE, false);
    divide_measure(run, PLANE_SLOPE, CELL_SLOPE, false);
}

/* The edge of a scanner's bed is far stronger than faint ink, and must not be taken for the page's ink. So the count of
 * steps leaves out a rim along the border, where a bed may be too thin to show as dark. */
PORTABLE int64_t uncounted_rim(const PageSurvey *survey) {
    enum { WIDEST_RIM = 3, SIDE_TO_RIM = 16 };
    return min64(min64(survey->across, survey->down) / SIDE_TO_RIM, WIDEST_RIM);
}

/* It also leaves out dark parts with their outline. */
PORTABLE bool is_on_sheet(int paper, int paper_range, int page_paper) {
    return paper - paper_range >= page_paper / 2;
}

PORTABLE void weigh_plane(CellRun run, int to, int from) {
    const uint16_t *weights = (const uint16_t *)run_samples(run, PLANE_WEIGHT);
    const uint8_t *values = run_samples(run, from);
    uint16_t *__restrict__ products = (uint16_t *)run_samples(run, to);
    for (int64_t i = 0; i < run.count; i++) products[i] = (uint16_t)(weights[i] / WEIGHT_SCALE * values[i]);
}

/* A cell of typical ink weighs about 100, and none less than 1 or more than 255. */
PORTABLE void weigh_cells(CellRun run) {
    float typical_step = run.survey->totals->figures.ink.step;
    float scale = 100 / (typical_step * typical_step);
    const uint8_t *steps = run_samples(run, PLANE_STEP);
    uint16_t *weights = (uint16_t *)run_samples(run, PLANE_WEIGHT);
    for (int64_t i = 0; i < run.count; i++) {
        int32_t weight = 1 + (int32_t)((float)(steps[i] * steps[i]) * scale);
        weights[i] = (uint16_t)((weight < 255 ? weight : 255) * WEIGHT_SCALE);
    }
    weigh_plane(run, PLANE_WEIGHTED_DEPTH, PLANE_DEPTH);
    weigh_plane(run, PLANE_WEIGHTED_STEP, PLANE_STEP);
    weigh_plane(run, PLANE_WEIGHTED_EDGE, PLANE_EDGE_DEPTH);
}
