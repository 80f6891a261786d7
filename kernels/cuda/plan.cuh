/* What the kernels' planning functions share. Each adds the passes of one family of stages to a plan. */
#pragma once

#include "kernels/cuda/pixels.cuh"

using Kernel = void (*)(const Pass *table);

/* As an argument they are in constant memory, from where they reach a multiply-add by a uniform register. With all
 * three of its operands in ordinary registers, the register banks would hold it up by a third. */
struct alignas(16) GaussTaps {
    static constexpr int LAST = 17;
    float at[MAX_GAUSS_TAPS];
    float last[LAST]; /* again, at places known to the compiler */
    int count;
};

/* Kernels may take its address without making a copy. */
#define TAPS_ARGUMENT const __grid_constant__ GaussTaps

using GaussKernel = void (*)(const Pass *table, GaussTaps taps);
using Planner = void(StagePlan *plan, const StageTask &task);

Planner plan_point, plan_sobel, plan_area, plan_shrink, plan_resample, plan_small_gauss, plan_gauss;
Planner plan_small_box, plan_sums, plan_small_rank, plan_extremes, plan_median;

/* Whether a stage suits the kernel that is fastest for some sizes only. */
using Test = bool(const Stage &stage);
Test small_box_suits, small_rank_suits, small_gauss_suits, shrink_suits;

constexpr int BLOCK_THREADS = 128;

/* Only for storing; launch_passes casts it back. */
static inline Kernel as_kernel(GaussKernel kernel) {
    return (Kernel)(void (*)())kernel;
}

/* A pass whose blocks each make `block.y` strips of `strip` rows. */
PlannedPass *add_pass(StagePlan *plan, const StageTask &task, Kernel kernel, dim3 block, int64_t blocks_x, int strip);

/* A pass of BLOCK_THREADS threads that each work alone on one of `columns` columns of a strip. */
PlannedPass *add_lone_pass(StagePlan *plan, const StageTask &task, Kernel kernel, int64_t columns, int strip);

/* A pass in which a block shares a piece of a row, with `halo` more threads on each side that make no output. */
PlannedPass *add_row_pass(StagePlan *plan, const StageTask &task, Kernel kernel, int64_t columns, int strip, int halo,
                          int max_threads, int shared_per_thread);

uint8_t *take_scratch(StagePlan *plan, size_t bytes);

/* These turn a shape into a type, for `pick` to choose a template's instance by. */
template <class Pick> static auto by_depth(const Shape &shape, Pick pick) {
    return sample_bytes(&shape) == 1 ? pick(uint8_t()) : pick(uint16_t());
}

template <class Pick> static auto by_layout(const Shape &shape, Pick pick) {
    return by_depth(shape, [&](auto sample) {
        using T = decltype(sample);
        switch (shape.channels) {
        case 1: return pick(Layout<T, 1>());
        case 2: return pick(Layout<T, 2>());
        case 3: return pick(Layout<T, 3>());
        default: return pick(Layout<T, 4>());
        }
    });
}
