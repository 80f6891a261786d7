/* The network's features and layers, for a run of cells with one in each lane of a Floats. Most features are depths and
 * steps over the depth of the darkest ink next to the cell, so that faded ink looks like fresh. Only operations that
 * IEEE 754 defines exactly are used.
 *
 * This is written once for any number of lanes. Before including it, define all that one_lane.h does. */
#pragma once

#include <assert.h>

#include "kernels/math/ink_rules.h"

/* What the network is told of a cell, and the frame in which it answers. */
typedef struct {
    Floats features[NETWORK_INPUTS];
    Floats paper;    /* its level */
    Floats contrast; /* the levels that the network's unit of depth stands for */
} CellCases;

INLINE Floats smaller(Floats a, Floats b) {
    return -larger(-a, -b);
}

/* A cell is plain paper if nothing next to it is even a small part as dark as the page's ink. The network is not asked
 * about such a cell, and its rule is all zeros. */
INLINE LaneMask marked_lanes(CellRun cells) {
    float faintest = fmaxf(0.12f * cells.survey->totals->figures.ink.depth, 3);
    return plane_lanes(cells, PLANE_MOST_DEPTH_3) > faintest;
}

/* Takes a ratio into the range from 0 to 1, so that no page can give the network a wild input. The denominator is above
 * 0. */
INLINE Floats bounded_ratio(Floats numerator, Floats denominator) {
    return numerator / (denominator + numerator);
}

INLINE Floats cells_to_border(CellRun cells) {
    Floats x = lane_columns(cells);
    Floats sideways = larger(smaller(x, (float)(cells.survey->across - 1) - x), every_lane(0));
    return smaller(sideways, every_lane((float)min64(cells.y, cells.survey->down - 1 - cells.y)));
}

INLINE void make_features(CellRun cells, CellCases *cases) {
    const PageFigures *page = &cells.survey->totals->figures;
    Floats paper = plane_lanes(cells, PLANE_PAPER);
    Floats unit = larger(plane_lanes(cells, PLANE_MOST_DEPTH_3), every_lane(0.25f * page->ink.depth));
    Floats contrast = unit * (paper + (float)DARK_OFFSET) * (1.0f / 255);
    Floats per_unit = 1 / unit;
    Floats *next = cases->features;

    /* The cell itself, and its nearest neighbours. */
    const int shares[] = {
        PLANE_DEPTH, PLANE_MEAN_DEPTH,    PLANE_EDGE_DEPTH,  PLANE_STEP,         PLANE_RIDGE,
        PLANE_SLOPE, PLANE_LEAST_DEPTH_3, PLANE_MOST_STEP_3, PLANE_MOST_RIDGE_3, PLANE_AVERAGE_MEAN_DEPTH_3};
    UNROLLED for (size_t i = 0; i < COUNT_OF(shares); i++) *next++ = plane_lanes(cells, shares[i]) * per_unit;
    *next++ = (paper - plane_lanes(cells, CELL_HIGH)) / contrast;
    *next++ = bounded_ratio(plane_lanes(cells, CELL_ROUGHNESS), contrast);
    Floats per_weight = (float)WEIGHT_SCALE / larger(plane_lanes(cells, PLANE_WEIGHT_3) * unit, unit);
    *next++ = plane_lanes(cells, PLANE_WEIGHTED_DEPTH_3) * per_weight;
    *next++ = plane_lanes(cells, PLANE_WEIGHTED_STEP_3) * per_weight;
    *next++ = plane_lanes(cells, PLANE_WEIGHTED_EDGE_3) * per_weight;

    /* The strokes and the noise further away. Ink from the back is paler and softer than that of the front. */
    const int wider[] = {PLANE_MOST_DEPTH_5, PLANE_MOST_STEP_5, PLANE_AVERAGE_SLOPE_7, PLANE_AVERAGE_LEAST_STEP_7};
    UNROLLED for (size_t i = 0; i < COUNT_OF(wider); i++) *next++ = bounded_ratio(plane_lanes(cells, wider[i]), unit);
    Floats weight_7 = larger(plane_lanes(cells, PLANE_WEIGHT_7), every_lane(1)) * unit * (1.0f / WEIGHT_SCALE);
    *next++ = bounded_ratio(plane_lanes(cells, PLANE_WEIGHTED_DEPTH_7), weight_7);
    *next++ = bounded_ratio(plane_lanes(cells, PLANE_WEIGHTED_STEP_7), weight_7);
    *next++ = bounded_ratio(plane_lanes(cells, PLANE_WEIGHTED_EDGE_7), weight_7);
    Floats weight_21 = larger(plane_lanes(cells, PLANE_WEIGHT_21), every_lane(1)) * unit * (1.0f / WEIGHT_SCALE);
    *next++ = bounded_ratio(plane_lanes(cells, PLANE_WEIGHTED_DEPTH_21), weight_21);
    *next++ = bounded_ratio(plane_lanes(cells, PLANE_WEIGHTED_STEP_21), weight_21);

    /* How dense the strokes are, and how mottled the paper between them is. */
    const int densities[] = {PLANE_WEIGHT_3, PLANE_WEIGHT_7, PLANE_WEIGHT_21};
    UNROLLED for (size_t i = 0; i < COUNT_OF(densities); i++) {
        *next++ = bounded_ratio(plane_lanes(cells, densities[i]), every_lane(30 * WEIGHT_SCALE));
    }
    *next++ = bounded_ratio(2 * plane_lanes(cells, PLANE_AVERAGE_LEAST_DEPTH_7), unit);

    /* The paper, which tells of stains, very bold strokes and the sheet's edge. */
    *next++ = bounded_ratio(larger(paper - plane_lanes(cells, PLANE_MEAN_PAPER_7), every_lane(0)), contrast);
    *next++ = bounded_ratio(larger(plane_lanes(cells, PLANE_PAPER_15) - paper, every_lane(0)), contrast);
    *next++ = bounded_ratio(plane_lanes(cells, PLANE_PAPER_RANGE_3), contrast);
    *next++ = smaller(paper * (1 / (page->paper + 1)), every_lane(1.2f));
    *next++ = bounded_ratio(cells_to_border(cells), every_lane(6));

    /* The page, and how large the unit is. With more of these the network learns its few real pages by heart. */
    *next++ = bounded_ratio(every_lane(page->ink.depth), unit);
    *next++ = bounded_ratio(every_lane(page->ink.step), unit);
    *next++ = bounded_ratio(every_lane(page->strongest_ink.depth), unit);
    *next++ = bounded_ratio(every_lane(page->strongest_ink.step), unit);
    *next++ = bounded_ratio(every_lane(4 * page->noise), unit);
    *next++ = every_lane(page->ink.depth / (page->ink.depth + 50));
    *next++ = unit * (1.0f / 255);
    *next++ = bounded_ratio(every_lane(8), contrast);
    *next++ = every_lane(page->weak_share);
    assert(next == cases->features + NETWORK_INPUTS);

    cases->paper = paper;
    cases->contrast = contrast;
}

/* The units are summed a group at a time, each in a register. */
INLINE void run_layer(const float *weights, const Floats *inputs, int input_count, Floats *units, int unit_count,
                      bool rectified) {
    int group = unit_count / (int)divide_up(unit_count, MOST_SUMS_IN_REGISTERS);
    while (unit_count % group) group--;
    for (int first = 0; first < unit_count; first += group) {
        Floats sums[MOST_SUMS_IN_REGISTERS];
        UNROLLED for (int k = 0; k < group; k++) sums[k] = every_lane(weights[input_count * unit_count + first + k]);
        UNROLLED_ON_GPU
        for (int i = 0; i < input_count; i++) {
            UNROLLED for (int k = 0; k < group; k++) {
                sums[k] = filter_steps(sums[k], weights[i * unit_count + first + k], inputs[i]);
            }
        }
        UNROLLED for (int k = 0; k < group; k++) {
            units[first + k] = rectified ? larger(sums[k], every_lane(0)) : sums[k];
        }
    }
}

INLINE U32s rounded_within(Floats values, float lowest, float highest) {
    Floats above_lowest = smaller(larger(values, every_lane(lowest)), every_lane(highest)) - lowest;
    return truncated(above_lowest + 0.5f) + (uint32_t)(int32_t)lowest;
}

/* Gives the fields of each cell's InkRule in their order, each in the lowest byte of its lane. */
INLINE void ask_network(const Network *network, CellRun cells, U32s fields[NETWORK_OUTPUTS]) {
    CellCases cases;
    Floats first[NETWORK_FIRST];
    Floats second[NETWORK_SECOND];
    Floats outputs[NETWORK_OUTPUTS];
    make_features(cells, &cases);
    run_layer(network->first, cases.features, NETWORK_INPUTS, first, NETWORK_FIRST, true);
    run_layer(network->second, first, NETWORK_FIRST, second, NETWORK_SECOND, true);
    run_layer(network->last, second, NETWORK_SECOND, outputs, NETWORK_OUTPUTS, false);
    fields[OUTPUT_DEPTH] = rounded_within(cases.paper - cases.contrast * outputs[OUTPUT_DEPTH], 0, 255);
    UNROLLED for (int i = OUTPUT_FINE; i < NETWORK_OUTPUTS; i++) {
        fields[i] = rounded_within(outputs[i] * (float)RULE_WEIGHT_ONE, -127, 127);
    }
}

/* Writes the rules of the run's cells, of which there are no more than lanes. */
INLINE void make_rules(const Network *network, CellRun cells, InkRule *rules) {
    if (!cells.survey->totals->figures.has_gray) {
        for (int i = 0; i < cells.count; i++) rules[i] = unchanging_rule();
        return;
    }
    LaneMask marked = marked_lanes(cells);
    if (!any_lane(marked)) {
        memset(rules, 0, (size_t)cells.count * sizeof *rules);
        return;
    }
    U32s fields[NETWORK_OUTPUTS];
    ask_network(network, cells, fields);
    store_rules(fields, marked, cells.count, rules);
}
