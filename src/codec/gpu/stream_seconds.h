/* What a block of threads may take to decompress one stream, as in backend/gpu/watchdog.h. */
#pragma once

#include <math.h>
#include <stdint.h>

/* For any coding, by the larger of a stream's two sizes. */
static inline double stream_seconds(int64_t coded_bytes, int64_t decoded_bytes) {
    return fmax((double)coded_bytes, (double)decoded_bytes) * 5e-9;
}

/* Inflating goes on with a stream that needs a step for every 96 bytes, and a step may take 5 microseconds. */
static inline double deflate_stream_seconds(int64_t coded_bytes, int64_t decoded_bytes) {
    return fmax((double)coded_bytes * 55e-9, stream_seconds(coded_bytes, decoded_bytes));
}
