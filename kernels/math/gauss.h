/* What STAGE_GAUSS has in its table, and how a wide Gaussian is summed without taking each of its taps.
 *
 * Along an axis, results are made in runs of GAUSS_RUN, which start at multiples of that. The inputs are cut into
 * groups of the same length: group g starts at g * GAUSS_RUN - radius. So the windows of run r start in group r, all
 * cover groups r + 1 to r + whole_groups(), and end among the inputs after those.
 *
 * Over so short a distance a wide bell is nearly a polynomial, which its values at a few nodes determine. So:
 *
 * 1. Each input is shared out among the nodes of its group, by `shares`. That gives the group's sums.
 * 2. Each node of a run weighs the sums of its whole groups, by `between`.
 * 3. Each result weighs the nodes of its run, by `shares` again. It then takes the inputs of its window that lie before
 *    and after the whole groups, by their own taps.
 *
 * Each of these sums starts from 0 and takes its terms first to last, by filter_step. Nothing outside a window enters
 * its sum, not even to be taken away again. That matters with alpha, where faint pixels alone may decide the colour. */
#pragma once

#include "kernels/stage.h"

enum {
    GAUSS_RUN = 16,
    MIN_GAUSS_NODES = 3,
    MAX_GAUSS_NODES = 10,
    WIDE_GAUSS_RADIUS = 31, /* Under this, the nodes would be so many that they saved little. */
};

/* The table of a wide Gaussian starts with this, which is followed by `between`. */
typedef struct {
    float ends[2 * GAUSS_RUN]; /* the first taps, and so the last ones backwards */
    float shares[MAX_GAUSS_NODES][GAUSS_RUN];
} WideTaps;

/* Without a table, a Gaussian of any radius is summed tap by tap. */
PORTABLE bool gauss_is_wide(const Stage *stage) {
    return stage->kind == STAGE_GAUSS && stage->radius >= WIDE_GAUSS_RADIUS && stage->table.bytes;
}

PORTABLE int whole_groups(int radius) {
    return (2 * radius + 1) / GAUSS_RUN - 1;
}

/* The fewest nodes by which no image can be more than a quarter of a level off, for a deviation of about a third of the
 * radius. With alpha that needs every weight to be right in proportion to itself; without, only the sum of the errors
 * counts. tests/unit/gaussian.c checks this for every radius. */
PORTABLE int gauss_nodes(const Stage *stage) {
    enum { NEVER = INT32_MAX };
    /* The radii from which 3 nodes are enough, then 4, and so on: without alpha, and with it. */
    const int enough_from[2][2][MAX_GAUSS_NODES - MIN_GAUSS_NODES] = {
        {{91, 46}, {270, 97, 52, 40}},                                   /* 8 bits */
        {{NEVER, 181, 88, 55, 38}, {NEVER, NEVER, 139, 92, 58, 43, 34}}, /* 16 bits */
    };
    const int *radii = enough_from[sample_bytes(&stage->in) - 1][has_alpha(&stage->in)];
    int nodes = MIN_GAUSS_NODES;
    while (nodes < MAX_GAUSS_NODES && stage->radius < radii[nodes - MIN_GAUSS_NODES]) nodes++;
    return nodes;
}

/* The sums of a run's whole groups are counted group by group. Node a weighs sum i by between[i * nodes + a]. */
PORTABLE const float *between_taps(const WideTaps *taps) {
    return (const float *)(taps + 1);
}

PORTABLE size_t wide_taps_bytes(const Stage *stage) {
    size_t nodes = (size_t)gauss_nodes(stage);
    return sizeof(WideTaps) + (size_t)whole_groups(stage->radius) * nodes * nodes * sizeof(float);
}

/* The table may end with boxes. The pixels outside them are then of no use, and a kernel need not make them. */
PORTABLE size_t wanted_boxes_offset(const Stage *stage) {
    return gauss_is_wide(stage) ? wide_taps_bytes(stage) : 0;
}
