/* The result of STAGE_INK_RULES. A row describes a row of cells: first come some of the survey's planes in turn, then
 * an InkRule for each cell, and last the PageFigures, which are the same in every row. */
#pragma once

#include <string.h>

#include "kernels/math/survey.h"

/* The planes that the host needs. The others would only have to be downloaded. */
enum { FIRST_RESULT_PLANE = CELL_LOW, RESULT_PLANES = PLANE_PAPER - FIRST_RESULT_PLANE };

enum { RESULT_BYTES_A_CELL = RESULT_PLANES + sizeof(InkRule) };

PORTABLE Shape ink_rules_shape(const Shape *cells) {
    int64_t across = cells->width / CELL_MEASURES;
    return plain_shape(across * RESULT_BYTES_A_CELL + (int64_t)sizeof(PageFigures), cells->height, 1, 255);
}

PORTABLE uint8_t *result_plane(uint8_t *row, int64_t across, int plane) {
    return row + (plane - FIRST_RESULT_PLANE) * across;
}

PORTABLE InkRule *result_rules(uint8_t *row, int64_t across) {
    return (InkRule *)(row + RESULT_PLANES * across);
}

/* They need not be aligned. */
PORTABLE uint8_t *result_figures(uint8_t *row, int64_t across) {
    return row + RESULT_BYTES_A_CELL * across;
}

/* Writes all of a run's part of the result but its rules, and returns the place for those. */
PORTABLE InkRule *begin_result(CellRun run, const Band *result) {
    uint8_t *row = band_row(result, run.y);
    int64_t across = run.survey->across;
    UNROLLED_ON_GPU
    for (int plane = FIRST_RESULT_PLANE; plane < FIRST_RESULT_PLANE + RESULT_PLANES; plane++)
        memcpy(result_plane(row, across, plane) + run.x, run_samples(run, plane), (size_t)run.count);
    if (run.x == 0) memcpy(result_figures(row, across), &run.survey->totals->figures, sizeof(PageFigures));
    return result_rules(row, across) + run.x;
}

/* For a page that is black and white already. The smoothed sample and all of its fine texture are the sample itself. */
PORTABLE InkRule unchanging_rule(void) {
    InkRule rule = {128, RULE_WEIGHT_ONE, 0, 0, 0};
    return rule;
}

/* The stage's table is a small neural network that makes a cell's InkRule from its features: two layers of rectified
 * units, and a linear one. */
enum { NETWORK_INPUTS = 42, NETWORK_FIRST = 32, NETWORK_SECOND = 24 };

/* The level's depth below the paper, in the cell's unit of contrast, and the rule's weights. */
enum { OUTPUT_DEPTH, OUTPUT_FINE, OUTPUT_RIDGE, OUTPUT_GRADIENT, OUTPUT_DARKEST, NETWORK_OUTPUTS };

/* A layer has a row of weights for each of its inputs, and then a row of biases. */
typedef struct {
    float first[(NETWORK_INPUTS + 1) * NETWORK_FIRST];
    float second[(NETWORK_FIRST + 1) * NETWORK_SECOND];
    float last[(NETWORK_SECOND + 1) * NETWORK_OUTPUTS];
} Network;
