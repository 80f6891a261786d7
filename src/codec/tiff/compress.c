#include "codec/tiff/compress.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <string.h>

#include "codec/tiff/group4.h"

enum { SMALL_LEVEL = 9 };

static void take_differences(const Shape *shape, const uint8_t *restrict row, uint8_t *restrict to) {
    int64_t step = shape->channels, count = shape->width * step;
    memcpy(to, row, (size_t)pixel_bytes(shape));
    if (sample_bytes(shape) == 1) {
        for (int64_t i = step; i < count; i++) to[i] = (uint8_t)(row[i] - row[i - step]);
        return;
    }
    const uint16_t *samples = (const uint16_t *)row;
    for (int64_t i = step; i < count; i++) ((uint16_t *)to)[i] = (uint16_t)(samples[i] - samples[i - step]);
}

/* Replaces `out` with a shorter stream, if libdeflate finds one; on noise it does not. */
static bool deflate_again(const uint8_t *bytes, size_t size, Buffer *out, Error *error) {
    if (!buffer_reserve(out, out->size, error)) return false;
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(SMALL_LEVEL);
    if (!compressor) return FAIL(error, "out of memory (libdeflate)");
    size_t shorter = libdeflate_zlib_compress(compressor, bytes, size, out->data + out->size, out->size);
    libdeflate_free_compressor(compressor);
    memcpy(out->data, out->data + out->size, shorter);
    if (shorter) out->size = shorter;
    return true;
}

static void deflate_fast(uint8_t *bytes, size_t size, uint8_t *work, Buffer *out) {
    struct isal_zstream stream = {0};
    isal_deflate_stateless_init(&stream);
    stream.level = 1;
    stream.level_buf = work;
    stream.level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    stream.gzip_flag = IGZIP_ZLIB;
    stream.end_of_stream = true;
    stream.next_in = bytes;
    stream.avail_in = (uint32_t)size;
    stream.next_out = out->data;
    stream.avail_out = (uint32_t)min64((int64_t)out->capacity, UINT32_MAX);
    out->size = isal_deflate_stateless(&stream) == COMP_OK ? stream.total_out : 0;
}

bool tiff_compress(const Shape *shape, const Band *band, bool small, Piece *piece, Error *error) {
    if (shape->bilevel) return group4_encode(shape, band, piece, error);
    size_t stride = row_bytes(shape), size = stride * (size_t)row_count(band->rows);
    if (size > INT32_MAX) return FAIL(error, "cannot encode TIFF: a strip would pass 2 GiB");
    uint8_t *work = buffer_scratch(&piece->scratch, ISAL_DEF_LVL1_DEFAULT + size, error);
    /* ISA-L falls back on stored blocks, as libdeflate does, and has no bound of its own. */
    if (!work || !buffer_reserve(&piece->bytes, libdeflate_zlib_compress_bound(NULL, size), error)) return false;
    uint8_t *differences = work + ISAL_DEF_LVL1_DEFAULT;
    for (int64_t y = 0; y < row_count(band->rows); y++)
        take_differences(shape, band_row(band, band->rows.top + y), differences + (size_t)y * stride);
    deflate_fast(differences, size, work, &piece->bytes);
    if (!piece->bytes.size) return FAIL(error, "cannot encode TIFF: Deflate failed");
    return !small || deflate_again(differences, size, &piece->bytes, error);
}
