/* Writes the symbols of tiles. A loop over one block's symbols would end in a mispredicted branch. So the places of the
 * symbols are first listed without a branch, and one long loop then writes those of all blocks. */
#pragma once

#include <pthread.h>

#include "codec/jpeg/simd/forward.h"

/* Where a symbol's value is, counted in numbers from the first tile's first. */
typedef uint16_t SymbolPlace;

enum { LIST_SLACK = 8 };

typedef SymbolPlace EightPlaces __attribute__((vector_size(LIST_SLACK * sizeof(SymbolPlace))));

/* For each byte of flags, the places of those that are set, from that of its first. */
static EightPlaces flagged_places[256];

static void list_flagged_places(void) {
    for (int flags = 0; flags < 256; flags++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (flags >> bit & 1) flagged_places[flags][count++] = (SymbolPlace)(bit * SHORTS);
}

static inline void prepare_listing(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_flagged_places);
}

/* A block that only fills up its MCU repeats the DC coefficient before it, and has no others. */
INLINE void make_dummy_block(SymbolTile *tile, uint32_t lane, int32_t last_dc) {
    tile->values[0][lane] = (int16_t)last_dc;
    tile->last[lane] = 0;
    for (int i = 0; i < FLAG_WORDS; i++) tile->flags[i][lane] = 0;
}

/* Gives a block its DC symbol and its end, and returns the flags of all its symbols. */
INLINE uint64_t complete_block(SymbolTile *tile, uint32_t lane, TableSet set, int32_t *last_dc) {
    int32_t change = tile->values[0][lane] - *last_dc;
    *last_dc += change;
    tile->values[0][lane] = (int16_t)jpeg_coded_value(change);
    tile->words[0][lane] = (int16_t)jpeg_dc_word(set, change);
    uint32_t last = (uint32_t)tile->last[lane];
    tile->values[last + 1][lane] = 0;
    tile->words[last + 1][lane] = (int16_t)jpeg_end_word(set);
    uint64_t flags = 1;
    UNROLLED for (int i = 0; i < FLAG_WORDS; i++) flags |= (uint64_t)(uint16_t)tile->flags[i][lane] << 16 * i;
    /* After the last coefficient of all there is no end, and its flag is shifted out. */
    uint64_t end_flag = (uint64_t)2 << last;
    return (flags & (end_flag - 1)) | end_flag;
}

/* Appends a block's places to a list, and returns its new end. */
INLINE SymbolPlace *list_symbols(SymbolTile *tiles, uint32_t tile, uint32_t lane, TableSet set, int32_t *last_dc,
                                 SymbolPlace *end) {
    uint64_t flags = complete_block(&tiles[tile], lane, set, last_dc);
    EightPlaces first = (EightPlaces){0} + (SymbolPlace)(tile * (sizeof *tiles / sizeof(int16_t)) + lane);
    UNROLLED for (int i = 0; i < JPEG_BLOCK_SIZE; i += 8) {
        uint32_t eight = flags >> i & 255;
        EightPlaces places = first + flagged_places[eight];
        memcpy(end, &places, sizeof places);
        end += __builtin_popcount(eight);
        first += 8 * SHORTS;
    }
    return end;
}

typedef struct {
    uint64_t bits;
    uint32_t length;
} BitString;

INLINE BitString symbol_bits(const JpegCodeWord *words, const SymbolTile *tiles, size_t place) {
    const int16_t *numbers = (const int16_t *)tiles + place;
    const JpegCodeWord *word = &words[(uint16_t)numbers[offsetof(SymbolTile, words) / sizeof *numbers]];
    return (BitString){word->word + (uint32_t)numbers[0], word->length};
}

INLINE BitString join(BitString first, BitString second) {
    return (BitString){first.bits << second.length | second.bits, first.length + second.length};
}

static __attribute__((noinline)) void put_symbols(BitWriter *writer, const JpegCodeWord *words, const SymbolTile *tiles,
                                                  const SymbolPlace *next, const SymbolPlace *end) {
    enum { MOST_WRITTEN_BITS = 56 };
    /* The bytes that are written cannot alias a local copy, so it can stay in registers. */
    BitWriter local = *writer;
    /* Two symbols always fit one write, and four nearly always. */
    for (; end - next >= 4; next += 4) {
        BitString first = join(symbol_bits(words, tiles, next[0]), symbol_bits(words, tiles, next[1]));
        BitString rest = join(symbol_bits(words, tiles, next[2]), symbol_bits(words, tiles, next[3]));
        if (__builtin_expect(first.length + rest.length > MOST_WRITTEN_BITS, 0))
            put_bits(&local, first.bits, first.length);
        else
            rest = join(first, rest);
        put_bits(&local, rest.bits, rest.length);
    }
    for (; next < end; next++) {
        BitString one = symbol_bits(words, tiles, *next);
        put_bits(&local, one.bits, one.length);
    }
    *writer = local;
}
