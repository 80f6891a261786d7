/* The column sums of a piece of a row, from which both stages of the threshold for documents take their textures. Their
 * loops are plain ones over 16-bit numbers, for the compiler to vectorise. */
#pragma once

#include "kernels/cpu/simd/kernels.h"
#include "kernels/math/cells.h"

enum {
    /* A piece is this wide, so that all that is kept for it stays in L1. */
    PIECE_PIXELS = 512,
    PIECE_CELLS = PIECE_PIXELS / CELL_SIDE,
    /* Loops run in steps of this many pixels, which leaves the compiler no remainder to handle. */
    STEP_PIXELS = VECTOR_BYTES,
    /* Where the piece's first pixel lies in the arrays of its sums, whose stores are then aligned. */
    SUMS_START = TEXTURE_RADIUS,
    SUMS_LENGTH = PIECE_PIXELS + 2 * STEP_PIXELS,
};

typedef struct {
    _Alignas(CACHE_LINE) int16_t sample[SUMS_LENGTH];
    _Alignas(CACHE_LINE) int16_t near[SUMS_LENGTH];
    _Alignas(CACHE_LINE) int16_t far[SUMS_LENGTH];
    _Alignas(CACHE_LINE) int16_t slope[SUMS_LENGTH];
    _Alignas(CACHE_LINE) int16_t lowest[SUMS_LENGTH];
} PieceSums;

INLINE void copy_column(PieceSums *sums, int64_t to, int64_t from) {
    sums->sample[to] = sums->sample[from];
    sums->near[to] = sums->near[from];
    sums->far[to] = sums->far[from];
    sums->slope[to] = sums->slope[from];
    sums->lowest[to] = sums->lowest[from];
}

/* Sums the columns of the `count` pixels of row y from `left` on, of the rest of their last cell, and of TEXTURE_RADIUS
 * more on either side. It reads beyond the row's ends, as BAND_SLACK allows, and then replicates the edge. */
INLINE void sum_columns(const StageTask *task, int64_t left, int64_t count, int64_t y, PieceSums *restrict sums) {
    const uint8_t *rows[2 * TEXTURE_RADIUS + 1];
    UNROLLED for (int i = 0; i < 2 * TEXTURE_RADIUS + 1; i++) {
        rows[i] = input_row(task, y - TEXTURE_RADIUS + i) + left - TEXTURE_RADIUS;
    }
    /* The hardware does not foresee a walk in pieces, so this fetches the row that the next row of cells will add. */
    prefetch_bytes(rows[2 * TEXTURE_RADIUS], CELL_SIDE * (int64_t)task->in.stride, count + CACHE_LINE);
    int64_t in_row = min64(count + TEXTURE_RADIUS, task->stage.in.width - left);
    int64_t end = round_up(TEXTURE_RADIUS + in_row, STEP_PIXELS);
    for (int64_t x = 0; x < end; x++) {
        int16_t outer = (int16_t)(rows[0][x] + rows[1][x] + rows[5][x] + rows[6][x]);
        ColumnSums column = column_sums(rows[2][x], rows[3][x], rows[4][x], outer);
        sums->sample[x] = rows[3][x];
        sums->near[x] = column.near;
        sums->far[x] = column.far;
        sums->slope[x] = column.slope;
        sums->lowest[x] = column.lowest;
    }
    for (int64_t i = 0; left == 0 && i < SUMS_START; i++) copy_column(sums, i, SUMS_START);
    for (int64_t x = in_row; x < round_up(count, CELL_SIDE) + TEXTURE_RADIUS; x++)
        copy_column(sums, SUMS_START + x, SUMS_START + in_row - 1);
}

INLINE Texture piece_texture(const PieceSums *sums, int64_t x) {
    int64_t at = SUMS_START + x;
    return texture_at(sums->sample[at], sums->near + at, sums->far + at, sums->slope + at, sums->lowest + at);
}
