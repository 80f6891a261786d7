/* Resizing by taps. Every output column has taps of its own, so the pass across works on LANES rows at once,
 * transposed: a vector holds one sample of each row. */
#include "kernels/cpu/simd/filter.h"

/* A tile reaches about TILE_SAMPLES samples. Past MAX_TAPS, the transposed copy would take too much memory. */
enum { TILE_SAMPLES = 768, MAX_TAPS = 1 << 14, PIXELS = 4 };

typedef struct {
    const StageTask *task;
    Tile tile;
    float *lines, *results; /* rows before and after the pass across */
    int64_t pitch, result_pitch;
    Floats *columns, *sums; /* the same, transposed */
} Resampler;

/* Turns LANES vectors, `from_pitch` floats apart, on their side. */
INLINE void transpose(const float *from, int64_t from_pitch, float *to, int64_t to_pitch) {
    Floats square[LANES], next[LANES];
    UNROLLED for (int i = 0; i < LANES; i += 4) {
        Floats rows[4];
        UNROLLED for (int k = 0; k < 4; k++) rows[k] = (Floats)load(from + (i + k) * from_pitch);
        UNROLLED for (int k = 0; k < 4; k++) square[i + k] =
            zip(zip(rows[0], rows[2], k / 2), zip(rows[1], rows[3], k / 2), k % 2);
    }
    UNROLLED for (int round = 0; round < LANES / 8; round++) {
        UNROLLED for (int i = 0; i < LANES; i++) {
            int source = i % (LANES / 2) / 4 * 8 + i % 4;
            next[i] = unzip_fours(square[source], square[source + 4], i >= LANES / 2);
        }
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = next[i];
    }
    UNROLLED for (int i = 0; i < LANES; i++) store(to + i * to_pitch, (Bytes)square[i]);
}

/* Does PIXELS pixels together, to have enough sums under way; past the tile's end it repeats the last. */
INLINE void filter_columns(const Resampler *job, int channels) {
    const Axis *axis = &job->task->stage.resample.across;
    for (int64_t x = 0; x < job->tile.width; x += PIXELS) {
        const float *taps[PIXELS];
        const Floats *values[PIXELS];
        Floats sums[PIXELS][MAX_CHANNELS] = {0};
        UNROLLED for (int p = 0; p < PIXELS; p++) {
            int64_t column = job->tile.left + min64(x + p, job->tile.width - 1);
            taps[p] = axis->taps + column * axis->count;
            values[p] = job->columns + (axis->first[column] - job->tile.first) * channels;
        }
        for (int64_t k = 0; k < axis->count; k++) {
            UNROLLED for (int i = 0; i < PIXELS * channels; i++) {
                int p = i / channels, c = i % channels;
                sums[p][c] = filter_steps(sums[p][c], taps[p][k], values[p][k * channels + c]);
            }
        }
        UNROLLED for (int i = 0; i < PIXELS * channels; i++) job->sums[x * channels + i] =
            sums[i / channels][i % channels];
    }
}

static void filter_transposed(const Resampler *job) {
    int64_t channels = job->task->stage.in.channels, inside = job->tile.inside * channels;
    Floats *columns = job->columns;
    for (int64_t i = 0; i < inside; i += LANES) transpose(job->lines + i, job->pitch, (float *)(columns + i), LANES);
    for (int64_t i = -1; i >= -job->tile.before * channels; i--) columns[i] = columns[i + channels];
    for (int64_t i = inside; i < inside + job->tile.after * channels; i++) columns[i] = columns[i - channels];
    switch (channels) {
    case 1: filter_columns(job, 1); break;
    case 2: filter_columns(job, 2); break;
    case 3: filter_columns(job, 3); break;
    default: filter_columns(job, 4);
    }
    for (int64_t i = 0; i < job->tile.width * channels; i += LANES)
        transpose((const float *)(job->sums + i), LANES, job->results + i, job->result_pitch);
}

/* The pass across for row j alone. */
static void filter_line(const Resampler *job, int j) {
    const Axis *axis = &job->task->stage.resample.across;
    const Tile *tile = &job->tile;
    int channels = job->task->stage.in.channels;
    for (int64_t x = 0; x < tile->width; x++)
        for (int c = 0; c < channels; c++) {
            const float *taps = axis->taps + (tile->left + x) * axis->count, *line = job->lines + j * job->pitch + c;
            int64_t first = axis->first[tile->left + x] - tile->first;
            float sum = 0;
            for (int k = 0; k < axis->count; k++)
                sum = filter_step(sum, taps[k], line[clamp64(first + k, 0, tile->inside - 1) * channels]);
            job->results[j * job->result_pitch + x * channels + c] = sum;
        }
}

static void make_rows(const Resampler *job, int64_t y, int rows, bool transposed) {
    const StageTask *task = job->task;
    filter_down(task, &job->tile, y, rows, job->lines, job->pitch);
    if (transposed) filter_transposed(job);
    for (int j = 0; j < rows; j++) {
        if (!transposed) filter_line(job, j);
        store_filtered(task, &job->tile, y + j, job->results + j * job->result_pitch);
    }
}

static Tile tile_at(const Stage *stage, int64_t left, int64_t most) {
    const Axis *axis = &stage->resample.across;
    int64_t width = min64(most, stage->out.width - left);
    return tile_reaching(&stage->in, left, width, axis->first[left],
                         (int64_t)axis->first[left + width - 1] + axis->count);
}

void run_resample(const StageTask *task, Scratch *scratch) {
    const Stage *stage = &task->stage;
    int64_t channels = stage->in.channels, width = stage->out.width, inside = 0, outside = 0;
    int64_t most = resized_tile_width(stage, TILE_SAMPLES);
    for (int64_t left = 0; left < width; left += most) {
        Tile tile = tile_at(stage, left, most);
        inside = max64(inside, tile.inside * channels);
        outside = max64(outside, max64(tile.before, tile.after) * channels);
    }
    bool transposed = stage->resample.across.count <= MAX_TAPS;
    int rows = transposed ? LANES : 1;
    Resampler job = {.task = task, .pitch = line_pitch(inside), .result_pitch = line_pitch(most * channels)};
    job.lines = carve(scratch, rows * job.pitch * 4, 0);
    job.results = carve(scratch, rows * job.result_pitch * 4, 0);
    job.columns = carve(scratch, transposed * job.pitch * VECTOR_BYTES, transposed * outside * VECTOR_BYTES);
    job.sums = carve(scratch, (job.result_pitch + PIXELS * channels) * VECTOR_BYTES, 0);
    if (!scratch->base) return;
    /* Spare lanes must not hold subnormal garbage, which is slow to multiply. */
    if (row_count(task->out.rows) < rows) memset(job.lines, 0, (size_t)(rows * job.pitch * 4));
    for (int64_t left = 0; left < width; left += most) {
        job.tile = tile_at(stage, left, most);
        for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y += rows)
            make_rows(&job, y, (int)min64(rows, task->out.rows.bottom - y), transposed);
    }
}
