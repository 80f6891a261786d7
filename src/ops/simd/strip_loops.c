#include "ops/strip_loops.h"

#include <stdlib.h>

#include "kernels/cpu/isa.h"

static int larger(int a, int b) {
    return a > b ? a : b;
}

static int find_edges(const BlockGrid *grid, int row, int noise, int16_t *restrict edges) {
    const uint16_t *above = block_row(grid, BLOCK_MEAN, row - 1);
    const uint16_t *below = block_row(grid, BLOCK_MEAN, row + 1);
    const uint16_t *strokes[3];
    for (int i = 0; i < 3; i++) strokes[i] = block_row(grid, BLOCK_STROKES, row - 1 + i);
    int largest = 0;
    int columns = grid->columns;
    for (int x = 0; x < columns; x++) {
        int change = below[x] - above[x];
        /* A sloping edge makes strokes of its own, of less than an eighth of its change. */
        int excess = larger(larger(strokes[0][x], strokes[1][x]), strokes[2][x]) - noise - abs(change) / 8;
        int limit = 3 * larger(excess, 0);
        int size = (abs(change) < limit ? abs(change) : limit) / 2;
        edges[x] = (int16_t)(change < 0 ? -size : size);
        largest = larger(largest, size);
    }
    return largest;
}

static void scale_edges(int16_t *edges, size_t count, int scale) {
    for (size_t i = 0; i < count; i++) edges[i] = (int16_t)((edges[i] * scale + 32768) >> 16);
}

static void add_rows(int16_t *restrict sums, const int16_t *restrict edges, int count) {
    for (int i = 0; i < count; i++) sums[i] = (int16_t)(sums[i] + edges[i]);
}

static void move_down(int16_t *restrict to, const int16_t *restrict from, int count, int16_t fraction) {
    for (int i = 0; i < count; i++)
        to[i] = (int16_t)((int16_t)(from[i] * (256 - fraction) + from[i - 1] * fraction + 128) >> 8);
}

static int32_t zone_product(const int16_t *a, const int16_t *b) {
    int32_t sum = 0;
    for (int i = 0; i < ZONE_ROWS; i++) sum += a[i] * b[i];
    return sum;
}

static int32_t zone_sharpness(const int16_t *const strips[SWEEP_STRIPS], int top) {
    int32_t total = 0;
    for (ptrdiff_t row = 0; row < ZONE_ROWS; row++) {
        int16_t sum = 0;
        for (int i = 0; i < SWEEP_STRIPS; i++) sum = (int16_t)(sum + strips[i][top + row]);
        total += sum * sum;
    }
    return total;
}

const StripLoops PER_ISA(strip_loop_table) = {find_edges, scale_edges,  add_rows,
                                              move_down,  zone_product, zone_sharpness};
