/* Conversion of Lab, relative to D50, to sRGB. It gives Little CMS's relative colorimetric result but for rounding.
 * That library is either slow at it, or uses a table that is wrong by many levels near the edge of sRGB. */
#pragma once

#include "kernels/portable.h"

enum { LAB_MOST_PIXELS = 256 };

/* The two forms of TIFF. */
typedef enum {
    LAB_CIE, /* a and b are signed */
    LAB_ICC, /* a and b are unsigned, with 0 in the middle */
} LabForm;

/* Replaces the L, a and b of `count` pixels by their red, green and blue. `maxval` is 255 or 65535. For any thread. */
void lab_to_srgb(LabForm form, uint32_t maxval, uint16_t samples[3][LAB_MOST_PIXELS], int count);
