/* What reading and writing PNG agree on. A chunk is its data's size, a type, the data, and a CRC of type and data. */
#pragma once

#include "kernels/band.h"

#define PNG_SIGNATURE "\x89PNG\r\n\x1a\n"

enum {
    PNG_SIGNATURE_BYTES = 8,
    PNG_CHUNK_BEFORE = 8, /* bytes of a chunk before its data */
    PNG_CHUNK_AFTER = 4,
    PNG_CHUNK_MAX = 0x7FFFFFFF,
};

typedef enum { PNG_GRAY = 0, PNG_RGB = 2, PNG_INDEXED = 3, PNG_GRAY_ALPHA = 4, PNG_RGB_ALPHA = 6 } PngColour;

/* How pixels are stored: IHDR. */
typedef struct {
    int64_t width, height;
    int depth; /* bits of a sample or index */
    PngColour colour;
    bool interlaced;
} PngHeader;

PORTABLE int png_pixel_bits(const PngHeader *header) {
    int samples = header->colour == PNG_INDEXED ? 1 : 1 + (header->colour & 2) + (header->colour >> 2);
    return samples * header->depth;
}

/* How far back a filter finds the pixel to the left. */
PORTABLE int png_filter_step(const PngHeader *header) {
    return (png_pixel_bits(header) + 7) / 8;
}

/* Without the filter's byte. */
PORTABLE size_t png_row_bytes(const PngHeader *header) {
    return ((size_t)header->width * png_pixel_bits(header) + 7) / 8;
}

PORTABLE uint32_t png_get32(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

PORTABLE void png_set32(uint8_t *bytes, uint32_t value) {
    for (int i = 0; i < 4; i++) bytes[i] = (uint8_t)(value >> (24 - 8 * i));
}

/* A chunk's type as png_get32 reads it. */
#define PNG_TYPE(a, b, c, d) ((uint32_t)(a) << 24 | (uint32_t)(b) << 16 | (uint32_t)(c) << 8 | (uint32_t)(d))
