#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include "codec/png/segment.h"

enum {
    TRIAL_LEVEL = 3,
    FINAL_LEVEL = 10, /* libdeflate's first that plans its matches ahead: 5% smaller than 9, in 1.4 times as long */
    ZLIB_MEMORY_LEVEL = 8,
};

/* As libpng does, gives each row the filter that leaves its bytes nearest to 0. */
static void filter_adaptively(const Segment *segment) {
    for (int64_t y = 0; y < segment->count; y++) {
        PngFilter best = FILTER_NONE;
        uint64_t least = UINT64_MAX;
        for (PngFilter filter = FILTER_NONE; filter < FILTER_COUNT; filter++) {
            uint64_t magnitude = segment->loops->magnitude(png_filter_row(segment, y, filter) + 1, segment->bytes);
            if (magnitude < least) least = magnitude, best = filter;
        }
        png_filter_row(segment, y, best);
    }
}

/* FILTER_COUNT stands for a choice row by row. */
static void apply(const Segment *segment, PngFilter filter) {
    if (filter == FILTER_COUNT)
        filter_adaptively(segment);
    else
        png_filter_rows(segment, filter);
}

/* Leaves the blocks just past the end of `out`. */
static bool compress_at(int level, const Segment *segment, Buffer *out, size_t *size, Error *error) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    if (!compressor) return FAIL(error, "out of memory");
    size_t plain = png_filtered_bytes(segment), room = libdeflate_deflate_compress_bound(compressor, plain);
    bool reserved = buffer_reserve(out, room, error);
    if (reserved)
        *size = libdeflate_deflate_compress(compressor, segment->filtered, plain, out->data + out->size, room);
    libdeflate_free_compressor(compressor);
    return reserved;
}

/* Finds the bits at which the last block starts and ends. Of our libraries, only zlib tells. */
static bool find_last_block(Bytes blocks, size_t *start, size_t *end, Error *error) {
    enum { UNUSED_BITS = 63, IN_LAST_BLOCK = 64, BETWEEN_BLOCKS = 128 }; /* in data_type */
    uint8_t dropped[32 << 10];
    z_stream stream = {.next_in = blocks.data, .avail_in = (uInt)blocks.size};
    int status = inflateInit2(&stream, -MAX_WBITS);
    for (*start = *end = 0; status == Z_OK;) {
        stream.next_out = dropped;
        stream.avail_out = sizeof dropped;
        status = inflate(&stream, Z_BLOCK);
        if (!(stream.data_type & BETWEEN_BLOCKS)) continue;
        *start = *end;
        *end = 8 * stream.total_in - (size_t)(stream.data_type & UNUSED_BITS);
        if (stream.data_type & IN_LAST_BLOCK) break;
    }
    inflateEnd(&stream);
    return status == Z_OK || FAIL(error, "zlib cannot inflate: %s", zError(status));
}

/* libdeflate only makes whole streams. This clears the mark of the last block, and ends on a byte with an empty stored
 * block, whose three bits of header are zeros like the padding. */
static bool reopen_stream(Buffer *out, size_t from, Error *error) {
    static const uint8_t header_and_length[] = {0, 0, 0, 0xFF, 0xFF};
    size_t start, end;
    if (!find_last_block((Bytes){out->data + from, out->size - from}, &start, &end, error)) return false;
    out->data[from + start / 8] &= (uint8_t) ~(1 << start % 8);
    bool header_fits = -end % 8 >= 3;
    return buffer_append(out, header_and_length + header_fits, sizeof header_and_length - header_fits, error);
}

static bool choose_filter(const Segment *segment, Buffer *out, PngFilter *best, Error *error) {
    static const PngFilter candidates[] = {FILTER_NONE, FILTER_UP, FILTER_PAETH, FILTER_COUNT};
    for (size_t i = 0, size, least = SIZE_MAX; i < COUNT_OF(candidates); i++) {
        apply(segment, candidates[i]);
        if (!compress_at(TRIAL_LEVEL, segment, out, &size, error)) return false;
        if (size < least) least = size, *best = candidates[i];
    }
    return true;
}

static bool code_with_libdeflate(const Segment *segment, PngFilter filter, Buffer *out, Error *error) {
    size_t size, start = out->size;
    apply(segment, filter);
    if (!compress_at(FINAL_LEVEL, segment, out, &size, error)) return false;
    out->size += size;
    return segment->last || reopen_stream(out, start, error);
}

/* libpng's own settings, which beat libdeflate by a few percent on grain and on blank pages. */
static bool code_as_libpng(const Segment *segment, Buffer *out, Error *error) {
    enum { FLUSH_BYTES = 8 };
    apply(segment, segment->packed ? FILTER_NONE : FILTER_COUNT);
    z_stream stream = {.next_in = segment->filtered, .avail_in = (uInt)png_filtered_bytes(segment)};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, ZLIB_MEMORY_LEVEL,
                     segment->packed ? Z_DEFAULT_STRATEGY : Z_FILTERED) != Z_OK)
        return FAIL(error, "out of memory");
    stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in) + FLUSH_BYTES;
    bool coded = buffer_reserve(out, stream.avail_out, error);
    if (coded) {
        stream.next_out = out->data + out->size;
        int status = deflate(&stream, segment->last ? Z_FINISH : Z_SYNC_FLUSH);
        coded = (status >= Z_OK && stream.avail_out) || FAIL(error, "zlib cannot deflate: %s", zError(status));
        out->size += stream.total_out;
    }
    deflateEnd(&stream);
    return coded;
}

bool png_code_small(const Segment *segment, Buffer *out, Error *error) {
    PngFilter filter = FILTER_NONE;
    size_t start = out->size;
    if (!choose_filter(segment, out, &filter, error) || !code_with_libdeflate(segment, filter, out, error))
        return false;
    size_t middle = out->size;
    if (!code_as_libpng(segment, out, error)) return false;
    if (!png_keep_shorter(out, start, middle)) apply(segment, filter);
    return true;
}
