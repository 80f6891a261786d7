/* Histograms. */
#include "kernels/cpu/simd/kernels.h"

/* Bytes are counted in turn into this many tables, so that equal neighbours do not wait for each other. Every number
 * of channels divides it. */
enum { TABLES = 12 };

/* Tables an exact multiple of 4 KB apart would be mistaken for each other by the store buffer. */
typedef uint32_t Table[256 + 8];

static void count_bytes(Table *tables, const uint8_t *row, int64_t count) {
    int64_t i = 0;
    for (; i + TABLES <= count; i += TABLES) UNROLLED for (int k = 0; k < TABLES; k++) tables[k][row[i + k]]++;
    for (int k = 0; i + k < count; k++) tables[k][row[i + k]]++;
}

static void count_visible_bytes(Table *tables, const uint8_t *row, int64_t count, int channels) {
    for (int64_t i = 0; i < count; i += channels) {
        uint32_t visible = row[i + channels - 1] != 0;
        for (int c = 0; c < channels; c++) tables[(i + c) % 8][row[i + c]] += visible;
    }
}

static void count_narrow(const CountTask *task, Rows rows) {
    const Shape *shape = &task->shape;
    Table tables[TABLES] = {0};
    for (int64_t y = rows.top; y < rows.bottom; y++)
        if (task->visible_only && has_alpha(shape))
            count_visible_bytes(tables, band_row(&task->in, y), shape->width * shape->channels, shape->channels);
        else
            count_bytes(tables, band_row(&task->in, y), shape->width * shape->channels);
    for (int k = 0; k < TABLES; k++) {
        uint64_t *counts = task->counts + k % shape->channels * (shape->maxval + 1);
        for (size_t value = 0, most = shape->maxval; value <= most; value++) counts[value] += tables[k][value];
    }
}

/* Wide samples repeat too seldom, and their tables are too large, for spare ones to pay. */
INLINE void count_wide(const CountTask *task, int channels) {
    uint64_t *counts = task->counts, levels = task->shape.maxval + 1;
    bool all = !task->visible_only || channels % 2;
    for (int64_t y = task->in.rows.top; y < task->in.rows.bottom; y++) {
        const uint16_t *pixel = (const uint16_t *)band_row(&task->in, y), *end = pixel + task->shape.width * channels;
        for (; pixel < end; pixel += channels)
            for (int c = 0; c < channels; c++) counts[c * levels + pixel[c]] += all || pixel[channels - 1];
    }
}

void count_samples(const CountTask *task) {
    Rows rows = task->in.rows;
    if (sample_bytes(&task->shape) == 1) {
        int64_t most = UINT32_MAX / task->shape.width;
        for (int64_t y = rows.top; y < rows.bottom; y += most)
            count_narrow(task, (Rows){y, min64(y + most, rows.bottom)});
    } else if (task->shape.channels == 1) {
        count_wide(task, 1);
    } else {
        count_wide(task, task->shape.channels);
    }
}
