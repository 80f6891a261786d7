/* The string of code LZW_FIRST + i is what the segment's i-th code gave and one byte more, so the table only holds
 * where in the output each began. Nearly all strings are short and lie well behind, and take one copy without a branch.
 */
#include "codec/tiff/lzw_segment.h"

#include <endian.h>
#include <string.h>

enum {
    COPY_BYTES = 16, /* strings are copied in steps of this, past their end */
    /* With this much room, all of a segment's short strings fit without a check. */
    SHORT_STRINGS_BYTES = (LZW_MOST_CODES + 1) * COPY_BYTES,
    WIDEST_CODE = 12,
    CODES_IN_A_LOAD = 4,
};

typedef struct {
    uint32_t starts[LZW_MOST_CODES + 1];
    uint32_t next; /* the code that the coming one begins to define; its start is the output's end */
} Table;

/* Clear and End get lengths that no string has. */
static void start_table(Table *table, uint8_t *out) {
    for (uint32_t code = 0; code < LZW_CLEAR; code++) {
        out[code] = (uint8_t)code;
        table->starts[code] = code;
    }
    table->starts[LZW_CLEAR] = LZW_CLEAR;
    table->starts[LZW_END] = INT32_MAX;
    table->starts[LZW_FIRST] = LZW_DECODED_START;
    table->next = LZW_FIRST;
}

static inline uint32_t length_of(const Table *table, size_t code) {
    return table->starts[code + 1] - table->starts[code] + (code >= LZW_CLEAR);
}

/* At least 57 bits from this one on, in the highest places. */
static inline uint64_t bits_from(const uint8_t *bytes, size_t bit) {
    uint64_t word;
    memcpy(&word, bytes + bit / 8, sizeof word);
    return be64toh(word) << bit % 8;
}

/* Decodes codes of one width until fewer than a load's are left before `end`, or up to one that is not a short string
 * or that ends in its own first byte. Returns the table's new `next`. */
static inline size_t copy_short_strings(const LzwStream *stream, Table *table, uint8_t *out, size_t end, int width) {
    const uint8_t *bytes = stream->bytes;
    size_t next = table->next;
    size_t at = table->starts[next];
    for (size_t bit = stream->bit; next + CODES_IN_A_LOAD <= end; bit += CODES_IN_A_LOAD * (size_t)width) {
        uint64_t bits = bits_from(bytes, bit);
#pragma GCC unroll 4
        for (int i = 0; i < CODES_IN_A_LOAD; i++) {
            size_t code = bits << i * width >> (64 - width);
            if (__builtin_expect(code + 1 >= next, 0)) return next;
            uint32_t length = length_of(table, code);
            if (__builtin_expect(length > COPY_BYTES, 0)) return next;
            memmove(out + at, out + table->starts[code], COPY_BYTES);
            at += length;
            table->starts[++next] = (uint32_t)at;
        }
    }
    return next;
}

/* Appends the string of any valid code. */
static inline bool append_string(Table *table, uint32_t code, Buffer *decoded, Error *error) {
    uint32_t start = table->starts[code];
    uint32_t length = length_of(table, code);
    uint32_t at = table->starts[table->next];
    if (at + length + SHORT_STRINGS_BYTES > decoded->capacity) {
        decoded->size = at;
        if (!buffer_reserve(decoded, length + SHORT_STRINGS_BYTES, error)) return false;
    }
    uint8_t *out = decoded->data;
    uint8_t first = out[start];
    for (uint32_t done = 0; done < length; done += COPY_BYTES) memmove(out + at + done, out + start + done, COPY_BYTES);
    if (start + length > at) out[at + length - 1] = first; /* the string ends in its own first byte */
    table->starts[++table->next] = at + length;
    return true;
}

typedef enum { GOES_ON, CLEARED, ENDED, OUT_OF_MEMORY } Outcome;

/* Decodes the segment's codes of one width, which is a constant in each copy of this function. */
static inline __attribute__((always_inline)) Outcome decode_codes(LzwStream *stream, Table *table, Buffer *decoded,
                                                                  int width, Error *error) {
    /* Codes grow a bit one sooner than they must. After the most codes only a Clear may come. */
    int64_t last = width < WIDEST_CODE ? (1 << width) - 1 : LZW_MOST_CODES;
    int64_t end = min64(last + 1, table->next + (int64_t)(stream->end_bit - stream->bit) / width);
    while (table->next < end) {
        size_t next = copy_short_strings(stream, table, decoded->data, (size_t)end - 1, width);
        stream->bit += (next - table->next) * (size_t)width;
        table->next = (uint32_t)next;
        uint32_t code = (uint32_t)(bits_from(stream->bytes, stream->bit) >> (64 - width));
        stream->bit += (size_t)width;
        if (code == LZW_CLEAR) return CLEARED;
        if (code == LZW_END || code >= next || next == LZW_MOST_CODES) return ENDED;
        if (!append_string(table, code, decoded, error)) return OUT_OF_MEMORY;
    }
    return end > last ? GOES_ON : ENDED;
}

bool lzw_decode_segment(LzwStream *stream, Buffer *decoded, Error *error) {
    /* The bytes that are written cannot alias a local copy, so it can stay in registers. */
    LzwStream local = *stream;
    Table table;
    decoded->size = 0;
    if (!buffer_reserve(decoded, 2 * SHORT_STRINGS_BYTES, error)) return false;
    start_table(&table, decoded->data);
    Outcome outcome = GOES_ON;
#pragma GCC unroll 4
    for (int width = LZW_LEAST_WIDTH; width <= WIDEST_CODE; width++)
        if (outcome == GOES_ON) outcome = decode_codes(&local, &table, decoded, width, error);
    stream->bit = local.bit;
    stream->ended = outcome != CLEARED;
    decoded->size = table.starts[table.next];
    return outcome != OUT_OF_MEMORY;
}
