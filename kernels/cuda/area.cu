/* Resizing by area. */
#include "kernels/cuda/resize.cuh"
#include "kernels/cuda/sums.cuh"

/* The input pixels under one output pixel, with their weights as in area_weight(). */
struct Footprint {
    int first, count;
    int pixel_units;
    int start, end; /* in units from the first pixel's start */

    METHOD Footprint(const AreaRatio &ratio, int output) : pixel_units(ratio.to) {
        /* The step is rounded down, so this is the first pixel or the one before it. */
        int rough = (int)((uint32_t)output * ratio.step >> 32);
        uint32_t units = (uint32_t)output * ratio.from - (uint32_t)rough * ratio.to;
        bool is_next = units >= ratio.to;
        first = rough + is_next;
        start = (int)(units - is_next * ratio.to);
        end = start + (int)ratio.from;
        count = (int)ratio.whole + 1 + (start + ratio.rest >= ratio.to);
    }

    /* It is 0 after the last pixel. */
    METHOD uint32_t weight(int k) const {
        int before = k * pixel_units;
        return max(min(end, before + pixel_units) - max(start, before), 0);
    }
};

template <class L, class ColumnType, class SumType> struct AreaFilter {
    using Column = ColumnType;
    using Sum = SumType;
    static constexpr int ROWS = ColumnOfRows<Column>::ROWS;
    AreaRatio across, down;
    Divisor<Sum> area;

    METHOD explicit AreaFilter(const KernelPass &pass)
        : across(pass.ratio.across), down(pass.ratio.down), area((Sum)across.from * down.from) {}

    METHOD Footprint window(int x) const {
        return Footprint(across, x);
    }

    /* For opaque bytes a dot product picks a sample out and adds it at once. */
    DEVICE void add_weighted(Column &sum, const Words<RUN_BYTES<L>> &run, int index, uint32_t weight) {
        if constexpr (sizeof(typename L::Sample) == 1 && !L::ALPHA && sizeof(Column) == 4)
            sum = index % 4 < 2 ? __dp2a_lo(weight << index % 2 * 16, run.at[index / 4], sum)
                                : __dp2a_hi(weight << index % 2 * 16, run.at[index / 4], sum);
        else
            sum += (Column)weight * weighted_sample<L>(run, index);
    }

    /* The rows are summed side by side, so that a load for each is in flight. */
    METHOD void sum_down(const Source &source, Strip rows, ColumnOfRows<Column> (&sums)[RUN_SAMPLES]) const {
        auto footprint = [&](int row) { return Footprint(down, min(rows.top + row, rows.bottom - 1)); };
        int most = 0;
        /* The last steps prefetch for the rows that the block will make next. */
        int rows_of_group = (int)(ROWS * down.step >> 32);
        UNROLL
        for (int row = 0; row < ROWS; row++) most = max(most, footprint(row).count);
#pragma unroll 1
        for (int k = 0; source.room > 0 && k < most; k++) {
            int ahead = k + 2 < most ? k + 2 : k + 2 - most + rows_of_group;
            Words<RUN_BYTES<L>> runs[ROWS];
            UNROLL
            for (int row = 0; row < ROWS; row++) runs[row] = source.load<RUN_BYTES<L>>(footprint(row).first + k);
            UNROLL
            for (int row = 0; row < ROWS; row++) {
                uint32_t weight = footprint(row).weight(k);
                prefetch(source.row(footprint(row).first + ahead));
                UNROLL
                for (int i = 0; i < RUN_SAMPLES; i++) add_weighted(sums[i].at[row], runs[row], i, weight);
            }
        }
    }

    DEVICE void add(Sum &sum, uint32_t weight, Column column) {
        sum += (Sum)weight * column;
    }

    METHOD void finish(const Sum *sums, uint32_t *samples) const {
        pixel_means<L>(sums, area, samples);
    }
};

static int64_t common_factor(int64_t a, int64_t b) {
    return b ? common_factor(b, a % b) : a;
}

/* In lowest terms the weights give the same means, and 32 bits hold most sums. */
static AreaRatio lowest_terms(int64_t input_length, int64_t output_length) {
    int64_t factor = common_factor(input_length, output_length);
    auto from = (uint32_t)(input_length / factor);
    auto to = (uint32_t)(output_length / factor);
    return {from, to, (from - 1) / to, (from - 1) % to, ((uint64_t)from << 32) / to};
}

template <class L>
static KernelPass *add_area_pass(StagePlan *plan, const StageTask &task, AreaRatio across, AreaRatio down) {
    int64_t width = task.stage.out.width;
    int64_t widest = across.whole + 2;
    auto fits_32_bits = [&](uint64_t weight) { return sums_fit_32_bits(task.stage.in.maxval, L::ALPHA, weight); };
    /* The dot product takes weights of 16 bits. */
    if (down.to > UINT16_MAX || !fits_32_bits(down.from))
        return add_resize_pass<L, AreaFilter<L, uint64_t, uint64_t>>(plan, task, width, widest);
    if (!fits_32_bits((uint64_t)across.from * down.from))
        return add_resize_pass<L, AreaFilter<L, uint32_t, uint64_t>>(plan, task, width, widest);
    return add_resize_pass<L, AreaFilter<L, uint32_t, uint32_t>>(plan, task, width, widest);
}

void plan_area(StagePlan *plan, const StageTask &task) {
    const Shape &in = task.stage.in;
    AreaRatio across = lowest_terms(in.width, task.stage.out.width);
    AreaRatio down = lowest_terms(in.height, task.stage.out.height);
    KernelPass *pass =
        by_layout(in, [&](auto layout) { return add_area_pass<decltype(layout)>(plan, task, across, down); });
    pass->ratio = {across, down};
}
