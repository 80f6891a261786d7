/* Makes the survey of math/survey.h on the calling thread. The planes are small images, so their windows are left to
 * the caller's other kernels. This is a header so that its loops are compiled for each instruction set. */
#pragma once

#include <string.h>

#include "kernels/host.h"
#include "kernels/math/survey.h"

static inline Shape plane_shape(const PageSurvey *survey, int plane) {
    return plain_shape(survey->across, survey->down, 1, plane_sample_bytes(plane) == 1 ? 255 : 65535);
}

/* It has no pixels yet. */
static inline StageTask window_task(const PageSurvey *survey, SurveyWindow window) {
    Shape shape = plane_shape(survey, window.from);
    return (StageTask){.stage = {.kind = window.kind, .in = shape, .out = shape, .radius = window.side / 2},
                       .in.rows = all_rows(&shape),
                       .out.rows = all_rows(&shape)};
}

/* The windows' scratch follows the survey's own memory, and is aligned as HostKernels asks. */
static inline size_t window_scratch_offset(const StageTask *task) {
    return (size_t)round_up((int64_t)survey_bytes(&task->stage.in), 64);
}

static inline size_t survey_scratch_bytes(const HostKernels *kernels, const StageTask *task) {
    PageSurvey survey = survey_in(task, NULL);
    int64_t most = 0;
    for (int i = 0; i < SURVEY_WINDOWS; i++) {
        StageTask window = window_task(&survey, survey_window(i));
        most = max64(most, (int64_t)kernels->scratch(&window));
    }
    return window_scratch_offset(task) + (size_t)most;
}

static inline void run_round(const HostKernels *kernels, const PageSurvey *survey, SurveyRound round, void *scratch) {
    for (int i = 0; i < SURVEY_WINDOWS; i++) {
        SurveyWindow window = survey_window(i);
        if (window.round != round) continue;
        StageTask task = window_task(survey, window);
        task.in = survey_plane(survey, window.from);
        task.out = survey_plane(survey, window.to);
        kernels->run(&task, scratch);
    }
}

static inline CellRun whole_row(const PageSurvey *survey, int64_t y) {
    return (CellRun){survey, 0, y, survey->across};
}

static inline bool has_gray_cell(const PageSurvey *survey) {
    for (int64_t y = 0; y < survey->down; y++) {
        const uint8_t *grayness = run_samples(whole_row(survey, y), CELL_GRAYNESS);
        for (int64_t x = 0; x < survey->across; x++)
            if (grayness[x]) return true;
    }
    return false;
}

static inline void count_steps(const PageSurvey *survey, int paper_of_page, StepHistogram *histogram) {
    int64_t rim = uncounted_rim(survey);
    for (int64_t y = rim; y < survey->down - rim; y++) {
        CellRun inner = {survey, rim, y, survey->across - 2 * rim};
        const uint8_t *range = run_samples(inner, PLANE_PAPER_RANGE_3);
        const uint8_t *paper = run_samples(inner, PLANE_PAPER);
        const uint8_t *step = run_samples(inner, PLANE_STEP);
        const uint8_t *depth = run_samples(inner, PLANE_DEPTH);
        for (int64_t i = 0; i < inner.count; i++) {
            if (!is_on_sheet(paper[i], range[i], paper_of_page)) continue;
            histogram->counts[step[i]]++;
            histogram->depths[step[i]] += depth[i];
        }
    }
}

/* `scratch` has survey_scratch_bytes, and then holds the survey that survey_in gives. */
static inline void survey_page(const HostKernels *kernels, const StageTask *task, void *scratch) {
    PageSurvey survey = survey_in(task, scratch);
    PageTotals *totals = survey.totals;
    void *window_scratch = (uint8_t *)scratch + window_scratch_offset(task);
    memset(totals, 0, sizeof *totals);
    totals->figures.has_gray = has_gray_cell(&survey);

    run_round(kernels, &survey, ROUND_HIGHEST, window_scratch);
    run_round(kernels, &survey, ROUND_PAPER, window_scratch);
    kernels->count(&(CountTask){.shape = plane_shape(&survey, PLANE_PAPER),
                                .in = survey_plane(&survey, PLANE_PAPER),
                                .counts = totals->papers});
    int paper = page_paper(totals->papers);
    totals->figures.paper = (float)paper;

    run_round(kernels, &survey, ROUND_RANGE, window_scratch);
    for (int64_t y = 0; y < survey.down; y++) divide_by_paper(whole_row(&survey, y));
    count_steps(&survey, paper, &totals->steps);
    measure_ink(&totals->steps, &totals->figures);

    run_round(kernels, &survey, ROUND_NEAREST, window_scratch);
    for (int64_t y = 0; y < survey.down; y++) weigh_cells(whole_row(&survey, y));
    run_round(kernels, &survey, ROUND_WIDER, window_scratch);
}
