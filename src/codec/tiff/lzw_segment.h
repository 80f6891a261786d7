/* The CPU's decoder for one segment of TIFF's LZW: the codes up to the next Clear. */
#pragma once

#include "base/memory.h"
#include "kernels/tiff/lzw.h"

enum {
    LZW_CODES = 4096,
    /* One more than the last code that a segment may define. A full table must be cleared, and libtiff bears with 1024
     * codes more. */
    LZW_MOST_CODES = LZW_CODES + 1024,
    /* The most bytes of a segment, and of its strings. */
    LZW_MOST_STORED = LZW_MOST_CODES * 12 / 8 + 2,
    LZW_MOST_DECODED = LZW_MOST_CODES * LZW_CODES / 2 + (LZW_MOST_CODES - LZW_CODES) * LZW_CODES,
    LZW_SLACK = 8,                 /* bytes that may be read after the stream's last */
    LZW_DECODED_START = LZW_CLEAR, /* the single bytes lie before the segment's strings */
};

typedef struct {
    const uint8_t *bytes;
    size_t bit, end_bit;
    bool ended; /* by an end code, by a code that is not valid, or for want of bits */
} LzwStream;

/* Moves the stream past a segment, and leaves its strings in `decoded` from LZW_DECODED_START on. It fails only for
 * want of memory: what follows the wanted bytes of a strip need not be valid. */
bool lzw_decode_segment(LzwStream *stream, Buffer *decoded, Error *error);
