#include "kernels/cpu/simd/filter.h"

/* Eight sums under way hide the latency of a multiply-add on two ports. */
enum { TILE_SAMPLES = 1024, VECTORS = 8 };

static void filter_across(const Stage *stage, const float *line, int64_t samples, float *restrict out) {
    int64_t channels = stage->in.channels, count = 2 * stage->radius + 1;
    for (int64_t at = 0; at < samples; at += VECTORS * LANES) {
        Floats sums[VECTORS] = {0};
        for (int64_t k = 0; k < count; k++) {
            const float *values = line + at + k * channels;
            UNROLLED for (int v = 0; v < VECTORS; v++) {
                sums[v] = filter_steps(sums[v], stage->taps[k], (Floats)load(values + v * LANES));
            }
        }
        UNROLLED for (int v = 0; v < VECTORS; v++) store(out + at + v * LANES, (Bytes)sums[v]);
    }
}

void run_gauss(const StageTask *task, Scratch *scratch) {
    const Stage *stage = &task->stage;
    const Shape *shape = &stage->in;
    int64_t radius = stage->radius, channels = shape->channels, width = tile_width(shape, TILE_SAMPLES, radius);
    int64_t pitch = line_pitch((width + 4 * radius) * channels);
    float *lines = carve(scratch, FILTER_ROWS * pitch * 4, radius * channels * 4);
    float *filtered = carve(scratch, width * channels * 4, 0);
    if (!scratch->base) return;
    /* Spare lanes must not hold subnormal garbage, which is slow to multiply. */
    memset(scratch->base, 0, scratch->used);
    for (int64_t left = 0; left < shape->width; left += width) {
        Tile tile = window_tile(shape, left, width, radius);
        for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y += FILTER_ROWS) {
            int rows = (int)min64(FILTER_ROWS, task->out.rows.bottom - y);
            filter_down(task, &tile, y, rows, lines, pitch);
            for (int j = 0; j < rows; j++) {
                float *line = lines + j * pitch;
                prefetch_pixels(&task->in, shape, y + j + radius + FILTER_ROWS, tile.first, tile.inside);
                pad_line(line, &tile, (int)channels * 4);
                filter_across(stage, line - tile.before * channels, tile.width * channels, filtered);
                store_filtered(task, &tile, y + j, filtered);
            }
        }
    }
}
