/* The encoder's inner loops. */
#pragma once

#include <endian.h>
#include <string.h>

#include "codec/bytes.h"
#include "kernels/cpu/isa.h"
#include "kernels/png/filter.h"

enum {
    ENCODE_BLOCK = 64,    /* the loops read, and `pack` and `filter` write, up to this many bytes past the end */
    SHORTEST_RUN = 32,    /* with 16, files are 1% smaller and take 12% longer */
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

/* Zeros that follow a zero. */
typedef struct {
    uint32_t start, end;
} Run;

typedef struct {
    uint16_t marked[256]; /* each byte's code, under a 1 that marks its length */
    const uint16_t *codes;
    const uint8_t *lengths;
} LiteralCode;

typedef struct {
    /* Packs a bilevel row, 1 for white. */
    void (*pack)(const uint8_t *samples, size_t count, uint8_t *to);
    /* Filters a row, without the filter's byte. `above` is only read by the filters that need it. */
    void (*filter)(PngFilter filter, const uint8_t *row, const uint8_t *above, size_t bytes, int step, uint8_t *to);
    /* The sum of filtered bytes' distances from 0: the smaller, the better they are likely to compress. */
    uint64_t (*magnitude)(const uint8_t *bytes, size_t count);
    /* Lists every run of SHORTEST_RUN bytes or more, and returns how many there are. */
    size_t (*runs)(const uint8_t *bytes, size_t count, Run *runs);
    /* Writes the code of each byte. */
    void (*literals)(BitWriter *writer, const LiteralCode *code, const uint8_t *bytes, size_t count);
} EncodeLoops;

ISA_TABLES(EncodeLoops, png_encode_loops);
