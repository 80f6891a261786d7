/* The encoder's inner loops. */
#pragma once

#include <endian.h>
#include <string.h>

#include "kernels/cpu/isa.h"
#include "kernels/png/filter.h"

enum {
    ENCODE_BLOCK = 64,    /* the loops read, and `filter` writes, up to this many bytes past the end */
    LONGEST_LITERAL = 14, /* bits, so that four codes and the 7 bits of an unfinished byte fit in a word */
};

/* Writes whole words, so it needs 8 bytes of room beyond what it keeps. */
typedef struct {
    uint8_t *next;
    uint64_t bits; /* of the unfinished byte at `next` */
    uint64_t count;
} BitWriter;

/* Up to 56 bits. */
static inline void put_bits(BitWriter *writer, uint64_t bits, uint64_t count) {
    bits = writer->bits | bits << writer->count;
    count += writer->count;
    memcpy(writer->next, &(uint64_t){htole64(bits)}, sizeof bits);
    writer->next += count / 8;
    writer->bits = bits >> (count & 56);
    writer->count = count % 8;
}

typedef struct {
    /* Filters a row, without the filter's byte. `above` is only read by the filters that need it. */
    void (*filter)(PngFilter filter, const uint8_t *row, const uint8_t *above, size_t bytes, int step, uint8_t *to);
    /* The sum of filtered bytes' distances from 0: the smaller, the better they are likely to compress. */
    uint64_t (*magnitude)(const uint8_t *bytes, size_t count);
    /* Writes the code of each byte. */
    void (*literals)(BitWriter *writer, const uint16_t *codes, const uint8_t *lengths, const uint8_t *bytes,
                     size_t count);
} EncodeLoops;

ISA_TABLES(EncodeLoops, png_encode_loops);
