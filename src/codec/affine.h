/* Arithmetic on the maps from one picture to another. */
#pragma once

#include "codec/change.h"

typedef struct {
    double x, y;
} Point;

/* The distance from (0, 0). The C library's hypot rounds differently from one version and processor to the next, and a
 * program that is linked with glibc 2.35's does not start with an older one. */
double point_length(Point point);

Point affine_apply(Affine map, Point point);

/* The map that applies `first` and then `second`. */
Affine affine_then(Affine first, Affine second);

Affine affine_inverse(Affine map);

/* The same map for coordinates in which (0, 0) is the centre of the first pixel, not its corner. */
Affine affine_between_centres(Affine map);

/* Whether rows stay rows and columns stay columns. */
bool affine_keeps_axes(Affine map);

/* Whether rows become columns and columns rows. */
bool affine_swaps_axes(Affine map);

/* From a place in an upright picture of this size to that place as it was stored under EXIF's orientation, or 0. */
Affine affine_to_stored(int orientation, int64_t width, int64_t height);
