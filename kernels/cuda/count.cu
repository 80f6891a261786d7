/* Histograms. A block counts its tile in shared memory, and adds that to the image's totals. */
#include "kernels/cuda/plan.cuh"
#include "kernels/cuda/wide_counts.cuh"

constexpr int BYTE_THREADS = 256;
constexpr int WIDE_THREADS = 512;

/* What a thread takes from each row: a whole number of pixels. */
template <class L> constexpr int BYTES = L::CHANNELS == 3 ? 24 : 16;

/* Calls count(channel, value) for the samples that start at `byte` in every `step`th row of a strip. */
template <class L, class Count>
DEVICE void count_rows(const KernelPass &pass, int byte, Strip strip, int step, Count count) {
    using T = typename L::Sample;
    if (strip.empty() || (unsigned)byte >= row_bytes(&pass.task.stage.in)) return;
    bool visible_only = L::ALPHA && pass.histogram.visible_only;
    Source source(pass.task.in, pass.task.stage.in, byte);
    source.stop_at(strip.bottom - 1);
    auto next = source.load<BYTES<L>>(strip.top);
#pragma unroll 1
    for (int y = strip.top; y < strip.bottom; y += step) {
        auto row = next;
        next = source.load<BYTES<L>>(y + step);
        UNROLL
        for (int i = 0; i < BYTES<L> / (int)sizeof(T); i++) {
            int c = i % L::CHANNELS;
            bool hidden = visible_only && !row.template sample<T>(i - c + L::CHANNELS - 1);
            if (i * (int)sizeof(T) < source.room && !hidden) count(c, row.template sample<T>(i));
        }
    }
}

template <class L> static __global__ __launch_bounds__(BYTE_THREADS) void count_bytes_kernel(const KernelPass *table) {
    __shared__ uint32_t counts[L::CHANNELS * 256];
    const KernelPass &pass = table[blockIdx.z];
    uint32_t levels = pass.task.stage.in.maxval + 1;
    uint32_t thread = threadIdx.y * WARP + threadIdx.x;
    for (uint32_t i = thread; i < COUNT_OF(counts); i += BYTE_THREADS) counts[i] = 0;
    __syncthreads();
    count_rows<L>(pass, thread_column() * BYTES<L>, thread_strip(pass), 1,
                  [&](int c, uint32_t value) { atomicAdd(&counts[c * levels + value], 1); });
    __syncthreads();
    for (uint32_t i = thread; i < COUNT_OF(counts); i += BYTE_THREADS)
        if (counts[i]) atomicAdd((Total *)&pass.histogram.counts[i], counts[i]);
}

/* A block counts one channel, and its neighbours the others of the same tile. Its warps take rows in turn. */
template <class L> static __global__ __launch_bounds__(WIDE_THREADS) void count_wide_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    const Shape &shape = pass.task.stage.in;
    int channel = blockIdx.x % L::CHANNELS;
    size_t first_byte = (size_t)(blockIdx.x / L::CHANNELS) * WARP * BYTES<L>;
    Strip strip = block_strip(pass);
    if (strip.empty() || first_byte >= row_bytes(&shape)) return;
    WideCounts<Total> counts((Total *)pass.histogram.counts + channel * (shape.maxval + 1), shape.maxval);
    strip.top += threadIdx.x / WARP;
    count_rows<L>(pass, (int)first_byte + threadIdx.x % WARP * BYTES<L>, strip, WIDE_THREADS / WARP,
                  [&](int c, uint32_t value) {
                      if (c == channel) counts.add(value);
                  });
    counts.flush();
}

template <class L> static PlannedPass *add_count_pass(StagePlan *plan, const StageTask &task) {
    int64_t tiles = divide_up(row_bytes(&task.stage.in), WARP * BYTES<L>);
    if constexpr (sizeof(typename L::Sample) == 1) {
        return add_pass(plan, task, count_bytes_kernel<L>, dim3(WARP, BYTE_THREADS / WARP), tiles, 32);
    } else {
        int strip = WideCounts<Total>::BLOCK_PIXELS / (WARP * BYTES<L> / L::BYTES);
        PlannedPass *planned = add_pass(plan, task, count_wide_kernel<L>, WIDE_THREADS, tiles * L::CHANNELS, strip);
        planned->launch.shared_bytes = WideCounts<Total>::SHARED_BYTES;
        return planned;
    }
}

void plan_histogram(StagePlan *plan, const CountTask *count) {
    StageTask task = {};
    task.stage.in = count->shape;
    task.in = task.out = count->in;
    PlannedPass *planned =
        by_layout(count->shape, [&](auto layout) { return add_count_pass<decltype(layout)>(plan, task); });
    planned->pass.histogram = {count->counts, count->visible_only};
}
