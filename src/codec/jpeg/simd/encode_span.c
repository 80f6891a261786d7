/* Encodes a span of an interval. Gray makes one tile of it and colour three: with halved chroma, those are the upper
 * and the lower blocks of Y, and one that has the blocks of Cb and then those of Cr. */
#include <assert.h>

#include "codec/jpeg/intervals.h"
#include "kernels/cpu/simd/vector.h"

#ifdef X86
#include "codec/jpeg/simd/forward.h"
#include "codec/jpeg/simd/from_rgb.h"
#include "codec/jpeg/simd/put_symbols.h"

enum { SPAN = SHORTS * JPEG_BLOCK_SIDE, TILES = JPEG_MOST_COMPONENTS };

typedef uint8_t TileSamples[JPEG_BLOCK_SIDE][SPAN];

static __attribute__((noinline)) void make_symbols(const JpegIntervalCoder *coder, TableSet set, const uint8_t *samples,
                                                   size_t stride, int rows, SymbolTile *tile) {
    Shorts coefficients[JPEG_BLOCK_SIZE];
    transform_samples(samples, stride, rows - 1, coefficients);
    find_symbols(coefficients, coder, set, tile);
}

/* Where a block of a span's first MCU lies. */
typedef struct {
    uint8_t component, tile, first_block;
    uint8_t blocks_across; /* of its component in an MCU */
} Slot;

static const Slot FULL_SLOTS[] = {{0, 0, 0, 1}, {1, 1, 0, 1}, {2, 2, 0, 1}};
static const Slot HALVED_SLOTS[] = {{0, 0, 0, 2}, {0, 0, 1, 2}, {0, 1, 0, 2},
                                    {0, 1, 1, 2}, {1, 2, 0, 1}, {2, 2, SHORTS / 2, 1}};

INLINE void put_mcus(const JpegIntervalCoder *coder, JpegForm form, const JpegSpan *span, SymbolTile *tiles,
                     JpegIntervalState *state) {
    SymbolPlace list[TILES * SHORTS * JPEG_BLOCK_SIZE + LIST_SLACK];
    SymbolPlace *end = list;
    uint32_t mcus = (uint32_t)divide_up(span->width, jpeg_mcu_side(form));
    uint32_t blocks_across = (uint32_t)divide_up(span->width, JPEG_BLOCK_SIDE);
    bool has_lower_blocks = span->height > JPEG_BLOCK_SIDE;
    prepare_listing();
    for (uint32_t mcu = 0; mcu < mcus; mcu++) {
        UNROLLED for (int i = 0; i < jpeg_mcu_blocks(form); i++) {
            Slot slot = form == JPEG_FORM_420 ? HALVED_SLOTS[i] : FULL_SLOTS[i];
            uint32_t block = slot.first_block + mcu * slot.blocks_across;
            uint32_t lane = lane_of_block(block, JPEG_BLOCK_SIDE);
            int32_t *last_dc = &state->last_dc[slot.component];
            if (slot.blocks_across == 2 && (block >= blocks_across || (slot.tile && !has_lower_blocks)))
                make_dummy_block(&tiles[slot.tile], lane, *last_dc);
            end =
                list_symbols(tiles, slot.tile, lane, slot.component ? TABLES_OF_CHROMA : TABLES_OF_LUMA, last_dc, end);
        }
    }
    put_symbols(&state->writer, coder->words, tiles, list, end);
}

static void encode_gray(const JpegIntervalCoder *coder, const JpegSpan *span, JpegIntervalState *state) {
    SymbolTile tile;
    make_symbols(coder, TABLES_OF_LUMA, span->pixels, span->stride, span->height, &tile);
    put_mcus(coder, JPEG_FORM_GRAY, span, &tile, state);
}

/* Only the vectors that hold a span's pixels are converted, but all of a tile is transformed. */
INLINE void clear_if_short(const JpegSpan *span, TileSamples samples[TILES]) {
    assert(span->width > 0);
    if (span->width <= SPAN - VECTOR_BYTES) memset(samples, 0, TILES * sizeof *samples);
}

static void encode_full(const JpegIntervalCoder *coder, const JpegSpan *span, JpegIntervalState *state) {
    _Alignas(VECTOR_BYTES) TileSamples samples[TILES];
    clear_if_short(span, samples);
    for (int y = 0; y < span->height; y++) {
        for (size_t x = 0; x < (size_t)span->width; x += VECTOR_BYTES) {
            U8s components[JPEG_MOST_COMPONENTS];
            convert_from_rgb(span->pixels + y * span->stride + 3 * x, components);
            UNROLLED for (int c = 0; c < JPEG_MOST_COMPONENTS; c++) store(&samples[c][y][x], components[c]);
        }
    }
    SymbolTile tiles[TILES];
    for (int c = 0; c < TILES; c++)
        make_symbols(coder, c ? TABLES_OF_CHROMA : TABLES_OF_LUMA, samples[c][0], SPAN, span->height, &tiles[c]);
    put_mcus(coder, JPEG_FORM_444, span, tiles, state);
}

/* Makes rows y and y + 1 of Y, and the row of chroma that covers them. The last row completes its pair. */
INLINE void convert_row_pair(const JpegSpan *span, int y, TileSamples samples[TILES]) {
    for (size_t x = 0; x < (size_t)span->width; x += VECTOR_BYTES) {
        U8s components[2][JPEG_MOST_COMPONENTS];
        UNROLLED for (int i = 0; i < 2; i++) {
            convert_from_rgb(span->pixels + min64(y + i, span->height - 1) * span->stride + 3 * x, components[i]);
            store(&samples[y / JPEG_BLOCK_SIDE][y % JPEG_BLOCK_SIDE + i][x], components[i][0]);
        }
        Shorts blue = means_of_squares(components[0][1], components[1][1]);
        Shorts red = means_of_squares(components[0][2], components[1][2]);
        U8s both = order_packed((Native)narrow_to_samples(blue, red), 2);
        memcpy(&samples[2][y / 2][x / 2], &both, SHORTS);
        memcpy(&samples[2][y / 2][(SPAN + x) / 2], (const uint8_t *)&both + SHORTS, SHORTS);
    }
}

static void encode_halved(const JpegIntervalCoder *coder, const JpegSpan *span, JpegIntervalState *state) {
    _Alignas(VECTOR_BYTES) TileSamples samples[TILES];
    clear_if_short(span, samples);
    for (int y = 0; y < span->height; y += 2) convert_row_pair(span, y, samples);
    SymbolTile tiles[TILES];
    for (int i = 0; i * JPEG_BLOCK_SIDE < span->height; i++)
        make_symbols(coder, TABLES_OF_LUMA, samples[i][0], SPAN, span->height - i * JPEG_BLOCK_SIDE, &tiles[i]);
    make_symbols(coder, TABLES_OF_CHROMA, samples[2][0], SPAN, (span->height + 1) / 2, &tiles[2]);
    put_mcus(coder, JPEG_FORM_420, span, tiles, state);
}

static void encode(const JpegIntervalCoder *coder, const JpegSpan *span, JpegIntervalState *state) {
    if (coder->form == JPEG_FORM_GRAY)
        encode_gray(coder, span, state);
    else if (coder->form == JPEG_FORM_444)
        encode_full(coder, span, state);
    else
        encode_halved(coder, span, state);
}

const JpegSpanEncoder PER_ISA(jpeg_span_encoders) = {SPAN, encode};
#else
const JpegSpanEncoder PER_ISA(jpeg_span_encoders) = {0};
#endif
