/* The tables and the state by which a restart interval is encoded. */
#pragma once

#include "codec/bit_writer.h"
#include "codec/jpeg/write_tables.h"
#include "kernels/cpu/isa.h"

enum { JPEG_MOST_MCU_SIDE = 2 * JPEG_BLOCK_SIDE };

/* A magnitude is quantised by adding `rounding`, and keeping the upper 16 bits of its product with each factor in turn.
 * Each number fills both halves of its 32 bits, since a load can fill a vector with those at no cost. */
typedef struct {
    uint32_t rounding, factors[2];
    uint32_t index; /* of the coefficient, by rows */
} JpegQuantising;

/* Code words are numbered by *signed symbols*: twice a symbol, and 1 more if its value is negative. The word for that
 * has what must be added to the inverted magnitude to leave only its low bits, so any value is added to its word. Each
 * set of tables has a range of numbers, with its AC words first. */
enum { JPEG_FIRST_DC_WORD = 2 * 256, JPEG_SET_WORDS = JPEG_FIRST_DC_WORD + 2 * 16 };

/* The number of the word for a change of the DC coefficient, and of the word that ends a block. */
static inline int32_t jpeg_dc_word(TableSet set, int32_t change) {
    int32_t size = 31 - __builtin_clz(2 * (uint32_t)__builtin_abs(change) + 1);
    return (int32_t)set * JPEG_SET_WORDS + JPEG_FIRST_DC_WORD + 2 * size - (change >> 31);
}

static inline int32_t jpeg_end_word(TableSet set) {
    return (int32_t)set * JPEG_SET_WORDS + 2 * JPEG_END_OF_BLOCK;
}

/* What is added to the word for a value: its magnitude, inverted if it is negative. */
static inline int32_t jpeg_coded_value(int32_t value) {
    return value + (value >> 31);
}

static inline size_t jpeg_form_channels(JpegForm form) {
    return form == JPEG_FORM_GRAY ? 1 : JPEG_MOST_COMPONENTS;
}

typedef struct {
    JpegForm form;
    Isa isa;
    JpegQuantising quantisings[TABLE_SETS][JPEG_BLOCK_SIZE]; /* in the order of coding */
    JpegCodeWord words[TABLE_SETS * JPEG_SET_WORDS];
} JpegIntervalCoder;

typedef struct {
    BitWriter writer; /* its bytes are not yet stuffed */
    int32_t last_dc[JPEG_MOST_COMPONENTS];
} JpegIntervalState;
