/* What both ways of resizing share. A block makes a tile of a few rows at once. It sums a chunk of the input's columns
 * downwards into shared memory, and then sums across under each output pixel.
 *
 * A Filter has the arithmetic:
 *
 *   Column, Sum                the types of a sum down a column, and of a sum of those
 *   window(x)                  the input columns under output pixel x, as `first`, `count` and weight(k)
 *   sum_down(source, rows, s)  adds the rows under each output row to s; the whole block calls it, and a thread whose
 *                              source has no room loads nothing
 *   add(sum, weight, column)   one step across
 *   finish(sums, samples)      one pixel from its sums */
#pragma once

#include "kernels/cuda/plan.cuh"

/* What a thread takes from each input row. Where there is alpha, that is whole pixels. */
constexpr int RUN_SAMPLES = 16;
template <class L> constexpr int RUN_BYTES = RUN_SAMPLES * sizeof(typename L::Sample);

/* A chunk starts at a multiple of ALIGNED_PIXELS, where a run does too. */
constexpr int CHUNK_SAMPLES = RUN_SAMPLES * BLOCK_THREADS;
template <class L> constexpr int ALIGNED_PIXELS = L::CHANNELS == 3 ? RUN_SAMPLES : RUN_SAMPLES / L::CHANNELS;
template <class L> constexpr int CHUNK_PIXELS = CHUNK_SAMPLES / L::CHANNELS & -ALIGNED_PIXELS<L>;

/* One column's sums for all the rows that are made at once. They are as many as one load of shared memory can give. */
template <class Column> struct alignas(16) ColumnOfRows {
    static constexpr int ROWS = 16 / sizeof(Column);
    Column at[ROWS];
};

template <class Column> struct Chunk {
    ColumnOfRows<Column> columns[CHUNK_SAMPLES + BLOCK_THREADS];

    /* A gap after each run spreads the threads over the banks. */
    METHOD ColumnOfRows<Column> &operator[](uint32_t sample) {
        return columns[sample + sample / RUN_SAMPLES];
    }
};

/* The input pixels from `first` to just before `after`. */
struct Span {
    int first, after;
};

/* The span under the output pixels from `left` to just before `right`, with the edge in place of what lies beyond. */
template <class Filter> DEVICE Span span_under(const Filter &filter, int left, int right, int last_column) {
    auto last = filter.window(right - 1);
    return {clamp(filter.window(left).first, 0, last_column), clamp(last.first + last.count - 1, 0, last_column) + 1};
}

/* Fills the chunk with the columns from `held.first` on. Threads beyond `held.after` have nothing to load. */
template <class L, class Filter>
DEVICE void fill_chunk(const Source &input, const Filter &filter, Strip rows, Span held,
                       Chunk<typename Filter::Column> &chunk) {
    int own = threadIdx.x * RUN_SAMPLES;
    bool has_columns = own < (held.after - held.first) * L::CHANNELS;
    Source source = input.moved(has_columns ? held.first * L::BYTES + threadIdx.x * RUN_BYTES<L> : 0);
    if (!has_columns) source.room = 0;
    ColumnOfRows<typename Filter::Column> sums[RUN_SAMPLES] = {};
    filter.sum_down(source, rows, sums);
    /* Other threads may still be reading the chunk before this one. */
    __syncthreads();
    UNROLL
    for (int i = 0; has_columns && i < RUN_SAMPLES; i++) (&chunk[own])[i] = sums[i];
    __syncthreads();
}

/* Makes the pixels from `left` to just before `right` in some rows, in rounds of one pixel for each thread. A planner
 * chooses a tile that one chunk will usually cover. If it does not, a round's sums carry over from chunk to chunk. */
template <class L, class Filter>
DEVICE void make_rows(const Source &input, const Target &target, const Filter &filter, Strip rows, int left, int right,
                      Chunk<typename Filter::Column> &chunk) {
    constexpr int ROWS = ColumnOfRows<typename Filter::Column>::ROWS;
    int last_column = (uint32_t)input.room / L::BYTES - 1;
    int tile_after = span_under(filter, left, right, last_column).after;
    Span held = {0, 0};
    for (int round_left = left; round_left < right; round_left += BLOCK_THREADS) {
        Span round = span_under(filter, round_left, min(round_left + BLOCK_THREADS, right), last_column);
        int x = round_left + threadIdx.x;
        auto window = filter.window(min(x, right - 1));
        typename Filter::Sum sums[ROWS][L::CHANNELS] = {};
        int k = x < right ? 0 : window.count;
        for (int next = round.first; next < round.after; next = held.after) {
            if (next < held.first || round.after > held.after) {
                held.first = next & -ALIGNED_PIXELS<L>;
                held.after = min(held.first + CHUNK_PIXELS<L>, tile_after);
                fill_chunk<L>(input, filter, rows, held, chunk);
            }
            int end = round.after > held.after ? min(held.after - window.first, window.count) : window.count;
#pragma unroll 2
            for (; k < end; k++) {
                auto weight = window.weight(k);
                uint32_t pixel = clamp(window.first + k, 0, last_column) - held.first;
                UNROLL
                for (int c = 0; c < L::CHANNELS; c++) {
                    auto column = chunk[pixel * L::CHANNELS + c];
                    UNROLL
                    for (int row = 0; row < ROWS; row++) Filter::add(sums[row][c], weight, column.at[row]);
                }
            }
        }
        if (x >= right) continue;
        uint32_t samples[ROWS][L::CHANNELS];
        UNROLL
        for (int row = 0; row < ROWS; row++) filter.finish(sums[row], samples[row]);
        target.store_pixels_down<L>(rows, x, samples);
    }
}

template <class L, class Filter>
static __global__ __launch_bounds__(BLOCK_THREADS, 4) void resize_kernel(const KernelPass *table) {
    __shared__ Chunk<typename Filter::Column> chunk;
    const KernelPass &pass = table[blockIdx.z];
    Strip rows = block_strip(pass);
    int64_t left = (int64_t)blockIdx.x * pass.tile;
    int64_t width = pass.task.stage.out.width;
    if (rows.empty() || left >= width) return;
    constexpr int ROWS = ColumnOfRows<typename Filter::Column>::ROWS;
    const Filter filter(pass);
    const Source input(pass.task.in, pass.task.stage.in, 0);
    const Target target(pass, 0);
    for (int top = rows.top; top < rows.bottom; top += ROWS)
        make_rows<L>(input, target, filter, {top, min(top + ROWS, rows.bottom)}, (int)left,
                     (int)min64(left + pass.tile, width), chunk);
}

/* `scaled_width` is the output's before anything is cut from it, and no window is wider than `widest_window`. */
template <class L, class Filter>
static KernelPass *add_resize_pass(StagePlan *plan, const StageTask &task, int64_t scaled_width,
                                   int64_t widest_window) {
    constexpr int STRIP_INPUT_ROWS = 64;
    constexpr int LONGEST_TILE = 16 * BLOCK_THREADS;
    /* A chunk may start before the tile does. */
    int64_t room = CHUNK_PIXELS<L> - ALIGNED_PIXELS<L> - widest_window;
    int64_t longest = clamp64(room * scaled_width / task.stage.in.width + 1, 1, LONGEST_TILE);
    int64_t tiles = divide_up(task.stage.out.width, longest);
    /* A block reads about STRIP_INPUT_ROWS, which repays its setting up. */
    int strip = (int)clamp64(STRIP_INPUT_ROWS * task.stage.out.height / task.stage.in.height, 4, 32) / 4 * 4;
    PlannedPass *planned = add_pass(plan, task, resize_kernel<L, Filter>, BLOCK_THREADS, tiles, strip);
    planned->pass.tile = (int)divide_up(task.stage.out.width, tiles);
    return &planned->pass;
}
