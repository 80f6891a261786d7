#include "codec/metadata/adaptation.h"

#include <math.h>

static Affine scaling(double x, double y) {
    return (Affine){.xx = x, .yy = y};
}

Adaptation adaptation_of(Metadata *metadata, const Change *change, const MetadataRules *rules) {
    const Shape *from = &change->from;
    const Shape *to = &change->to;
    int orientation = metadata->applied_orientation;
    Affine turn = affine_inverse(affine_to_stored(orientation, 1, 1));
    bool swapped = affine_swaps_axes(turn);
    Affine to_upright = affine_then(turn, scaling((double)from->width, (double)from->height));
    Affine to_result = affine_then(to_upright, affine_inverse(change->to_source));
    bool same_geometry = orientation <= 1 && change_keeps_geometry(change);
    return (Adaptation){
        .change = change,
        .in_place = rules->in_place,
        .keep_private = rules->keep_private || rules->in_place,
        .same_geometry = same_geometry,
        .same_resolution = same_geometry && rules->dpi == 0,
        .same_samples = from->channels == to->channels && from->maxval == to->maxval && from->bilevel == to->bilevel &&
                        !metadata->colours_converted,
        .stored_width = (double)(swapped ? from->height : from->width),
        .stored_height = (double)(swapped ? from->width : from->height),
        .from_stored = affine_then(to_result, scaling(1 / (double)to->width, 1 / (double)to->height)),
        .remarks = &metadata->remarks,
    };
}

/* Cuts a stretch down to what lies between 0 and 1. False if nothing does, or it is not a number. */
static bool clip(double *centre, double *length) {
    double start = *centre - *length / 2;
    double end = *centre + *length / 2;
    if (!(start <= 1 && end >= 0 && start <= end)) return false;
    start = fmax(start, 0);
    end = fmin(end, 1);
    *centre = (start + end) / 2;
    *length = end - start;
    return true;
}

bool adaptation_move_region(const Adaptation *adaptation, Region *region) {
    const Affine *map = &adaptation->from_stored;
    Region stored = *region;
    region->centre = affine_apply(*map, stored.centre);
    region->width = fabs(map->xx) * stored.width + fabs(map->xy) * stored.height;
    region->height = fabs(map->yx) * stored.width + fabs(map->yy) * stored.height;
    return clip(&region->centre.x, &region->width) && clip(&region->centre.y, &region->height);
}

/* Steps to the units of length, for a step that crosses this many of the source's pixels along each side. */
static double steps_per_unit(double across, double down, double x, double y) {
    if (down == 0) return x / fabs(across);
    if (across == 0) return y / fabs(down);
    return 1 / point_length((Point){across / x, down / y});
}

void scale_resolution(const Affine *to_source, double *x, double *y) {
    if (!(*x > 0 && *y > 0)) return;
    double new_x = steps_per_unit(to_source->xx, to_source->yx, *x, *y);
    *y = steps_per_unit(to_source->xy, to_source->yy, *x, *y);
    *x = new_x;
}

void adaptation_scale_resolution(const Adaptation *adaptation, double *x, double *y) {
    const Shape *to = &adaptation->change->to;
    Affine to_fractions = scaling(1 / (double)to->width, 1 / (double)to->height);
    Affine to_stored = affine_then(affine_then(to_fractions, affine_inverse(adaptation->from_stored)),
                                   scaling(adaptation->stored_width, adaptation->stored_height));
    scale_resolution(&to_stored, x, y);
}
