/* How libjpeg converts between RGB and YCbCr, and how it enlarges Cb and Cr.
 *
 * Where a sample covers two pixels, it weighs that sample by 3 and its nearer neighbour by 1. Its rounding alternates
 * from pixel to pixel, so that it adds no bias. */
#pragma once

#include "kernels/jpeg/format.h"

/* JFIF's factors, with 16 bits of fraction. Cb and Cr are centred on 0 here. */
enum {
    JPEG_RED_FROM_CR = 91881,
    JPEG_GREEN_FROM_CB = -22554,
    JPEG_GREEN_FROM_CR = -46802,
    JPEG_BLUE_FROM_CB = 116130,
};

/* And the other way. Cb and Cr take away these shares from half of blue or red. They are rounded with just under a
 * half, so that they stay below 256. */
enum {
    JPEG_RED_IN_Y = 19595,
    JPEG_GREEN_IN_Y = 38470,
    JPEG_BLUE_IN_Y = 7471,
    JPEG_RED_IN_CB = 11059,
    JPEG_GREEN_IN_CB = 21709,
    JPEG_GREEN_IN_CR = 27439,
    JPEG_BLUE_IN_CR = 5329,
    JPEG_HALF = 1 << 15,
    JPEG_CHROMA_OFFSET = (128 << 16) + JPEG_HALF - 1,
};

/* Y, Cb or Cr, for components 0 to 2. */
PORTABLE uint32_t jpeg_component_of(uint32_t red, uint32_t green, uint32_t blue, int component) {
    if (component == 0)
        return (JPEG_HALF + JPEG_RED_IN_Y * red + JPEG_GREEN_IN_Y * green + JPEG_BLUE_IN_Y * blue) >> 16;
    if (component == 1)
        return (JPEG_CHROMA_OFFSET - JPEG_RED_IN_CB * red - JPEG_GREEN_IN_CB * green + JPEG_HALF * blue) >> 16;
    return (JPEG_CHROMA_OFFSET + JPEG_HALF * red - JPEG_GREEN_IN_CR * green - JPEG_BLUE_IN_CR * blue) >> 16;
}

/* How chroma is enlarged for one row of pixels. */
typedef struct {
    int last_column;
    bool smooth_across;
    int even_rounding, odd_rounding; /* for even and odd pixels, in sixteenths */
} JpegEnlarging;

PORTABLE JpegEnlarging jpeg_enlarging(int last_column, bool smooth_across, int even_rounding, int odd_rounding) {
    JpegEnlarging how = {last_column, smooth_across, even_rounding, odd_rounding};
    return how;
}

PORTABLE JpegEnlarging jpeg_enlarging_for_row(const JpegScan *scan, int y) {
    int last_column = (int)scan->components[1].width - 1;
    if (!scan->smooth_chroma) return jpeg_enlarging(last_column, false, 0, 0);
    if (scan->chroma_across == 1) return jpeg_enlarging(last_column, false, 4 + y % 2 * 4, 4 + y % 2 * 4);
    if (scan->chroma_down == 1) return jpeg_enlarging(last_column, true, 4, 8);
    return jpeg_enlarging(last_column, true, 8, 7);
}

/* These give the two rows of chroma that row y of the pixels is made from. Without smoothing they are the same. */
PORTABLE int jpeg_nearer_chroma_row(const JpegScan *scan, int y) {
    return y / (int)scan->chroma_down;
}

PORTABLE int jpeg_farther_chroma_row(const JpegScan *scan, int y, int nearer) {
    int step = scan->smooth_chroma && scan->chroma_down == 2 ? y % 2 * 2 - 1 : 0;
    int row = nearer + step;
    row = row > 0 ? row : 0;
    int last = (int)scan->components[1].height - 1;
    return row < last ? row : last;
}
