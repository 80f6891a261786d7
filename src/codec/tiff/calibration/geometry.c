#include "codec/tiff/calibration/geometry.h"

Point change_pixel_size(const Change *change, Point size) {
    const Affine *map = &change->to_source;
    Point across = {map->xx * size.x, map->yx * size.y};
    Point down = {map->xy * size.x, map->yy * size.y};
    return (Point){point_length(across), point_length(down)};
}

void change_include_orientation(Change *change, int orientation) {
    Affine to_stored = affine_to_stored(orientation, change->from.width, change->from.height);
    change->to_source = affine_then(change->to_source, to_stored);
    if (!affine_swaps_axes(to_stored)) return;
    int64_t upright_width = change->from.width;
    change->from.width = change->from.height;
    change->from.height = upright_width;
}

bool change_keeps_bands(const Change *change) {
    return change->to.channels == change->from.channels &&
           colour_channels(&change->to) == colour_channels(&change->from);
}

int change_band(const Change *change, int64_t band) {
    if (band < 0 || band >= change->from.channels) return -1;
    if (change->channel >= 0) return band == change->channel ? 0 : -1;
    if (change_keeps_bands(change)) return (int)band;
    int colours = colour_channels(&change->from);
    return colours == colour_channels(&change->to) && band < colours ? (int)band : -1;
}
