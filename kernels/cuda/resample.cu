/* Resizing by taps. */
#include "kernels/cuda/filter.cuh"
#include "kernels/cuda/resize.cuh"

/* One output position weighs `count` inputs from `first` on. */
struct Taps {
    int first, count;
    const float *weights;

    METHOD float weight(int k) const {
        return __ldg(&weights[k]);
    }
};

/* The device holds an axis's taps from position `origin` on. */
DEVICE Taps taps_at(const Axis &axis, int position, int origin) {
    return {__ldg(&axis.first[position - origin]), axis.count, axis.taps + (size_t)(position - origin) * axis.count};
}

/* The windows of neighbouring rows overlap, so a step loads an input row once and weighs it for all of them. Its tap is
 * 0 for a window that it lies outside, which leaves that sum exactly as it is. */
struct StepsDown {
    static constexpr int ROWS = ColumnOfRows<float>::ROWS;
    ColumnOfRows<float> taps[BLOCK_THREADS];
    int input_rows[BLOCK_THREADS];

    /* Each thread describes one step from `first_step` on, and learns how many there are in all. Rows that lie between
     * two windows get no step. */
    METHOD int describe(const KernelPass &pass, Strip rows, int first_step, float scale) {
        int step = first_step + threadIdx.x;
        int start = 0;
        Taps previous = {};
        UNROLL
        for (int row = 0; row < ROWS; row++) {
            int y = min(rows.top + row, rows.bottom - 1);
            Taps window = taps_at(pass.task.stage.resample.down, y, (int)pass.task.out.rows.top);
            start += min(window.first - previous.first, window.count) * (row > 0);
            int k = step - start;
            taps[threadIdx.x].at[row] = k >= 0 && k < window.count ? window.weight(k) * scale : 0;
            if (k >= 0) input_rows[threadIdx.x] = window.first + min(k, window.count - 1);
            previous = window;
        }
        return start + previous.count;
    }
};

template <class L> struct TapsFilter {
    using Column = float;
    using Sum = float;
    static constexpr int BATCH = 4; /* the rows whose loads are in flight together */
    const KernelPass &pass;

    METHOD explicit TapsFilter(const KernelPass &of_image) : pass(of_image) {}

    METHOD Taps window(int x) const {
        return taps_at(pass.task.stage.resample.across, x, 0);
    }

    DEVICE void take_row(const Words<RUN_BYTES<L>> &run, ColumnOfRows<float> taps,
                         ColumnOfRows<float> (&sums)[RUN_SAMPLES]) {
        uint32_t samples[RUN_SAMPLES];
        float values[RUN_SAMPLES];
        UNROLL
        for (int i = 0; i < RUN_SAMPLES; i++) samples[i] = run.template sample<typename L::Sample>(i);
        ScaledFloats<L>::inputs(samples, values);
        UNROLL
        for (int i = 0; i < RUN_SAMPLES; i++) {
            UNROLL
            for (int row = 0; row < taps.ROWS; row++) add(sums[i].at[row], taps.at[row], values[i]);
        }
    }

    METHOD void sum_down(const Source &source, Strip rows, ColumnOfRows<float> (&sums)[RUN_SAMPLES]) const {
        __shared__ StepsDown steps;
        for (int done = 0, count = 1; done < count; done += BLOCK_THREADS) {
            if (done) __syncthreads();
            count = steps.describe(pass, rows, done, ScaledFloats<L>::TAP_SCALE);
            __syncthreads();
#pragma unroll 1
            for (int step = 0; source.room > 0 && step < min(count - done, BLOCK_THREADS); step += BATCH) {
                Words<RUN_BYTES<L>> runs[BATCH];
                UNROLL
                for (int i = 0; i < BATCH; i++) runs[i] = source.load<RUN_BYTES<L>>(steps.input_rows[step + i]);
                UNROLL
                for (int i = 0; i < BATCH; i++) prefetch(source.row(steps.input_rows[step + i] + 2 * BATCH));
                UNROLL
                for (int i = 0; i < BATCH; i++) take_row(runs[i], steps.taps[step + i], sums);
            }
        }
        UNROLL
        for (ColumnOfRows<float> &column : sums) {
            UNROLL
            for (float &sum : column.at) sum *= ScaledFloats<L>::SCALE_AFTER_ONE_PASS;
        }
    }

    DEVICE void add(float &sum, float tap, float value) {
        sum = filter_step(sum, tap, value);
    }

    METHOD void finish(const float *sums, uint32_t *samples) const {
        filtered_pixel<L>(sums, (float)pass.task.stage.in.maxval, samples);
    }
};

void plan_resample(StagePlan *plan, const StageTask &task) {
    const Stage &stage = task.stage;
    by_layout(stage.in, [&](auto layout) {
        using L = decltype(layout);
        add_resize_pass<L, TapsFilter<L>>(plan, task, stage.out.width + stage.resample.cut_columns,
                                          stage.resample.across.count);
    });
}
