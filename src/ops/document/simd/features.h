/* The features of LANES neighbouring cells. Most are depths and steps over the depth of the darkest ink next to the
 * cell, so that faded ink looks like fresh. Only operations that IEEE 754 defines exactly are used. */
#pragma once

#include <assert.h>

#include "kernels/cpu/simd/floats.h"
#include "ops/document/loops.h"

/* A CellCase in each lane. */
typedef struct {
    Floats features[NETWORK_INPUTS];
    Floats paper, contrast;
} CellCases;

typedef struct {
    const CellPlanes *planes;
    int64_t x, y;
} Place;

INLINE Floats every_lane(float value) {
    return (Floats){0} + value;
}

INLINE Floats larger(Floats a, Floats b) {
#ifdef X86
    return X86(max_ps)(a, b);
#else
    return (Floats)blend_lanes(a > b, (U32s)a, (U32s)b);
#endif
}

INLINE Floats smaller(Floats a, Floats b) {
    return -larger(-a, -b);
}

/* Lanes beyond a row's end get what follows it in memory. */
INLINE Floats plane_lanes(Place place, int plane) {
    int size = plane < PLANE_WEIGHT ? 1 : 2;
    return to_floats(load_samples(plane_row(place.planes, plane, place.y) + place.x * size, size));
}

/* A cell is plain paper if nothing next to it is even a small part as dark as the page's ink. */
INLINE I32s marked_lanes(Place place) {
    float faintest = fmaxf(0.12f * place.planes->ink.depth, 3);
    return plane_lanes(place, PLANE_MOST_DEPTH_3) > faintest;
}

/* Takes a ratio into the range from 0 to 1, so that no page can give the network a wild input. The denominator is above
 * 0. */
INLINE Floats bounded_ratio(Floats numerator, Floats denominator) {
    return numerator / (denominator + numerator);
}

INLINE Floats cells_to_border(Place place) {
    const CellPlanes *planes = place.planes;
    Floats x = to_floats(lane_numbers() + (uint32_t)place.x);
    Floats sideways = larger(smaller(x, (float)(planes->across - 1) - x), (Floats){0});
    return smaller(sideways, every_lane((float)min64(place.y, planes->down - 1 - place.y)));
}

INLINE void make_features(Place place, CellCases *cases) {
    const CellPlanes *page = place.planes;
    Floats paper = plane_lanes(place, PLANE_PAPER);
    Floats unit = larger(plane_lanes(place, PLANE_MOST_DEPTH_3), every_lane(0.25f * page->ink.depth));
    Floats contrast = unit * (paper + (float)DARK_OFFSET) * (1.0f / 255);
    Floats per_unit = 1 / unit;
    Floats *next = cases->features;

    /* The cell itself, and its nearest neighbours. */
    static const int shares[] = {
        PLANE_DEPTH, PLANE_MEAN_DEPTH,    PLANE_EDGE_DEPTH,  PLANE_STEP,         PLANE_RIDGE,
        PLANE_SLOPE, PLANE_LEAST_DEPTH_3, PLANE_MOST_STEP_3, PLANE_MOST_RIDGE_3, PLANE_AVERAGE_MEAN_DEPTH_3};
    UNROLLED for (size_t i = 0; i < COUNT_OF(shares); i++) *next++ = plane_lanes(place, shares[i]) * per_unit;
    *next++ = (paper - plane_lanes(place, CELL_HIGH)) / contrast;
    *next++ = bounded_ratio(plane_lanes(place, CELL_ROUGHNESS), contrast);
    Floats per_weight = (float)WEIGHT_SCALE / larger(plane_lanes(place, PLANE_WEIGHT_3) * unit, unit);
    *next++ = plane_lanes(place, PLANE_WEIGHTED_DEPTH_3) * per_weight;
    *next++ = plane_lanes(place, PLANE_WEIGHTED_STEP_3) * per_weight;
    *next++ = plane_lanes(place, PLANE_WEIGHTED_EDGE_3) * per_weight;

    /* The strokes and the noise further away. Ink from the back is paler and softer than that of the front. */
    static const int wider[] = {PLANE_MOST_DEPTH_5, PLANE_MOST_STEP_5, PLANE_AVERAGE_SLOPE_7,
                                PLANE_AVERAGE_LEAST_STEP_7};
    UNROLLED for (size_t i = 0; i < COUNT_OF(wider); i++) *next++ = bounded_ratio(plane_lanes(place, wider[i]), unit);
    Floats weight_7 = larger(plane_lanes(place, PLANE_WEIGHT_7), every_lane(1)) * unit * (1.0f / WEIGHT_SCALE);
    *next++ = bounded_ratio(plane_lanes(place, PLANE_WEIGHTED_DEPTH_7), weight_7);
    *next++ = bounded_ratio(plane_lanes(place, PLANE_WEIGHTED_STEP_7), weight_7);
    *next++ = bounded_ratio(plane_lanes(place, PLANE_WEIGHTED_EDGE_7), weight_7);
    Floats weight_21 = larger(plane_lanes(place, PLANE_WEIGHT_21), every_lane(1)) * unit * (1.0f / WEIGHT_SCALE);
    *next++ = bounded_ratio(plane_lanes(place, PLANE_WEIGHTED_DEPTH_21), weight_21);
    *next++ = bounded_ratio(plane_lanes(place, PLANE_WEIGHTED_STEP_21), weight_21);

    /* How dense the strokes are, and how mottled the paper between them is. */
    static const int densities[] = {PLANE_WEIGHT_3, PLANE_WEIGHT_7, PLANE_WEIGHT_21};
    UNROLLED for (size_t i = 0; i < COUNT_OF(densities); i++) {
        *next++ = bounded_ratio(plane_lanes(place, densities[i]), every_lane(30 * WEIGHT_SCALE));
    }
    *next++ = bounded_ratio(2 * plane_lanes(place, PLANE_AVERAGE_LEAST_DEPTH_7), unit);

    /* The paper, which tells of stains, very bold strokes and the sheet's edge. */
    *next++ = bounded_ratio(larger(paper - plane_lanes(place, PLANE_MEAN_PAPER_7), (Floats){0}), contrast);
    *next++ = bounded_ratio(larger(plane_lanes(place, PLANE_PAPER_15) - paper, (Floats){0}), contrast);
    *next++ = bounded_ratio(plane_lanes(place, PLANE_PAPER_RANGE_3), contrast);
    *next++ = smaller(paper * (1 / (page->paper + 1)), every_lane(1.2f));
    *next++ = bounded_ratio(cells_to_border(place), every_lane(6));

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
