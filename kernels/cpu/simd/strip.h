/* Small windows need no buffers: a few rows are made together, one vector of each at a time, straight from the input.
 */
#pragma once

#include "kernels/cpu/simd/kernels.h"

enum { MAX_STRIP_ROWS = 8, MAX_STRIP_INPUTS = MAX_STRIP_ROWS + 2 * NETWORK_RADIUS };

typedef struct {
    const uint8_t *in[MAX_STRIP_INPUTS]; /* from `radius` rows above the first output row */
    uint8_t *out;
    int64_t in_stride, out_stride, row_bytes, pixel_bytes;
    int rows; /* to be stored; the last strip of a band computes more */
} Strip;

INLINE Strip strip_at(const StageTask *task, int64_t y, int rows, int radius) {
    Strip strip;
    for (int j = 0; j < rows + 2 * radius; j++) strip.in[j] = input_row(task, y - radius + j);
    strip.out = band_row(&task->out, y);
    strip.in_stride = (int64_t)task->in.stride;
    strip.out_stride = (int64_t)task->out.stride;
    strip.row_bytes = (int64_t)row_bytes(&task->stage.in);
    strip.pixel_bytes = pixel_bytes(&task->stage.in);
    strip.rows = (int)min64(rows, task->out.rows.bottom - y);
    return strip;
}

/* Whether the vector at byte `at` of a row has windows that leave the image. */
INLINE bool at_edge(const Strip *strip, int64_t at, int radius) {
    int64_t reach = radius * strip->pixel_bytes;
    return at < reach || at + VECTOR_BYTES + reach > strip->row_bytes;
}

/* Fills across[0] to across[2 * radius] with a vector of input row j and its neighbours on both sides. Off the edge,
 * a neighbour is the same as the next one inwards. */
INLINE void load_across(const Strip *strip, int j, int64_t at, bool edge, int radius, Bytes *across) {
    const uint8_t *centre = strip->in[j] + at;
    int64_t room = strip->row_bytes - at;
    across[radius] = load_once(centre);
    UNROLLED for (int k = 1; k <= radius; k++) {
        int64_t reach = k * strip->pixel_bytes;
        Bytes left = load_once(centre - reach), right = load_once(centre + (edge ? min64(reach, room) : reach));
        across[radius - k] = edge ? blend(first_bytes(reach - at), across[radius - k + 1], left) : left;
        across[radius + k] = edge ? blend(first_bytes(room - reach), right, across[radius + k - 1]) : right;
    }
}

/* Stores a vector of output row j, but for the bytes of `alpha`, which are copied. */
INLINE void store_result(const Strip *strip, int j, int64_t at, bool edge, int radius, Bytes alpha, Bytes result) {
    if (j >= strip->rows) return;
    result = blend(alpha, load(strip->in[j + radius] + at), result);
    store_within(strip->out + j * strip->out_stride + at, result, edge ? strip->row_bytes - at : VECTOR_BYTES);
}

/* Prefetches the part of the next strip that matches `at`, in the order in which it lies in memory. */
INLINE void prefetch_next(const Strip *strip, int64_t at, int rows, int radius) {
    UNROLLED for (int i = 0; i < rows * VECTOR_BYTES; i += CACHE_LINE) {
        prefetch(strip->in[rows + 2 * radius - 1], strip->in_stride + at * rows + i);
        prefetch(strip->out, rows * strip->out_stride + at * rows + i);
    }
}
