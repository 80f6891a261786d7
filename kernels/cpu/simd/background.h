/* Fills runs of pixels with one colour, by copying from a line of it. */
#pragma once

#include "kernels/cpu/simd/kernels.h"

enum { BACKGROUND_PIXELS = 1024 };

typedef struct {
    uint8_t *line;
    int64_t pixel_bytes;
} Background;

/* Takes the line from the scratch, for runs within a row of this shape. */
INLINE Background background_of(const Shape *shape, const uint32_t *colour, Scratch *scratch) {
    int64_t size = pixel_bytes(shape);
    int64_t line_bytes = min64(BACKGROUND_PIXELS, shape->width) * size;
    uint8_t *line = scratch_take(scratch, line_bytes, 0);
    for (int c = 0; line && c < shape->channels; c++) sample_set(shape, line, c, colour[c]);
    for (int64_t done = size; line && done < line_bytes; done *= 2)
        memcpy(line + done, line, (size_t)min64(done, line_bytes - done));
    return (Background){line, size};
}

/* Fills the pixels of a row from `left` to `right` - 1. */
INLINE void fill_background(Background background, uint8_t *row, int64_t left, int64_t right) {
    int64_t size = background.pixel_bytes;
    for (int64_t x = left; x < right; x += BACKGROUND_PIXELS)
        memcpy(row + x * size, background.line, (size_t)(min64(BACKGROUND_PIXELS, right - x) * size));
}
