/* What the kernels' planners share. A planner adds the passes for one family of stages to a plan. */
#pragma once

#include "kernels/cuda/pixels.cuh"

using Kernel = void (*)(const KernelPass *table);
using Planner = void(StagePlan *plan, const StageTask &task);

Planner plan_point, plan_sobel, plan_area, plan_shrink, plan_resample, plan_small_gauss, plan_gauss;
Planner plan_small_box, plan_sums, plan_small_rank, plan_extremes, plan_median, plan_move;
Planner plan_pad, plan_turn, plan_combine, plan_equalize, plan_edges, plan_hysteresis, plan_despeckle, plan_ink;
Planner plan_srgb, plan_blocks, plan_tile_counts, plan_cells, plan_ink_rules, plan_objects;

/* Whether a stage can use the kernel that is faster than the general one, but covers only some sizes. */
bool small_box_suits(const Stage &stage);
bool small_rank_suits(const Stage &stage);
bool small_gauss_suits(const Stage &stage);
bool shrink_suits(const Stage &stage);

/* A Gaussian's taps are an argument of its kernel. That puts them in constant memory, from where they reach a
 * multiply-add by a uniform register. With all three operands in ordinary registers, conflicts between the register
 * banks would slow it by a third. */
struct alignas(16) GaussTaps {
    static constexpr int LAST = 17;
    float at[MAX_GAUSS_TAPS];
    float last[LAST]; /* The last taps again, so that the compiler knows where they are whatever the count. */
    int count;
};

/* The type of that argument, which lets a kernel take its address without making a copy. */
#define TAPS_ARGUMENT const __grid_constant__ GaussTaps

using GaussKernel = void (*)(const KernelPass *table, GaussTaps taps);

/* Lets a plan hold a Gaussian's kernel. launch_passes casts it back before it is called. */
static inline Kernel as_kernel(GaussKernel kernel) {
    return (Kernel)(void (*)())kernel;
}

constexpr int BLOCK_THREADS = 128;

using Total = unsigned long long; /* the type of CUDA's 64-bit atomic operations */

/* Adds a pass whose blocks each make `block.y` strips of `strip` rows. */
PlannedPass *add_pass(StagePlan *plan, const StageTask &task, Kernel kernel, dim3 block, int64_t blocks_x, int strip);

/* Adds a pass in blocks of BLOCK_THREADS threads, each of which works alone on one of `columns` columns of a strip. */
PlannedPass *add_column_pass(StagePlan *plan, const StageTask &task, Kernel kernel, int64_t columns, int strip);

/* Adds a pass in which a block shares a piece of a row. On each side it has `halo` threads that make no output. It has
 * at most `max_threads` in all, and `shared_per_thread` bytes of dynamic shared memory for each. */
PlannedPass *add_row_pass(StagePlan *plan, const StageTask &task, Kernel kernel, int64_t columns, int strip, int halo,
                          int max_threads, int shared_per_thread);

/* Reserves device memory in which a pass leaves its result for a later pass of the same stage. */
uint8_t *take_scratch(StagePlan *plan, size_t bytes);

/* Calls `pick` with a value of the type of the shape's samples, so that it can choose an instance of a template. */
template <class Pick> static auto by_depth(const Shape &shape, Pick pick) {
    return sample_bytes(&shape) == 1 ? pick(uint8_t()) : pick(uint16_t());
}

/* The same with the Layout of the shape's pixels. */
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
