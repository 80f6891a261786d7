/* Resizing by area to a half or a quarter of the width, and to a whole fraction of the height. All weights are then
 * the same, and a thread can make a few pixels alone. */
#include "kernels/cuda/plan.cuh"
#include "kernels/cuda/sums.cuh"

/* The fewest pixels that fill whole words. */
template <class L> constexpr int PIXELS = L::BYTES % 2 ? 4 : L::BYTES % 4 ? 2 : 1;

template <class L, int FACTOR>
static __global__ __launch_bounds__(BLOCK_THREADS) void shrink_kernel(const KernelPass *table) {
    constexpr int C = L::CHANNELS;
    constexpr int SAMPLES = PIXELS<L> * C;
    constexpr int BYTES = PIXELS<L> * L::BYTES;
    const KernelPass &pass = table[blockIdx.z];
    Strip strip = thread_strip(pass);
    if (strip.empty() || thread_column() * PIXELS<L> >= pass.task.stage.out.width) return;
    Source source(pass.task.in, pass.task.stage.in, thread_column() * BYTES * FACTOR);
    Target target(pass, thread_column() * BYTES);
    int rows = (int)pass.ratio.down.from;
    Divisor<uint32_t> area(rows * FACTOR);

    uint32_t sums[SAMPLES] = {};
    uint32_t means[SAMPLES];
#pragma unroll FACTOR
    for (int row = 0; row < rows; row++) {
        auto words = source.load<BYTES * FACTOR>(strip.top * rows + row);
        UNROLL
        for (int i = 0; i < SAMPLES * FACTOR; i++) add_sample<L, 1>(sums[i / (C * FACTOR) * C + i % C], words, i);
    }
    UNROLL
    for (int i = 0; i < SAMPLES; i += C) pixel_means<L>(&sums[i], area, &means[i]);
    target.store(strip.top, pack<typename L::Sample>(means));
}

bool shrink_suits(const Stage &stage) {
    const Shape &in = stage.in;
    const Shape &out = stage.out;
    return (in.width == 2 * out.width || in.width == 4 * out.width) && in.height % out.height == 0 &&
           sums_fit_32_bits(in.maxval, has_alpha(&in), 4 * in.height / out.height);
}

void plan_shrink(StagePlan *plan, const StageTask &task) {
    const Shape &in = task.stage.in;
    const Shape &out = task.stage.out;
    PlannedPass *planned = by_layout(in, [&](auto layout) {
        using L = decltype(layout);
        Kernel kernel = in.width == 2 * out.width ? shrink_kernel<L, 2> : shrink_kernel<L, 4>;
        return add_column_pass(plan, task, kernel, divide_up(out.width, PIXELS<L>), 1);
    });
    planned->pass.ratio.down.from = (uint32_t)(in.height / out.height);
}
