/* What both ways of resizing share. A block makes a tile of a few rows at once. It sums a chunk of the input's columns
 * downwards into shared memory, and then sums across under each output pixel.
 *
 * A Filter has the arithmetic:
 *
 *   Column, Sum                the types of a sum down a column, and of a sum of those
 *   window(x)                  the input columns under output pixel x, as `first`, `count` and weight(k)
 *   sum_down(source, rows, s)  adds the rows under each output row to s; the whole block calls it
 *   add(sum, weight, column)   one step across
 *   finish(sums, samples)      one pixel from its sums */
#pragma once

#include "kernels/cuda/plan.cuh"

/* The pixels that a thread takes from each input row: whole ones, in 12 or 16 samples. */
template <class L> constexpr int RUN_PIXELS = L::CHANNELS == 1 ? 16 : L::CHANNELS == 2 ? 8 : 4;
template <class L> constexpr int RUN_SAMPLES = RUN_PIXELS<L> *L::CHANNELS;
template <class L> constexpr int RUN_BYTES = RUN_PIXELS<L> *L::BYTES;
template <class L> constexpr int CHUNK_PIXELS = RUN_PIXELS<L> *BLOCK_THREADS;

/* One column's sums for all the rows that are made at once. They are as many as one load of shared memory can give. */
template <class Column> struct alignas(16) ColumnOfRows {
    static constexpr int ROWS = 16 / sizeof(Column);
    Column at[ROWS];
};

/* The columns of a chunk, with a plane for each channel. */
template <class L, class Column> struct Chunk {
    ColumnOfRows<Column> planes[L::CHANNELS][CHUNK_PIXELS<L> / 8 * 9];

    /* A gap after every eighth pixel keeps threads that are 2, 4 or 8 pixels apart in different banks. */
    DEVICE uint32_t place(uint32_t pixel) {
        return pixel + pixel / 8;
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
DEVICE void fill_chunk(const KernelPass &pass, const Filter &filter, Strip rows, Span held,
                       Chunk<L, typename Filter::Column> &chunk) {
    int own = threadIdx.x * RUN_PIXELS<L>;
    bool has_columns = held.first + own < held.after;
    Source source(pass.task.in, pass.task.stage.in, has_columns ? (held.first + own) * L::BYTES : 0);
    if (!has_columns) source.room = 0;
    ColumnOfRows<typename Filter::Column> sums[RUN_SAMPLES<L>] = {};
    filter.sum_down(source, rows, sums);
    /* Other threads may still be reading the chunk before this one. */
    __syncthreads();
    UNROLL
    for (int i = 0; has_columns && i < RUN_SAMPLES<L>; i++)
        chunk.planes[i % L::CHANNELS][chunk.place(own + i / L::CHANNELS)] = sums[i];
    __syncthreads();
}

/* Makes the pixels from `left` to just before `right` in some rows, in rounds of one pixel for each thread. A planner
 * chooses a tile that one chunk will usually cover. If it does not, a round's sums carry over from chunk to chunk. */
template <class L, class Filter>
DEVICE void make_rows(const KernelPass &pass, const Filter &filter, Strip rows, int left, int right,
                      Chunk<L, typename Filter::Column> &chunk) {
    constexpr int ROWS = ColumnOfRows<typename Filter::Column>::ROWS;
    int last_column = (int)pass.task.stage.in.width - 1;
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
                held.first = next & -RUN_PIXELS<L>;
                held.after = min(held.first + CHUNK_PIXELS<L>, tile_after);
                fill_chunk(pass, filter, rows, held, chunk);
            }
            int end = round.after > held.after ? min(held.after - window.first, window.count) : window.count;
#pragma unroll 2
            for (; k < end; k++) {
                auto weight = window.weight(k);
                uint32_t place = chunk.place(clamp(window.first + k, 0, last_column) - held.first);
                UNROLL
                for (int c = 0; c < L::CHANNELS; c++) {
                    auto column = chunk.planes[c][place];
                    UNROLL
                    for (int row = 0; row < ROWS; row++) Filter::add(sums[row][c], weight, column.at[row]);
                }
            }
        }
        if (x >= right) continue;
        Target target(pass, x * L::BYTES);
        UNROLL
        for (int row = 0; row < ROWS; row++) {
            uint32_t samples[L::CHANNELS];
            filter.finish(sums[row], samples);
            if (rows.top + row < rows.bottom) target.store_pixel<L>(rows.top + row, 0, samples);
        }
    }
}

template <class L, class Filter>
static __global__ __launch_bounds__(BLOCK_THREADS, 4) void resize_kernel(const KernelPass *table) {
    __shared__ Chunk<L, typename Filter::Column> chunk;
    const KernelPass &pass = table[blockIdx.z];
    Strip rows = block_strip(pass);
    int64_t left = (int64_t)blockIdx.x * pass.tile;
    int64_t width = pass.task.stage.out.width;
    if (rows.empty() || left >= width) return;
    make_rows(pass, Filter(pass), rows, (int)left, (int)min64(left + pass.tile, width), chunk);
}

/* `scaled_width` is the output's before anything is cut from it, and no window is wider than `widest_window`. */
template <class L, class Filter>
static KernelPass *add_resize_pass(StagePlan *plan, const StageTask &task, int64_t scaled_width,
                                   int64_t widest_window) {
    constexpr int LONGEST_TILE = 16 * BLOCK_THREADS;
    /* A chunk starts at a whole run, which may be before the tile does. */
    int64_t room = CHUNK_PIXELS<L> - RUN_PIXELS<L> - widest_window;
    int64_t longest = clamp64(room * scaled_width / task.stage.in.width + 1, 1, LONGEST_TILE);
    int64_t tiles = divide_up(task.stage.out.width, longest);
    PlannedPass *planned = add_pass(plan, task, resize_kernel<L, Filter>, BLOCK_THREADS, tiles,
                                    ColumnOfRows<typename Filter::Column>::ROWS);
    planned->pass.tile = (int)divide_up(task.stage.out.width, tiles);
    return &planned->pass;
}
