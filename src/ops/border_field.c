#include "ops/border_field.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "ops/ranks.h"

/* The arrays of 16 bits are the four measures, the shades and the spare values. Those of 8 are the ink and the state.
 */
enum { WIDE_ARRAYS = BLOCK_MEASURES + 2, NARROW_ARRAYS = 2 };
enum { ARRAY_BYTES_A_BLOCK = WIDE_ARRAYS * sizeof(uint16_t) + NARROW_ARRAYS };

size_t field_bytes(int64_t columns, int64_t rows) {
    size_t count = (size_t)((columns + 2) * (rows + 2));
    return count * (ARRAY_BYTES_A_BLOCK + sizeof(int32_t)) + flood_most_runs(columns + 2, rows + 2) * sizeof(RowRun);
}

/* The blocks outside get zeros. */
static void copy_measure(const BlockField *field, const BlockGrid *grid, BlockMeasure measure, uint16_t *to) {
    memset(to, 0, (size_t)field->stride * sizeof *to);
    for (int y = 0; y < field->rows; y++) {
        to[block_at(field, -1, y)] = 0;
        memcpy(to + block_at(field, 0, y), block_row(grid, measure, y), (size_t)field->columns * sizeof *to);
        to[block_at(field, field->columns, y)] = 0;
    }
    memset(to + block_at(field, -1, field->rows), 0, (size_t)field->stride * sizeof *to);
}

static void measure_levels(BlockField *field, const Shape *picture) {
    uint16_t lowest = UINT16_MAX;
    uint16_t highest = 0;
    for (int y = 0; y < field->rows; y++) {
        const uint16_t *low = field->low + block_at(field, 0, y);
        const uint16_t *high = field->high + block_at(field, 0, y);
        for (int x = 0; x < field->columns; x++) {
            lowest = low[x] < lowest ? low[x] : lowest;
            highest = high[x] > highest ? high[x] : highest;
        }
    }
    field->highest = highest;
    /* A picture of 16 bits often uses only a small part of their range. */
    field->level = sample_bytes(picture) == 1 ? 256 : (highest - lowest) / 256 + 1;
}

static bool allocate_arrays(BlockField *field, Error *error) {
    size_t count = (size_t)field->count;
    field->low = allocate(count * ARRAY_BYTES_A_BLOCK, error);
    field->queue = allocate(count * sizeof *field->queue, error);
    field->runs = allocate(flood_most_runs(field->stride, field->rows + 2) * sizeof *field->runs, error);
    if (!field->low || !field->queue || !field->runs) return false;
    field->mean = field->low + count;
    field->high = field->mean + count;
    field->strokes = field->high + count;
    field->shade = field->strokes + count;
    field->values = field->shade + count;
    field->ink = (uint8_t *)(field->values + count);
    field->state = field->ink + count;
    return true;
}

bool field_make(const BlockGrid *grid, const Shape *picture, BlockField *field, Error *error) {
    *field = (BlockField){.columns = grid->columns,
                          .rows = grid->rows,
                          .stride = grid->columns + 2,
                          .side = grid->block_width,
                          .last_width = (int)((picture->width - 1) % grid->block_width + 1),
                          .last_height = (int)((picture->height - 1) % grid->block_height + 1)};
    int64_t count = (int64_t)field->stride * (field->rows + 2);
    if (count > INT32_MAX) return FAIL(error, "the image is too large to trim");
    field->count = (int32_t)count;
    if (!allocate_arrays(field, error)) return false;
    copy_measure(field, grid, BLOCK_LOW, field->low);
    copy_measure(field, grid, BLOCK_MEAN, field->mean);
    copy_measure(field, grid, BLOCK_HIGH, field->high);
    copy_measure(field, grid, BLOCK_STROKES, field->strokes);
    copy_measure(field, grid, BLOCK_MEAN, field->shade);
    memset(field->ink, UINT8_MAX, (size_t)count);
    memset(field->state, OUTSIDE, (size_t)count);
    for (int y = 0; y < field->rows; y++)
        memset(field->state + block_at(field, 0, y), UNCLAIMED, (size_t)field->columns);
    measure_levels(field, picture);
    return true;
}

void field_free(BlockField *field) {
    free(field->low);
    free(field->queue);
    free(field->runs);
}

int field_paper_level(const BlockField *field) {
    size_t count = 0;
    for (int32_t i = 0; i < field->count; i += 13)
        if (field->state[i] == UNCLAIMED) field->values[count++] = field->high[i];
    if (!count) return -1;
    int median = value_of_rank(field->values, count, count / 2);
    size_t alike = 0;
    for (size_t i = 0; i < count; i++) alike += abs(field->values[i] - median) <= 16 * field->level;
    return 3 * alike >= 2 * count ? median : -1;
}
