#include "codec/affine.h"

#include <assert.h>
#include <math.h>

/* Dividing by the longer side keeps the square in range, and the length exact along an axis. */
double point_length(Point point) {
    double longer = fmax(fabs(point.x), fabs(point.y));
    double shorter = fmin(fabs(point.x), fabs(point.y));
    if (shorter == 0) return longer;
    double ratio = shorter / longer;
    return longer * sqrt(1 + ratio * ratio);
}

Point affine_apply(Affine map, Point point) {
    return (Point){map.xx * point.x + map.xy * point.y + map.x0, map.yx * point.x + map.yy * point.y + map.y0};
}

Affine affine_then(Affine first, Affine second) {
    Point origin = affine_apply(second, (Point){first.x0, first.y0});
    return (Affine){.xx = second.xx * first.xx + second.xy * first.yx,
                    .xy = second.xx * first.xy + second.xy * first.yy,
                    .x0 = origin.x,
                    .yx = second.yx * first.xx + second.yy * first.yx,
                    .yy = second.yx * first.xy + second.yy * first.yy,
                    .y0 = origin.y};
}

Affine affine_inverse(Affine map) {
    double determinant = map.xx * map.yy - map.xy * map.yx;
    assert(determinant != 0);
    Affine inverse = {.xx = map.yy / determinant,
                      .xy = -map.xy / determinant,
                      .yx = -map.yx / determinant,
                      .yy = map.xx / determinant};
    Point origin = affine_apply(inverse, (Point){-map.x0, -map.y0});
    inverse.x0 = origin.x;
    inverse.y0 = origin.y;
    return inverse;
}

Affine affine_between_centres(Affine map) {
    Point centre = affine_apply(map, (Point){0.5, 0.5});
    Affine shifted = map;
    shifted.x0 = centre.x - 0.5;
    shifted.y0 = centre.y - 0.5;
    return shifted;
}

bool affine_keeps_axes(Affine map) {
    return map.xy == 0 && map.yx == 0;
}

bool affine_swaps_axes(Affine map) {
    return map.xx == 0 && map.yy == 0;
}

Affine affine_to_stored(int orientation, int64_t width, int64_t height) {
    /* The directions in which the upright x and y run in the stored picture. */
    static const Affine TURNS[9] = {
        [0] = {.xx = 1, .yy = 1},   [1] = {.xx = 1, .yy = 1},   [2] = {.xx = -1, .yy = 1},
        [3] = {.xx = -1, .yy = -1}, [4] = {.xx = 1, .yy = -1},  [5] = {.xy = 1, .yx = 1},
        [6] = {.xy = 1, .yx = -1},  [7] = {.xy = -1, .yx = -1}, [8] = {.xy = -1, .yx = 1},
    };
    assert(orientation >= 0 && orientation < (int)COUNT_OF(TURNS));
    Affine turn = TURNS[orientation];
    Point diagonal = affine_apply(turn, (Point){(double)width, (double)height});
    if (diagonal.x < 0) turn.x0 = -diagonal.x;
    if (diagonal.y < 0) turn.y0 = -diagonal.y;
    return turn;
}
