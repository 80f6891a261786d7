/* The host's view of STAGE_INK_RULES' result. */
#pragma once

#include "base/memory.h"
#include "kernels/math/ink_rules.h"

typedef struct {
    int64_t across, down;
    Band result;
    PageFigures page;
} CellPlanes;

static inline CellPlanes cell_planes(const Shape *page, const Band *result) {
    CellPlanes planes = {
        .across = divide_up(page->width, CELL_SIDE), .down = divide_up(page->height, CELL_SIDE), .result = *result};
    memcpy(&planes.page, result_figures(result->data, planes.across), sizeof planes.page);
    return planes;
}

/* Only for the planes that the result has. */
static inline const uint8_t *plane_row(const CellPlanes *planes, int plane, int64_t y) {
    return result_plane(band_row(&planes->result, y), planes->across, plane);
}

static inline uint8_t plane_at(const CellPlanes *planes, int plane, int64_t x, int64_t y) {
    return plane_row(planes, plane, y)[x];
}
