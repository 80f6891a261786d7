/* Chooses the kernels for a stage, and the shape of their grids. */
#include "kernels/cuda/plan.cuh"

static Planner *planner_for(const Stage &stage) {
    switch (stage.kind) {
    case STAGE_BOX: return small_box_suits(stage) ? plan_small_box : plan_sums;
    case STAGE_LOCAL_MEAN:
    case STAGE_SAUVOLA: return plan_sums;
    case STAGE_MIN:
    case STAGE_MAX:
    case STAGE_RANGE: return !stage.radius ? plan_point : small_rank_suits(stage) ? plan_small_rank : plan_extremes;
    case STAGE_MEDIAN: return !stage.radius ? plan_point : small_rank_suits(stage) ? plan_small_rank : plan_median;
    case STAGE_GAUSS: return small_gauss_suits(stage) ? plan_small_gauss : plan_gauss;
    case STAGE_SOBEL: return plan_sobel;
    case STAGE_AREA: return shrink_suits(stage) ? plan_shrink : plan_area;
    case STAGE_RESAMPLE: return plan_resample;
    default: return plan_point;
    }
}

void plan_stage(StagePlan *plan, const StageTask *task, Finish finish) {
    StageTask fused = *task;
    if (finish.gray) fused.stage.out.channels = 1;
    planner_for(task->stage)(plan, fused);
    plan->passes[plan->count - 1].pass.finish = finish;
}

bool finish_absorb(Finish *finish, const Stage *earlier, const Stage *stage) {
    bool bytes = sample_bytes(&stage->in) == 1;
    if (has_alpha(&stage->in) || finish->flip) return false;
    if (stage->kind == STAGE_GRAY && earlier->kind == STAGE_FLATTEN && earlier->in.channels == 4) {
        for (int c = 0; c < 3; c++) finish->weights[c] = stage->weights[c];
        return finish->gray = true;
    }
    if (stage->kind == STAGE_INVERT) {
        finish->flip = ~0u;
        finish->gap = ~(stage->in.maxval * (bytes ? 0x01010101 : 0x00010001));
        return true;
    }
    if (stage->kind != STAGE_THRESHOLD || !bytes || finish->threshold) return false;
    finish->threshold = true;
    finish->headroom = headroom_over(stage->level);
    return true;
}

PlannedPass *add_pass(StagePlan *plan, const StageTask &task, Kernel kernel, dim3 block, int64_t blocks_x, int strip) {
    PlannedPass *planned = &plan->passes[plan->count++];
    planned->kernel.function = kernel;
    planned->kernel.threads_x = block.x;
    planned->kernel.threads_y = block.y;
    planned->blocks_x = (int)blocks_x;
    planned->blocks_y = (int)divide_up(row_count(task.out.rows), (int64_t)strip * block.y);
    planned->pass.task = task;
    planned->pass.strip = strip;
    return planned;
}

PlannedPass *add_lone_pass(StagePlan *plan, const StageTask &task, Kernel kernel, int64_t columns, int strip) {
    unsigned across = columns <= WARP / 2 ? WARP / 2 : WARP;
    return add_pass(plan, task, kernel, dim3(across, BLOCK_THREADS / across), divide_up(columns, across), strip);
}

PlannedPass *add_row_pass(StagePlan *plan, const StageTask &task, Kernel kernel, int64_t columns, int strip, int halo,
                          int max_threads, int shared_per_thread) {
    auto blocks = [=](int threads) { return divide_up(columns, threads - 2 * halo); };
    /* The fewest threads in all; at a tie smaller blocks, which wait less at barriers. */
    int best = max_threads;
    for (int threads = best / 2; threads >= 2 * WARP && threads > 2 * halo; threads /= 2)
        if (blocks(threads) * threads <= blocks(best) * best) best = threads;
    PlannedPass *planned = add_pass(plan, task, kernel, best, blocks(best), strip);
    planned->kernel.shared_bytes = best * shared_per_thread;
    planned->pass.tile = best - 2 * halo;
    return planned;
}

uint8_t *take_scratch(StagePlan *plan, size_t bytes) {
    uintptr_t start = plan->scratch + plan->scratch_bytes;
    plan->scratch_bytes += round_up(bytes, 256);
    return (uint8_t *)start;
}

cudaError_t launch_passes(const PassKernel *kernel, const Pass *table, int count, int blocks_x, int blocks_y,
                          cudaStream_t stream) {
    dim3 grid(blocks_x, blocks_y, count), block(kernel->threads_x, kernel->threads_y);
    if (!kernel->taps.count) return launch(kernel->function, grid, block, kernel->shared_bytes, stream, table);
    if (kernel->taps.count > MAX_GAUSS_TAPS) return cudaErrorInvalidValue;
    GaussTaps taps = {{}, {}, kernel->taps.count};
    for (int k = 0; k < kernel->taps.count; k++)
        taps.at[kernel->taps.zeros + k] = kernel->taps.values[k] * kernel->taps.scale;
    for (int k = 1; k <= min64(taps.LAST, taps.count); k++) taps.last[taps.LAST - k] = taps.at[taps.count - k];
    return launch((GaussKernel)(void (*)())kernel->function, grid, block, 0, stream, table, taps);
}
