/* What is known of the cells of a page and of their surroundings, as images with a sample for each cell. */
#pragma once

#include "base/memory.h"
#include "kernels/math/cells.h"

/* The CellMeasures come first, and then these. A number in a name is the side of a window, in cells. */
enum {
    /* Levels of the paper, from closings that remove ever wider strokes. */
    PLANE_HIGHEST_5 = CELL_MEASURES,
    PLANE_PAPER,
    PLANE_PAPER_RANGE_3,
    PLANE_PAPER_15,
    PLANE_MEAN_PAPER_7, /* from the means, so that noise does not raise it */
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
    PLANE_AVERAGE_LEAST_STEP_7,
    PLANE_AVERAGE_LEAST_DEPTH_7,
    PLANE_SPARE,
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
    PLANE_BYTES_A_CELL = PLANE_WEIGHT - CELL_MEASURES + 2 * (PLANES - PLANE_WEIGHT),
};

typedef struct {
    float depth, step;
} InkStrength;

typedef struct {
    int64_t across, down;
    Band of[PLANES];
    /* Of the page as a whole. Steps and depths are in 255ths of the paper's level. */
    float paper;
    float noise;               /* the step of a cell of plain paper */
    InkStrength ink;           /* of a typical marked cell, or a little more than noise if there is none */
    InkStrength strongest_ink; /* which differs from that where the back shows more writing than the front has */
    float weak_share;          /* of the marks that are clear of the noise, those too weak to be typical ink */
    Buffer memory;
} CellPlanes;

static inline uint8_t *plane_row(const CellPlanes *planes, int plane, int64_t y) {
    return band_row(&planes->of[plane], y);
}

/* For the planes of bytes. */
static inline uint8_t plane_at(const CellPlanes *planes, int plane, int64_t x, int64_t y) {
    return plane_row(planes, plane, y)[x];
}
