/* A histogram for each slice of each tile. One pass clears the result. In the next, a block takes some rows of one
 * slice of one tile, counts them in shared memory, and adds that to the result. */
#include <type_traits>

#include "kernels/cuda/runs.cuh"
#include "kernels/cuda/wide_counts.cuh"
#include "kernels/math/equalize.h"

constexpr int THREADS = 256;

/* As WideCounts, for samples of one byte. A thread clears and adds the count of one level. */
struct ByteCounts {
    static constexpr uint32_t SHARED_BYTES = THREADS * sizeof(TileCount);
    static constexpr int BLOCK_PIXELS = 1 << 16;
    static_assert(THREADS == 256);
    TileCount *counts, *totals;

    METHOD ByteCounts(TileCount *of_slice, uint32_t) : counts(dynamic_shared<TileCount>()), totals(of_slice) {
        counts[threadIdx.x] = 0;
        __syncthreads();
    }

    METHOD void add(uint32_t value) {
        atomicAdd(&counts[value], 1u);
    }

    METHOD void flush() {
        __syncthreads();
        if (counts[threadIdx.x]) atomicAdd(&totals[threadIdx.x], counts[threadIdx.x]);
    }
};

template <class T> using CountsOf = std::conditional_t<sizeof(T) == 1, ByteCounts, WideCounts<TileCount>>;

static __global__ __launch_bounds__(BLOCK_THREADS) void clear_counts_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    Strip strip = thread_strip(pass);
    if (strip.empty() || (size_t)thread_column() * UNIT_BYTES >= row_bytes(&pass.task.stage.out)) return;
    Cursor target(pass.task.out, pass.task.stage.out, thread_column() * UNIT_BYTES);
    Target::store_at(target.row(strip.top), Words<UNIT_BYTES>{});
}

/* Counts the pixels from `left` to just before `right`, all of which are in the image, in the rows of `part`. */
template <class L, class Counts>
DEVICE void count_inside(const StageTask &task, Strip part, int left, int right, Counts &counts) {
    using T = typename L::Sample;
    constexpr int PIXELS = UNIT_BYTES / L::BYTES;
    Source source(task.in, task.stage.in, 0);
    int height = (int)task.stage.in.height;
    unsigned first = left / PIXELS;
    unsigned across = (right - 1) / PIXELS + 1 - first;
    unsigned units = across * (part.bottom - part.top);
    auto load = [&](unsigned index) {
        const uint8_t *row = source.row((int)mirrored(part.top + (int)(index / across), height));
        return Source::load_at<UNIT_BYTES>(row + (first + index % across) * UNIT_BYTES);
    };
    auto next = load(min(threadIdx.x, units - 1));
    for (unsigned index = threadIdx.x; index < units; index += THREADS) {
        auto unit = next;
        next = load(min(index + THREADS, units - 1));
        int x = (int)(first + index % across) * PIXELS;
        auto count = [&](int p) {
            if (!L::ALPHA || unit.template sample<T>(p * L::CHANNELS + L::CHANNELS - 1))
                counts.add(unit.template sample<T>(p * L::CHANNELS));
        };
        /* Nearly all units lie wholly in the tile, and their loop needs no test. */
        if (x >= left && x + PIXELS <= right) {
            UNROLL
            for (int p = 0; p < PIXELS; p++) count(p);
        } else {
            UNROLL
            for (int p = 0; p < PIXELS; p++)
                if (x + p >= left && x + p < right) count(p);
        }
    }
}

/* The same for the few columns that lie beyond the image. */
template <class L, class Counts>
DEVICE void count_beyond(const StageTask &task, Strip part, int left, int right, Counts &counts) {
    using T = typename L::Sample;
    const Shape &in = task.stage.in;
    for (int y = part.top + threadIdx.x; y < part.bottom; y += THREADS) {
        const T *row = (const T *)band_row(&task.in, mirrored(y, in.height));
        for (int x = left; x < right; x++) {
            const T *pixel = row + mirrored(x, in.width) * L::CHANNELS;
            if (!L::ALPHA || pixel[L::CHANNELS - 1]) counts.add(pixel[0]);
        }
    }
}

/* pass.tile is the number of rows that a block takes. */
template <class L> static __global__ __launch_bounds__(THREADS) void tile_counts_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    const Stage &stage = pass.task.stage;
    Strip slice = block_strip(pass);
    if (slice.empty()) return;
    int tile = blockIdx.x % stage.block.per_side;
    int64_t top = block_top(&stage, slice.top) + (int64_t)(blockIdx.x / stage.block.per_side) * pass.tile;
    int64_t bottom = min64(top + pass.tile, block_top(&stage, slice.bottom));
    if (top >= bottom) return;
    Strip part = {(int)top, (int)bottom};
    int width = (int)stage.in.width;
    int left = tile * stage.block.width;
    int right = left + stage.block.width;
    TileCount *totals = (TileCount *)(band_row(&pass.task.out, slice.top) + tile * tile_counts_bytes(&stage.in));
    CountsOf<typename L::Sample> counts(totals, stage.in.maxval);
    if (left < width) count_inside<L>(pass.task, part, left, min(right, width), counts);
    if (right > width) count_beyond<L>(pass.task, part, max(left, width), right, counts);
    counts.flush();
}

void plan_tile_counts(StagePlan *plan, const StageTask &task) {
    const Stage &stage = task.stage;
    add_run_pass(plan, task, clear_counts_kernel, UNIT_BYTES, 1);
    by_depth(stage.in, [&](auto sample) {
        using T = decltype(sample);
        Kernel kernel = has_alpha(&stage.in) ? tile_counts_kernel<Layout<T, 2>> : tile_counts_kernel<Layout<T, 1>>;
        int64_t block_rows = divide_up(CountsOf<T>::BLOCK_PIXELS, stage.block.width);
        int64_t parts = divide_up(divide_up(stage.block.height, stage.block.slices), block_rows);
        PlannedPass *planned = add_pass(plan, task, kernel, THREADS, parts * stage.block.per_side, 1);
        planned->launch.shared_bytes = CountsOf<T>::SHARED_BYTES;
        planned->pass.tile = (int)block_rows;
    });
}
