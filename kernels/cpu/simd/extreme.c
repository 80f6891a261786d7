/* The minimum, maximum and range of any window. Down the columns it is van Herk's method: with the rows cut into
 * blocks as high as the window, each window is the end of one block and the start of the next. Across, each pass makes
 * the span that a sample stands for four times as long. A maximum is the minimum of inverted samples. */
#include "kernels/cpu/simd/tile.h"

enum { TILE_BYTES = 4096 };

typedef struct {
    uint8_t invert; /* 0 or 255 */
    uint8_t *ends;  /* for each output row of a block, the minimum of its window's rows in the first block */
    uint8_t *start; /* the minimum of the rows so far in the second */
    uint8_t *line;  /* both together */
} Minima;

typedef struct {
    const StageTask *task;
    Tile tile;
    int64_t pitch;  /* between the rows of `ends` */
    int64_t window; /* its width; reaching further than the image is wide would change nothing */
    int count;
    Minima minima[2]; /* the range has the minimum and then the maximum */
} Extremes;

INLINE const uint8_t *tile_row(const Extremes *job, int64_t y) {
    return input_row(job->task, y) + job->tile.first * pixel_bytes(&job->task->stage.in);
}

INLINE int64_t inside_bytes(const Extremes *job) {
    return job->tile.inside * pixel_bytes(&job->task->stage.in);
}

/* Fills `ends` for `count` output rows from `top` on. */
INLINE void start_block(const Extremes *job, Minima minima, int64_t top, int64_t count, int size) {
    int64_t radius = job->task->stage.radius, bytes = inside_bytes(job);
    uint8_t *previous = minima.ends + (count - 1) * job->pitch;
    memset(minima.start, 255, (size_t)bytes);
    memset(previous, 255, (size_t)bytes);
    for (int64_t y = min64(top + radius, job->task->stage.in.height - 1); y >= top - radius; y--) {
        if (y < 0) y = min64(y, top - radius + count - 1);
        const uint8_t *row = tile_row(job, y);
        uint8_t *end = minima.ends + min64(y - (top - radius), count - 1) * job->pitch;
        for (int64_t i = 0; i < bytes; i += VECTOR_BYTES)
            store(end + i, lesser(load(previous + i), load(row + i) ^ minima.invert, size));
        previous = end;
    }
}

/* The minimum of four vectors, `step` bytes apart but no more than `last` from the first. */
INLINE Bytes least_of_four(const uint8_t *line, int64_t step, int64_t last, int size) {
    return lesser(lesser(load(line), load(line + min64(step, last)), size),
                  lesser(load(line + min64(2 * step, last)), load(line + last), size), size);
}

/* The longest span, a power of four, that leaves the last pass something to do. */
INLINE int64_t last_span(int64_t window) {
    int64_t span = 1;
    while (4 * span < window) span *= 4;
    return span;
}

/* Leaves minima of last_span pixels in the line, for row j of the block. */
INLINE void make_line(const Extremes *job, Minima minima, int64_t top, int64_t j, int size) {
    int64_t pixel = pixel_bytes(&job->task->stage.in), bytes = inside_bytes(job);
    int64_t before = job->tile.before * pixel, after = job->tile.after * pixel;
    const uint8_t *row = tile_row(job, top + j + job->task->stage.radius), *end = minima.ends + j * job->pitch;
    for (int64_t i = 0; i < bytes; i += VECTOR_BYTES) {
        Bytes start = lesser(load(minima.start + i), load(row + i) ^ minima.invert, size);
        store(minima.start + i, start);
        store(minima.line + i, lesser(start, load(end + i), size));
    }
    for (int64_t i = 0; i < before; i += VECTOR_BYTES) store(minima.line - i - VECTOR_BYTES, ~(Bytes){0});
    for (int64_t i = 0; i < after; i += VECTOR_BYTES) store(minima.line + bytes + i, ~(Bytes){0});
    for (int64_t step = pixel, last = last_span(job->window) * pixel; step < last; step *= 4)
        for (int64_t i = -round_up(before, VECTOR_BYTES); i < bytes + after - 3 * step; i += VECTOR_BYTES)
            store(minima.line + i, least_of_four(minima.line + i, step, 3 * step, size));
}

INLINE void store_row(const Extremes *job, int64_t y, int size) {
    const StageTask *task = job->task;
    int64_t pixel = pixel_bytes(&task->stage.in), bytes = job->tile.width * pixel, left = job->tile.left * pixel;
    int64_t step = last_span(job->window) * pixel, last = job->window * pixel - step;
    const uint8_t *first = job->minima[0].line - job->tile.before * pixel;
    const uint8_t *second = job->minima[job->count - 1].line - job->tile.before * pixel;
    const uint8_t *in = band_row(&task->in, y) + left, *next = tile_row(job, y + task->stage.radius + 2);
    uint8_t *out = band_row(&task->out, y) + left, invert = job->minima[0].invert;
    int64_t ahead = 2 * (int64_t)task->out.stride;
    bool range = job->count == 2, alpha = has_alpha(&task->stage.in);
    Bytes mask = alpha_mask(&task->stage.in);
    for (int64_t i = 0; i < bytes; i += VECTOR_BYTES) {
        prefetch(next, i);
        prefetch(out, ahead + i);
        Bytes result = least_of_four(first + i, step, last, size) ^ invert;
        if (range) result = difference(~least_of_four(second + i, step, last, size), result, size);
        if (alpha) result = blend(mask, load(in + i), result);
        store_within(out + i, result, bytes - i);
    }
}

INLINE void make_tile(const Extremes *job, int size) {
    Rows rows = job->task->out.rows;
    for (int64_t top = rows.top, side = 2 * job->task->stage.radius + 1; top < rows.bottom; top += side) {
        int64_t count = min64(side, rows.bottom - top);
        for (int k = 0; k < job->count; k++) start_block(job, job->minima[k], top, count, size);
        for (int64_t j = 0; j < count; j++) {
            for (int k = 0; k < job->count; k++) make_line(job, job->minima[k], top, j, size);
            store_row(job, top + j, size);
        }
    }
}

void run_extreme(const StageTask *task, Scratch *scratch) {
    const Stage *stage = &task->stage;
    const Shape *shape = &stage->in;
    int64_t radius = min64(stage->radius, shape->width - 1), pixel = pixel_bytes(shape);
    int64_t width = tile_width(shape, TILE_BYTES / sample_bytes(shape), radius);
    Extremes job = {.task = task, .window = 2 * radius + 1, .count = stage->kind == STAGE_RANGE ? 2 : 1};
    job.pitch = round_up(min64(width + 2 * radius, shape->width) * pixel, CACHE_LINE);
    for (int k = 0; k < job.count; k++) {
        job.minima[k].invert = k || stage->kind == STAGE_MAX ? 255 : 0;
        job.minima[k].ends = carve(scratch, job.pitch * min64(2 * stage->radius + 1, row_count(task->out.rows)), 0);
        job.minima[k].start = carve(scratch, job.pitch, 0);
        job.minima[k].line = carve(scratch, job.pitch, radius * pixel);
    }
    for (int64_t left = 0; scratch->base && left < shape->width; left += width) {
        job.tile = window_tile(shape, left, width, radius);
        BY_SIZE(shape, make_tile, &job);
    }
}
