/* Finds and encodes MCUs of one colour, as margins and blank paper have. They need no transform, since each of their
 * blocks has only a DC coefficient. */
#pragma once

#include "codec/jpeg/interval_coder.h"
#include "kernels/band.h"

/* These two take the columns from `left` to `right` - 1 of a row of MCUs. `left` is at the start of an MCU, and `right`
 * at the end of one or of the picture. They return how many columns at the start, or at the end, lie in MCUs that all
 * have one colour. */
int64_t jpeg_flat_start(JpegForm form, const Band *band, int64_t left, int64_t right);
int64_t jpeg_flat_end(JpegForm form, const Band *band, int64_t left, int64_t right);

/* Writes the MCUs for so many columns, which have the colour of this pixel. */
void jpeg_put_flat_mcus(const JpegIntervalCoder *coder, const uint8_t *pixel, int64_t columns,
                        JpegIntervalState *state);
