/* Decodes plain, PackBits, LZW and Deflate strips a piece at a time. libtiff would hold all of a strip, and some files
 * have only one. */
#pragma once

#include "codec/tiff/library.h"

typedef struct Strip Strip;

bool strip_can_decode(int compression);

/* The most memory that a Strip takes. */
size_t strip_held_bytes(int compression);

/* `reversed` is for FillOrder 2. */
Strip *strip_create(Input *input, int compression, bool reversed, Error *error);

/* Takes NULL too. */
void strip_destroy(Strip *strip);

/* Starts on the `size` bytes at `offset`. */
void strip_begin(Strip *strip, int64_t offset, int64_t size);

bool strip_read(Strip *strip, uint8_t *to, size_t count, Error *error);

/* After the last byte that is wanted: verifies the checksum, where there is one. */
bool strip_end(Strip *strip, Error *error);
