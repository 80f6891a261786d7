#include "codec/png/encode.h"

#include <stdlib.h>

static inline __attribute__((always_inline)) void filter_bytes(PngFilter filter, const uint8_t *restrict row,
                                                               const uint8_t *restrict above, size_t bytes, size_t step,
                                                               uint8_t *restrict to) {
    for (size_t i = 0; i < step; i++) to[i] = row[i] - png_predict(filter, 0, above[i], 0);
    size_t end = step + (size_t)round_up((int64_t)(bytes - step), ENCODE_BLOCK); /* leaves no scalar tail */
    for (size_t i = step; i < end; i++) to[i] = row[i] - png_predict(filter, row[i - step], above[i], above[i - step]);
}

static void filter_row(PngFilter filter, const uint8_t *row, const uint8_t *above, size_t bytes, int step,
                       uint8_t *to) {
    switch (filter) {
    case FILTER_SUB: filter_bytes(FILTER_SUB, row, row, bytes, (size_t)step, to); break;
    case FILTER_UP: filter_bytes(FILTER_UP, row, above, bytes, 0, to); break;
    case FILTER_AVERAGE: filter_bytes(FILTER_AVERAGE, row, above, bytes, (size_t)step, to); break;
    case FILTER_PAETH: filter_bytes(FILTER_PAETH, row, above, bytes, (size_t)step, to); break;
    default: memcpy(to, row, bytes);
    }
}

static uint64_t magnitude(const uint8_t *bytes, size_t count) {
    enum { PART = 1 << 16 };
    uint64_t total = 0;
    for (size_t start = 0; start < count; start += PART) {
        int sum = 0;
        for (size_t i = start, end = (size_t)min64((int64_t)count, (int64_t)start + PART); i < end; i++)
            sum += abs((uint8_t)(bytes[i] ^ 128) - 128);
        total += (uint64_t)sum;
    }
    return total;
}

static void put_literals(BitWriter *writer, const uint16_t *codes, const uint8_t *lengths, const uint8_t *bytes,
                         size_t count) {
    BitWriter local = *writer; /* stays in registers, as no store can alias it */
    for (; count >= 4; count -= 4, bytes += 4) {
        uint64_t bits = 0, length = 0;
        for (int i = 0; i < 4; i++) {
            bits |= (uint64_t)codes[bytes[i]] << length;
            length += lengths[bytes[i]];
        }
        put_bits(&local, bits, length);
    }
    for (size_t i = 0; i < count; i++) put_bits(&local, codes[bytes[i]], lengths[bytes[i]]);
    *writer = local;
}

const EncodeLoops PER_ISA(png_encode_loops) = {filter_row, magnitude, put_literals};
