/* Gaussians of 15 taps and more: down the columns into floats, then across. Either way a thread makes RUN positions of
 * up to four lanes of samples at once, so that nearly every instruction is a multiply-add. */
#include "kernels/cuda/filter.cuh"

constexpr int RUN = 16, BATCH = 4;

/* Keeps BATCH loads in flight ahead of the arithmetic. */
template <class Load> struct Queue {
    Load load;
    decltype(load(0)) waiting[BATCH];
    int loaded = 0;

    METHOD explicit Queue(Load loader) : load(loader) {
        UNROLL
        for (auto &item : waiting) item = load(loaded++);
    }

    METHOD auto pop() {
        auto first = waiting[0];
        advance(waiting) = load(loaded++);
        return first;
    }
};

/* Adds an input to the sums `first` to `last`. The tap for sums[m] is tap[-m]. */
template <int N>
DEVICE void scatter(float (&sums)[RUN][N], const float (&input)[N], const float *tap, int first, int last) {
    UNROLL
    for (int i = 0; i < RUN * N; i++)
        if (i / N >= first && i / N <= last)
            sums[i / N][i % N] = filter_step(sums[i / N][i % N], tap[-(i / N)], input[i % N]);
}

/* sums[m] becomes the filter of inputs m to m + count - 1, which next(input) gives in order. The first RUN - 1 inputs
 * and the last miss some sums. `taps` is aligned to 16 bytes, and has one to spare. */
template <int N, class Next> DEVICE void convolve(float (&sums)[RUN][N], const float *taps, int count, Next next) {
    float input[N];
    UNROLL
    for (int i = 0; i < RUN - 1; i++) next(input), scatter(sums, input, taps + i, 0, i);
#pragma unroll 1
    for (count -= RUN - 1; count >= BATCH; count -= BATCH, taps += BATCH) {
        __align__(16) float held[RUN + BATCH];
        UNROLL
        for (int i = 0; i < (RUN + BATCH) / 4; i++) ((float4 *)held)[i] = ((const float4 *)taps)[i];
        UNROLL
        for (int i = 0; i < BATCH; i++) next(input), scatter(sums, input, held + RUN - 1 + i, 0, RUN - 1);
    }
    if (count) {
        UNROLL
        for (int i = 0; i < 2; i++) next(input), scatter(sums, input, taps + RUN - 1 + i, 0, RUN - 1);
    }
    UNROLL
    for (int i = 0; i < RUN - 1; i++) next(input), scatter(sums, input, taps + count + RUN - 1 + i, i + 1, RUN - 1);
}

/* The whole block calls it. */
template <class L> DEVICE const float *shared_taps(const Stage &stage) {
    __shared__ __align__(16) float taps[MAX_WINDOW + 1];
#pragma unroll 1
    for (int k = threadIdx.y * blockDim.x + threadIdx.x; k <= 2 * stage.radius; k += BLOCK_THREADS)
        taps[k] = __ldg(&stage.taps[k]) * Gaussian<L>::TAP_SCALE;
    __syncthreads();
    return taps;
}

/* Between the passes, a line has a float4 for each column, of one row of RGB(A), two of gray + alpha or four of gray.
 * Columns are sorted by their place in a run, so that threads that are a run apart read side by side. */
DEVICE uint32_t line_place(uint32_t x, uint32_t runs) {
    return x % RUN * runs + x / RUN;
}

PORTABLE int runs_in(const Shape &shape) {
    return ((int)shape.width + RUN - 1) / RUN;
}

template <class L> static __global__ __launch_bounds__(BLOCK_THREADS, 4) void down_kernel(const Pass *table) {
    constexpr int C = L::CHANNELS, PIXELS = Quad<L>::PIXELS, N = Quad<L>::SAMPLES;
    const Pass &pass = table[blockIdx.z];
    const Stage &stage = pass.task.stage;
    Strip strip = thread_strip(pass);
    int x = thread_column() * PIXELS, radius = stage.radius, runs = runs_in(stage.in);
    bool idle = strip.empty() || x >= stage.in.width;
    Source source(pass.task.in, stage.in, idle ? 0 : x * L::BYTES);
    /* A warp's quads share a cache line, so each lane can ask for another row's. */
    if (pass.ahead)
        for (int i = 0; i < 2; i++) prefetch(source.row(strip.top - radius + i * WARP + threadIdx.x));
    Queue queue([=](int i) { return Quad<L>::load(source, strip.top - radius + i); });
    const float *taps = shared_taps<L>(stage);
    if (idle) return;
    float sums[RUN][N] = {};
    convolve(sums, taps, 2 * radius + 1, [&](float(&input)[N]) {
        uint32_t samples[N];
        queue.pop().unpack(samples);
        Gaussian<L>::inputs(samples, input);
    });
    float4 *line = (float4 *)opaque(pass.task.out.data) + (size_t)strip_index(pass) * (RUN / PIXELS) * runs * RUN +
                   line_place(x, runs);
    UNROLL
    for (int row = 0; row < RUN; row += PIXELS, line += runs * RUN) {
        UNROLL
        for (int p = 0; p < PIXELS; p++) {
            auto at = [&](int v) { return v < N ? sums[row + v / C][p * C + v % C] : 0; };
            if (strip.top + row < strip.bottom) line[p * runs] = make_float4(at(0), at(1), at(2), at(3));
        }
    }
}

template <class L> static __global__ __launch_bounds__(BLOCK_THREADS, 4) void across_kernel(const Pass *table) {
    constexpr int C = L::CHANNELS, N = Quad<L>::SAMPLES;
    const Pass &pass = table[blockIdx.z];
    const Stage &stage = pass.task.stage;
    Strip strip = thread_strip(pass);
    int x = thread_column() * RUN, last = (int)stage.in.width - 1, radius = stage.radius, runs = runs_in(stage.in);
    bool idle = strip.empty() || x > last;
    const float4 *line =
        (const float4 *)opaque(pass.task.in.data + (idle ? 0 : strip_index(pass)) * sizeof(float4) * runs * RUN);
    auto column = [=](int i) { return line + line_place(max(min(x + i, last), 0), runs); };
    /* Eight lanes share each cache line of their 16 columns, so each asks for two. */
    if (pass.ahead)
        for (int i = 0; i < 2; i++) prefetch(column(threadIdx.x % 8 * 2 + i));
    Queue queue([=](int i) { return __ldg(column(i - radius)); });
    const float *taps = shared_taps<L>(stage);
    if (idle) return;
    float sums[RUN][N] = {};
    convolve(sums, taps, 2 * radius + 1, [&](float(&input)[N]) {
        float4 values = queue.pop();
        input[0] = values.x, input[1] = values.y, input[2] = values.z;
        if constexpr (N == 4) input[3] = values.w;
    });
    Target target(pass, x * L::BYTES);
    float maxval = (float)stage.in.maxval;
    UNROLL
    for (int row = 0; row < N / C; row++) {
        float run[RUN * C];
        UNROLL
        for (int i = 0; i < RUN * C; i++) run[i] = sums[i / C][row * C + i % C];
        if (strip.top + row < strip.bottom) target.store(strip.top + row, Gaussian<L>::outputs(run, maxval));
    }
}

void plan_gauss(StagePlan *plan, const StageTask &task) {
    by_layout(task.stage.in, [&](auto layout) {
        using L = decltype(layout);
        int runs = runs_in(task.stage.in), line_rows = Quad<L>::PIXELS;
        StageTask down = task, across = task;
        across.in.data = down.out.data =
            take_scratch(plan, divide_up(row_count(task.out.rows), line_rows) * runs * RUN * sizeof(float4));
        add_lone_pass(plan, down, down_kernel<L>, divide_up(task.stage.in.width, Quad<L>::PIXELS), RUN);
        return add_lone_pass(plan, across, across_kernel<L>, runs, line_rows);
    });
}
