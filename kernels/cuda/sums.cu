/* Box means and local thresholds at any size. Each thread keeps running sums down its columns. The block adds those up
 * along the row, and a window's sum is then the difference of two of the totals; they may wrap, as it does not. */
#include "kernels/cuda/shared_row.cuh"
#include "kernels/cuda/sums.cuh"
#include "kernels/math/window.h"

template <class L, class Sum, StageKind KIND> struct Columns {
    using T = typename L::Sample;
    /* A plane is a channel, or for Sauvola the samples and their squares. */
    static constexpr int PLANES = KIND == STAGE_SAUVOLA ? 2 : L::CHANNELS;
    static constexpr int N = PLANES * sizeof(Sum) == 4 ? 16 : 8, BYTES = N * L::BYTES;
    static constexpr int MAX_THREADS = PLANES * N * sizeof(Sum) <= 128 ? 512 : 256;
    Sum sums[PLANES][N] = {};

    template <int SIGN> METHOD void add_row(const Words<BYTES> &row) {
        UNROLL
        for (int j = 0; j < N; j++) {
            UNROLL
            for (int c = 0; c < L::CHANNELS; c++) add_sample<L, SIGN>(sums[c][j], row, j * L::CHANNELS + c);
            if constexpr (KIND == STAGE_SAUVOLA)
                sums[1][j] += (Sum)SIGN * (row.template sample<T>(j) * row.template sample<T>(j));
        }
    }

    METHOD void add_rows(const Source &source, int top, int bottom) {
#pragma unroll(64 / BYTES)
        for (int y = top; y < bottom; y++) add_row<1>(source.load<BYTES>(y));
    }

    /* Calls visit(sum, its place) for each of this thread's sums in pass.strip_sums. */
    template <class Visit> METHOD void visit_strip(const Pass &pass, int strip, Visit visit) {
        int64_t blocks = divide_up(pass.task.stage.in.width, N * pass.tile);
        Sum *place = (Sum *)pass.strip_sums.data + (strip * blocks + blockIdx.x) * (PLANES * N * blockDim.x);
        UNROLL
        for (int i = 0; i < PLANES * N; i++) visit(sums[i / N][i % N], place[i * blockDim.x + threadIdx.x]);
    }
};

/* The sum of `value` over the block's threads before this one. Every thread must have left the last call. */
template <class Sum> DEVICE Sum sum_before(Sum value) {
    __shared__ Sum warp_totals[WARP];
    int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    Sum sum = warp_inclusive_sum(value, lane);
    if (lane == WARP - 1) warp_totals[warp] = sum;
    __syncthreads();
#pragma unroll 4
    for (int w = 0; w < warp; w++) sum += warp_totals[w];
    return sum - value;
}

/* Sums one plane's columns over the windows of this thread's pixels. The whole block calls it. */
template <class Sum, int N>
DEVICE void sum_across(const RowPlace<N> &place, int radius, Sum (&columns)[N], Sum (&windows)[N]) {
    SharedRow<Sum, N> totals;
    Sum total = 0;
    place.replicate_edges(columns);
    UNROLL
    for (int j = 0; j < N; j++) total += columns[j];
    total = sum_before(total);
    UNROLL
    for (int j = 0; j < N; j++) totals[j] = total += columns[j];
    __syncthreads();
    if (!place.makes_output) return;
    UNROLL
    for (int j = 0; j < N; j++) windows[j] = totals[j + radius] - totals[j - radius - 1];
}

/* Turns the sums of windows into output. */
template <class L, class Sum, StageKind KIND> struct Verdict {
    using Sums = Columns<L, Sum, KIND>;
    static constexpr int N = Sums::N, OUT_BYTES = KIND == STAGE_BOX ? L::BYTES : 1;
    Divisor<Sum> area;
    int32_t offset;
    Sauvola sauvola;

    METHOD explicit Verdict(const Stage &stage)
        : area((2 * stage.radius + 1) * (2 * stage.radius + 1)), offset(stage.offset),
          sauvola(KIND == STAGE_SAUVOLA ? sauvola_constants(stage.radius, stage.sensitivity, stage.in.maxval)
                                        : Sauvola()) {}

    METHOD Words<N * OUT_BYTES> operator()(const Sum (&windows)[Sums::PLANES][N], const Words<Sums::BYTES> &own) const {
        uint32_t out[N * L::CHANNELS];
        UNROLL
        for (int j = 0; j < N; j++) {
            Sum sums[Sums::PLANES];
            UNROLL
            for (int p = 0; p < Sums::PLANES; p++) sums[p] = windows[p][j];
            uint32_t sample = own.template sample<typename L::Sample>(j);
            if constexpr (KIND == STAGE_BOX) pixel_means<L>(sums, area, &out[j * L::CHANNELS]);
            if constexpr (KIND == STAGE_LOCAL_MEAN) out[j] = local_mean_sample(sample, area.divide(sums[0]), offset);
            if constexpr (KIND == STAGE_SAUVOLA)
                out[j] = sauvola_sample(sample, (double)sums[0], (double)sums[1], sauvola);
        }
        if constexpr (KIND == STAGE_BOX)
            return pack<typename L::Sample>(out);
        else
            return pack<uint8_t>(out);
    }
};

template <class L, class Sum, StageKind KIND>
static __global__ __launch_bounds__(Columns<L, Sum, KIND>::MAX_THREADS) void sums_kernel(const Pass *table) {
    using Sums = Columns<L, Sum, KIND>;
    constexpr int N = Sums::N, BYTES = Sums::BYTES;
    const Pass &pass = table[blockIdx.z];
    if (RowPlace<N>::block_is_idle(pass)) return;
    RowPlace<N> place(pass);
    Strip strip = thread_strip(pass);
    Source source(pass.task.in, pass.task.stage.in, place.source_x() * L::BYTES);
    int radius = pass.task.stage.radius, first = strip.top - radius, ready = pass.strip_sums.count;
    Sums columns;
    if (pass.strip_sums.making) {
        columns.add_rows(source, first, first + pass.strip);
        columns.visit_strip(pass, strip_index(pass), [](Sum sum, Sum &stored) { stored = sum; });
        return;
    }
#pragma unroll 1
    for (int i = 0; i < ready; i++)
        columns.visit_strip(pass, strip_index(pass) + i, [](Sum &sum, const Sum &stored) { sum += __ldg(&stored); });
    columns.add_rows(source, first + ready * pass.strip, strip.top + radius);

    Verdict<L, Sum, KIND> verdict(pass.task.stage);
    Target target(pass, place.source_x() * verdict.OUT_BYTES);
    const int AHEAD = pass.ahead;
    source.stop_at(strip.bottom - 1 + radius);
    auto entering = source.load<BYTES>(strip.top + radius);
    for (int y = strip.top; y < strip.bottom; y++) {
        columns.template add_row<1>(entering);
        auto leaving = source.load<BYTES>(y - radius), own = KIND == STAGE_BOX ? leaving : source.load<BYTES>(y);
        entering = source.load<BYTES>(y + radius + 1);
        if (AHEAD) prefetch(source.row(y + radius + AHEAD)), prefetch(source.row(y - radius + AHEAD));
        Sum windows[Sums::PLANES][N];
        UNROLL
        for (int p = 0; p < Sums::PLANES; p++) sum_across(place, radius, columns.sums[p], windows[p]);
        if (place.makes_output) target.store(y, verdict(windows, own));
        columns.template add_row<-1>(leaving);
    }
}

/* A strip starts by summing a whole window's rows. Where those would outnumber its own, a first pass sums each strip's
 * worth of rows once, and the strips add up those. */
template <class L, class Sum, StageKind KIND> static void add(StagePlan *plan, const StageTask &task) {
    using Sums = Columns<L, Sum, KIND>;
    const int STRIP = TUNE("STRIP", 64);
    int reach = 2 * task.stage.radius, count = reach >= 2 * STRIP ? reach / STRIP : 0;
    int strip = count ? reach / count : STRIP;
    auto add_for = [&](const StageTask &part) {
        return add_row_pass(plan, part, sums_kernel<L, Sum, KIND>, divide_up(task.stage.in.width, Sums::N), strip,
                            task.stage.radius / Sums::N + 1, Sums::MAX_THREADS,
                            SharedRow<Sum, Sums::N>::BYTES_PER_THREAD);
    };
    uint8_t *stored = nullptr;
    if (count) {
        StageTask longer = task;
        longer.out.rows.bottom += (count - 1) * strip;
        PlannedPass *first = add_for(longer);
        stored = take_scratch(plan, (size_t)first->blocks_x * first->blocks_y * first->kernel.threads_x * sizeof(Sums));
        first->pass.strip_sums = {stored, count, true};
    }
    add_for(task)->pass.strip_sums = {stored, count, false};
}

/* Leaves out the instances that no window needs. */
template <class L, StageKind KIND> static Planner *sums_planner(const Stage &stage) {
    constexpr bool PRODUCTS = L::ALPHA || KIND == STAGE_SAUVOLA, BYTES = sizeof(typename L::Sample) == 1;
    uint64_t size = 2 * stage.radius + 1;
    if constexpr (BYTES && !PRODUCTS)
        return add<L, uint32_t, KIND>;
    else if constexpr (!BYTES && PRODUCTS)
        return add<L, uint64_t, KIND>;
    else
        return sums_fit_32_bits(stage.in.maxval, PRODUCTS, size * size) ? add<L, uint32_t, KIND>
                                                                        : add<L, uint64_t, KIND>;
}

void plan_sums(StagePlan *plan, const StageTask &task) {
    const Stage &stage = task.stage;
    by_layout(stage.in, [&](auto layout) {
        using L = decltype(layout);
        if constexpr (L::CHANNELS == 1) {
            if (stage.kind == STAGE_LOCAL_MEAN) return sums_planner<L, STAGE_LOCAL_MEAN>(stage);
            if (stage.kind == STAGE_SAUVOLA) return sums_planner<L, STAGE_SAUVOLA>(stage);
        }
        return sums_planner<L, STAGE_BOX>(stage);
    })(plan, task);
}
