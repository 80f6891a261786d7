#include "kernels/cpu/isa.h"
#include "ops/document/simd/features.h"

INLINE uint8_t share_of_paper(int levels, float scale) {
    int32_t share = (int32_t)((float)levels * scale + 0.5f);
    return (uint8_t)(share < 0 ? 0 : share > 255 ? 255 : share);
}

/* With `is_level`, the measure is a level, whose depth below the paper is taken. */
INLINE void divide_row(const CellPlanes *planes, int64_t y, int to, CellMeasure from, bool is_level) {
    const uint8_t *paper = plane_row(planes, PLANE_PAPER, y);
    const uint8_t *measure = plane_row(planes, from, y);
    uint8_t *restrict shares = plane_row(planes, to, y);
    int64_t across = planes->across;
    for (int64_t x = 0; x < across; x++)
        shares[x] =
            share_of_paper(is_level ? paper[x] - measure[x] : measure[x], 255 / (float)(paper[x] + DARK_OFFSET));
}

static void divide_by_paper(const CellPlanes *planes) {
    for (int64_t y = 0; y < planes->down; y++) {
        divide_row(planes, y, PLANE_DEPTH, CELL_LOW, true);
        divide_row(planes, y, PLANE_MEAN_DEPTH, CELL_MEAN, true);
        divide_row(planes, y, PLANE_EDGE_DEPTH, CELL_EDGE, true);
        divide_row(planes, y, PLANE_STEP, CELL_PEAK, false);
        divide_row(planes, y, PLANE_RIDGE, CELL_RIDGE, false);
        divide_row(planes, y, PLANE_SLOPE, CELL_SLOPE, false);
    }
}

INLINE void weigh_row(const CellPlanes *planes, int64_t y, int to, int from) {
    const uint16_t *weights = (const uint16_t *)plane_row(planes, PLANE_WEIGHT, y);
    const uint8_t *values = plane_row(planes, from, y);
    uint16_t *restrict products = (uint16_t *)plane_row(planes, to, y);
    int64_t across = planes->across;
    for (int64_t x = 0; x < across; x++) products[x] = (uint16_t)(weights[x] / WEIGHT_SCALE * values[x]);
}

/* A cell of typical ink weighs about 100, and none less than 1 or more than 255. */
static void weigh(const CellPlanes *planes) {
    float scale = 100 / (planes->ink.step * planes->ink.step);
    int64_t across = planes->across;
    for (int64_t y = 0; y < planes->down; y++) {
        const uint8_t *steps = plane_row(planes, PLANE_STEP, y);
        uint16_t *restrict weights = (uint16_t *)plane_row(planes, PLANE_WEIGHT, y);
        for (int64_t x = 0; x < across; x++) {
            int32_t weight = 1 + (int32_t)((float)(steps[x] * steps[x]) * scale);
            weights[x] = (uint16_t)((weight < 255 ? weight : 255) * WEIGHT_SCALE);
        }
        weigh_row(planes, y, PLANE_WEIGHTED_DEPTH, PLANE_DEPTH);
        weigh_row(planes, y, PLANE_WEIGHTED_STEP, PLANE_STEP);
        weigh_row(planes, y, PLANE_WEIGHTED_EDGE, PLANE_EDGE_DEPTH);
    }
}

/* The units are summed a group at a time, each in a register. */
INLINE void run_layer(const float *weights, const Floats *inputs, int input_count, Floats *units, int unit_count,
                      bool rectified) {
    enum { MOST_IN_GROUP = VECTOR_BYTES == 64 ? 24 : 12 };
    int group = unit_count / (int)divide_up(unit_count, MOST_IN_GROUP);
    while (unit_count % group) group--;
    for (int first = 0; first < unit_count; first += group) {
        Floats sums[MOST_IN_GROUP];
        UNROLLED for (int k = 0; k < group; k++) sums[k] = every_lane(weights[input_count * unit_count + first + k]);
        for (int i = 0; i < input_count; i++) {
            UNROLLED for (int k = 0; k < group; k++) {
                sums[k] = filter_steps(sums[k], weights[i * unit_count + first + k], inputs[i]);
            }
        }
        UNROLLED for (int k = 0; k < group; k++) units[first + k] = rectified ? larger(sums[k], (Floats){0}) : sums[k];
    }
}

INLINE U32s rounded_within(Floats values, float lowest, float highest) {
    Floats above_lowest = smaller(larger(values, every_lane(lowest)), every_lane(highest)) - lowest;
    return truncated(above_lowest + 0.5f) + (uint32_t)(int32_t)lowest;
}

INLINE I32s rule_weights(Floats weights) {
    return (I32s)rounded_within(weights * (float)RULE_WEIGHT_ONE, -127, 127);
}

static void ask_network(Place place, I32s marked, InkRule *rules) {
    CellCases cases;
    Floats first[NETWORK_FIRST];
    Floats second[NETWORK_SECOND];
    Floats outputs[NETWORK_OUTPUTS];
    make_features(place, &cases);
    run_layer(network_first, cases.features, NETWORK_INPUTS, first, NETWORK_FIRST, true);
    run_layer(network_second, first, NETWORK_FIRST, second, NETWORK_SECOND, true);
    run_layer(network_last, second, NETWORK_SECOND, outputs, NETWORK_OUTPUTS, false);
    U32s level = rounded_within(cases.paper - cases.contrast * outputs[OUTPUT_DEPTH], 0, 255) & (U32s)marked;
    I32s fine = rule_weights(outputs[OUTPUT_FINE]) & marked;
    I32s ridge = rule_weights(outputs[OUTPUT_RIDGE]) & marked;
    I32s gradient = rule_weights(outputs[OUTPUT_GRADIENT]) & marked;
    I32s darkest = rule_weights(outputs[OUTPUT_DARKEST]) & marked;
    int64_t count = min64(LANES, place.planes->across - place.x);
    for (int i = 0; i < count; i++)
        rules[i] =
            (InkRule){(uint8_t)level[i], (int8_t)fine[i], (int8_t)ridge[i], (int8_t)gradient[i], (int8_t)darkest[i]};
}

/* Plain paper gets the level 0. */
static void make_rules(const CellPlanes *planes, InkRule *rules) {
    for (Place place = {planes, 0, 0}; place.y < planes->down; place.y++) {
        InkRule *row = rules + place.y * planes->across;
        memset(row, 0, (size_t)planes->across * sizeof *row);
        for (place.x = 0; place.x < planes->across; place.x += LANES) {
            I32s marked = marked_lanes(place);
            bool all_paper = equal_lanes((U32s)marked, (U32s){0}) == (1u << LANES) - 1;
            if (!all_paper) ask_network(place, marked, row + place.x);
        }
    }
}

static void make_cases(const CellPlanes *planes, CellCase *cases) {
    for (Place place = {planes, 0, 0}; place.y < planes->down; place.y++)
        for (place.x = 0; place.x < planes->across; place.x += LANES) {
            CellCases lanes;
            make_features(place, &lanes);
            I32s marked = marked_lanes(place);
            for (int lane = 0; lane < min64(LANES, planes->across - place.x); lane++, cases++) {
                for (int i = 0; i < NETWORK_INPUTS; i++) cases->features[i] = lanes.features[i][lane];
                cases->paper = lanes.paper[lane];
                cases->contrast = lanes.contrast[lane];
                cases->is_marked = marked[lane] != 0;
            }
        }
}

const DocumentLoops PER_ISA(cell_loops) = {divide_by_paper, weigh, make_rules, make_cases};
