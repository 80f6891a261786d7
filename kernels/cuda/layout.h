/* How a band lies in device memory: every row starts at a multiple of ROW_ALIGNMENT and is padded to one. Kernels may
 * read and overwrite the padding, so odd widths cost nothing, and they touch nothing beyond it. */
#pragma once

#include "kernels/band.h"

enum { ROW_ALIGNMENT = 16 };

/* The least stride. Any larger multiple of ROW_ALIGNMENT will do too. */
PORTABLE size_t device_stride(const Shape *shape) {
    return (row_bytes(shape) + ROW_ALIGNMENT - 1) & -(size_t)ROW_ALIGNMENT;
}
