#include "kernels/cpu/simd/filter.h"

/* With FILTER_ROWS, this fills half the registers with sums. */
enum { VECTORS = VECTOR_BYTES == 64 ? 4 : 2 };

typedef struct {
    const StageTask *task;
    int64_t offset;             /* of the tile in an input row */
    int64_t top, bottom;        /* the input rows, before the edge rule */
    int64_t first[FILTER_ROWS]; /* the input row of each output row's first tap */
    const float *taps[FILTER_ROWS];
    uint64_t count;
    int rows;
} Pass;

static Pass plan_pass(const StageTask *task, const Tile *tile, int64_t y, int rows) {
    const Stage *stage = &task->stage;
    const Axis *axis = &stage->resample.down;
    bool gauss = stage->kind == STAGE_GAUSS;
    Pass pass = {.task = task, .offset = tile->first * pixel_bytes(&stage->in), .rows = rows};
    pass.count = gauss ? 2 * stage->radius + 1 : axis->count;
    for (int j = 0; j < rows; j++) {
        pass.first[j] = gauss ? y + j - stage->radius : axis->first[y + j];
        pass.taps[j] = gauss ? stage->taps : axis->taps + (y + j) * axis->count;
    }
    pass.top = pass.first[0];
    pass.bottom = pass.first[rows - 1] + (int64_t)pass.count;
    for (int j = rows; j < FILTER_ROWS; j++) pass.first[j] = pass.bottom;
    return pass;
}

/* Colour is premultiplied where there is alpha. */
INLINE Floats load_input(const uint8_t *from, int group, int size) {
    Floats samples = to_floats(load_samples(from, size));
    if (group == 1) return samples;
    Floats weighted = samples * (Floats)spread_alpha((U32s)samples, group);
    return (Floats)blend_lanes(colour_lanes(group), (U32s)weighted, (U32s)samples);
}

INLINE void filter_vectors(const Pass *pass, int64_t at, float *lines, int64_t pitch, int vectors, int group,
                           int size) {
    Floats sums[FILTER_ROWS][VECTORS] = {0}, values[VECTORS];
    const Band *in = &pass->task->in;
    const uint8_t *row = input_row(pass->task, pass->top) + pass->offset + at * size;
    for (int64_t y = pass->top; y < pass->bottom; y++) {
        UNROLLED for (int v = 0; v < vectors; v++) values[v] = load_input(row + v * LANES * size, group, size);
        UNROLLED for (int j = 0; j < FILTER_ROWS; j++) {
            uint64_t k = (uint64_t)(y - pass->first[j]);
            if (__builtin_expect(k >= pass->count, 0)) continue;
            UNROLLED for (int v = 0; v < vectors; v++) sums[j][v] =
                filter_steps(sums[j][v], pass->taps[j][k], values[v]);
        }
        if ((uint64_t)(y - in->rows.top) < (uint64_t)(row_count(in->rows) - 1)) row += in->stride;
    }
    UNROLLED for (int j = 0; j < FILTER_ROWS; j++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            if (j < pass->rows) *(Floats *)(lines + j * pitch + at + v * LANES) = sums[j][v];
        }
    }
}

INLINE void filter_lines(const Pass *pass, int64_t samples, float *lines, int64_t pitch, int group, int size) {
    /* Reading past the last sample is harmless as far as the slack goes. */
    int64_t at = 0, readable = samples + BAND_SLACK / size;
    for (; at + LANES < samples && at + VECTORS * LANES <= readable; at += VECTORS * LANES)
        filter_vectors(pass, at, lines, pitch, VECTORS, group, size);
    for (; at < samples; at += LANES) filter_vectors(pass, at, lines, pitch, 1, group, size);
}

void filter_down(const StageTask *task, const Tile *tile, int64_t y, int rows, float *lines, int64_t pitch) {
    const Shape *shape = &task->stage.in;
    for (int j = 0; j < rows; j += FILTER_ROWS) {
        Pass pass = plan_pass(task, tile, y + j, (int)min64(rows - j, FILTER_ROWS));
        BY_GROUP(shape, filter_lines, &pass, tile->inside * shape->channels, lines + j * pitch, pitch);
    }
}

/* filter_sample, and filter_colour where there is alpha. */
INLINE U32s round_sums(Floats sums, uint32_t maxval, int group) {
    if (group == 1) return filter_samples(sums, maxval);
    Floats alpha = (Floats)spread_alpha((U32s)sums, group), one = (Floats){0} + 1;
    I32s shown = alpha + 0.5f >= 1;
    Floats divisors = (Floats)blend_lanes(shown & colour_lanes(group), (U32s)alpha, (U32s)one);
    return filter_samples(sums / divisors, maxval) & (U32s)shown;
}

INLINE void round_line(const float *line, uint8_t *out, int64_t bytes, int64_t ahead, uint32_t maxval, int group,
                       int size) {
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        U32s parts[4];
        UNROLLED for (int k = 0; k < 4; k++) {
            if (k * size < 4) parts[k] = round_sums((Floats)load(line + at / size + k * LANES), maxval, group);
        }
        store_within(out + at, pack_samples(parts, size), bytes - at);
        prefetch(out, ahead + at);
    }
}

void store_filtered(const StageTask *task, const Tile *tile, int64_t y, const float *line) {
    const Shape *shape = &task->stage.out;
    BY_GROUP(shape, round_line, line, band_row(&task->out, y) + tile->left * pixel_bytes(shape),
             tile->width * pixel_bytes(shape), FILTER_ROWS * (int64_t)task->out.stride, shape->maxval);
}
