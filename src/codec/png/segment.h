/* Rows that are filtered and deflated on their own. The deflate blocks of a segment end on a byte and never refer to
 * earlier data, and its first row's filter needs no row above, so segments join into one stream. */
#pragma once

#include "base/input.h"
#include "codec/png/encode.h"

typedef struct {
    const EncodeLoops *loops;
    const uint8_t *rows; /* as PNG stores them */
    size_t stride, bytes;
    int64_t count;
    int step;
    bool packed;       /* has 8 pixels a byte */
    bool last;         /* ends the stream */
    uint8_t *filtered; /* png_filtered_bytes, and ENCODE_BLOCK of slack */
} Segment;

static inline size_t png_filtered_bytes(const Segment *segment) {
    return (segment->bytes + 1) * (size_t)segment->count;
}

/* Filters row y into its place in `filtered`, and returns that. It spoils the start of the next row's place. */
static inline uint8_t *png_filter_row(const Segment *segment, int64_t y, PngFilter filter) {
    const uint8_t *row = segment->rows + (size_t)y * segment->stride;
    uint8_t *to = segment->filtered + (size_t)y * (segment->bytes + 1);
    *to = !y && filter > FILTER_SUB ? FILTER_SUB : filter;
    segment->loops->filter(*to, row, y ? row - segment->stride : row, segment->bytes, segment->step, to + 1);
    return to;
}

static inline void png_filter_rows(const Segment *segment, PngFilter filter) {
    for (int64_t y = 0; y < segment->count; y++) png_filter_row(segment, y, filter);
    memset(segment->filtered + png_filtered_bytes(segment), 0, ENCODE_BLOCK); /* vector loops look there */
}

/* Of two codings, from `start` and from `middle` to the end, leaves the shorter. Returns whether that is the second. */
static inline bool png_keep_shorter(Buffer *out, size_t start, size_t middle) {
    size_t second = out->size - middle;
    bool shorter = second < middle - start;
    if (shorter) memcpy(out->data + start, out->data + middle, second);
    out->size = shorter ? start + second : middle;
    return shorter;
}

/* Appends the segment's deflate blocks, and leaves what they hold in `filtered`. */
typedef bool SegmentCoder(const Segment *segment, Buffer *out, Error *error);

SegmentCoder png_code_fast, png_code_small;
