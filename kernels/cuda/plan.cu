/* Chooses the kernels for a stage, and the shape of their grids. */
#include "kernels/cuda/plan.cuh"

#include <assert.h>

/* For minima, maxima, ranges and medians. A window of one pixel needs no neighbours, so it is a point stage. */
static Planner *rank_planner(const Stage &stage) {
    if (stage.radius == 0) return plan_point;
    if (small_rank_suits(stage)) return plan_small_rank;
    return stage.kind == STAGE_MEDIAN ? plan_median : plan_extremes;
}

/* There is no default, so that the compiler reports a kind of stage that has no kernel. */
static Planner *planner_for(const Stage &stage) {
    switch (stage.kind) {
    case STAGE_GRAY:
    case STAGE_GRAY_MEAN:
    case STAGE_FLATTEN:
    case STAGE_RESCALE:
    case STAGE_INVERT:
    case STAGE_STRETCH:
    case STAGE_THRESHOLD:
    case STAGE_DIVIDE: return plan_point;
    case STAGE_BOX: return small_box_suits(stage) ? plan_small_box : plan_sums;
    case STAGE_LOCAL_MEAN:
    case STAGE_SAUVOLA: return plan_sums;
    case STAGE_MIN:
    case STAGE_MAX:
    case STAGE_RANGE:
    case STAGE_MEDIAN: return rank_planner(stage);
    case STAGE_GAUSS: return small_gauss_suits(stage) ? plan_small_gauss : plan_gauss;
    case STAGE_SOBEL: return plan_sobel;
    case STAGE_AREA: return shrink_suits(stage) ? plan_shrink : plan_area;
    case STAGE_RESAMPLE: return plan_resample;
    case STAGE_MOVE: return plan_move;
    case STAGE_PAD: return plan_pad;
    case STAGE_TURN: return plan_turn;
    case STAGE_SUBTRACT:
    case STAGE_SHARPEN:
    case STAGE_SELECT: return plan_combine;
    case STAGE_EQUALIZE: return plan_equalize;
    case STAGE_EDGES: return plan_edges;
    case STAGE_HYSTERESIS: return plan_hysteresis;
    case STAGE_DESPECKLE: return plan_despeckle;
    case STAGE_INK: return plan_ink;
    case STAGE_SRGB: return plan_srgb;
    case STAGE_BLOCKS: return plan_blocks;
    case STAGE_TILE_COUNTS: return plan_tile_counts;
    case STAGE_CELLS: return plan_cells;
    case STAGE_INK_RULES: return plan_ink_rules;
    case STAGE_OBJECTS: return plan_objects;
    }
    assert(!"a stage has no kind");
    return nullptr;
}

void plan_stage(StagePlan *plan, const StageTask *task, Finish finish) {
    StageTask fused = *task;
    if (finish.gray) set_channels(&fused.stage.out, 1);
    planner_for(task->stage)(plan, fused);
    plan->passes[plan->count - 1].pass.finish = finish;
}

bool finish_absorb(Finish *finish, const Stage *earlier, const Stage *stage) {
    bool has_byte_samples = sample_bytes(&stage->in) == 1;
    /* A finish treats all samples alike, which would change alpha, and it inverts last. */
    if (has_alpha(&stage->in) || finish->flip) return false;
    /* The kernels of the kinds from STAGE_MOVE on store their results without a finish. */
    if (earlier->kind >= STAGE_MOVE) return false;
    if (stage->kind == STAGE_GRAY && earlier->kind == STAGE_FLATTEN && earlier->in.channels == 4) {
        for (int c = 0; c < 3; c++) finish->weights[c] = stage->weights[c];
        finish->gray = true;
        return true;
    }
    if (stage->kind == STAGE_INVERT) {
        finish->flip = ~0u;
        finish->gap = ~(stage->in.maxval * (has_byte_samples ? 0x01010101 : 0x00010001));
        return true;
    }
    if (stage->kind == STAGE_THRESHOLD && has_byte_samples && !finish->threshold) {
        finish->threshold = true;
        finish->headroom = headroom_over(stage->level);
        return true;
    }
    return false;
}

PlannedPass *add_pass(StagePlan *plan, const StageTask &task, Kernel kernel, dim3 block, int64_t blocks_x, int strip) {
    assert(plan->count < MAX_PASSES);
    assert(blocks_x > 0 && blocks_x <= INT32_MAX);
    PlannedPass *planned = &plan->passes[plan->count++];
    planned->launch.kernel = kernel;
    planned->launch.threads_x = block.x;
    planned->launch.threads_y = block.y;
    planned->blocks_x = (int)blocks_x;
    planned->blocks_y = (int)divide_up(row_count(task.out.rows), (int64_t)strip * block.y);
    planned->pass.task = task;
    planned->pass.strip = strip;
    return planned;
}

PlannedPass *add_column_pass(StagePlan *plan, const StageTask &task, Kernel kernel, int64_t columns, int strip) {
    /* In a narrow image a warp takes two strips, so that fewer of its lanes are idle. */
    unsigned across = columns <= WARP / 2 ? WARP / 2 : WARP;
    return add_pass(plan, task, kernel, dim3(across, BLOCK_THREADS / across), divide_up(columns, across), strip);
}

PlannedPass *add_row_pass(StagePlan *plan, const StageTask &task, Kernel kernel, int64_t columns, int strip, int halo,
                          int max_threads, int shared_per_thread) {
    assert(max_threads > 2 * halo);
    auto blocks = [=](int threads) { return divide_up(columns, threads - 2 * halo); };
    /* The best size needs the fewest threads in all. At a tie it is the smaller, which waits less at barriers. */
    int best = max_threads;
    for (int threads = best / 2; threads >= 2 * WARP && threads > 2 * halo; threads /= 2)
        if (blocks(threads) * threads <= blocks(best) * best) best = threads;
    PlannedPass *planned = add_pass(plan, task, kernel, best, blocks(best), strip);
    planned->launch.shared_bytes = best * shared_per_thread;
    planned->pass.tile = best - 2 * halo;
    return planned;
}

uint8_t *take_scratch(StagePlan *plan, size_t bytes) {
    uintptr_t start = plan->scratch + plan->scratch_bytes;
    plan->scratch_bytes += round_up(bytes, 256);
    return (uint8_t *)start;
}

static GaussTaps taps_argument(const LaunchSettings &settings) {
    GaussTaps taps = {{}, {}, settings.taps.count};
    for (int k = 0; k < taps.count; k++)
        taps.at[settings.taps.zeros + k] = settings.taps.values[k] * settings.taps.scale;
    for (int k = 1; k <= min64(taps.LAST, taps.count); k++) taps.last[taps.LAST - k] = taps.at[taps.count - k];
    return taps;
}

cudaError_t launch_passes(const LaunchSettings *settings, const KernelPass *table, int count, int blocks_x,
                          int blocks_y, cudaStream_t stream) {
    dim3 grid(blocks_x, blocks_y, count);
    dim3 block(settings->threads_x, settings->threads_y);
    if (settings->taps.count == 0) return launch(settings->kernel, grid, block, settings->shared_bytes, stream, table);
    if (settings->taps.zeros + settings->taps.count > MAX_GAUSS_TAPS) return cudaErrorInvalidValue;
    GaussKernel kernel = (GaussKernel)(void (*)())settings->kernel;
    return launch(kernel, grid, block, settings->shared_bytes, stream, table, taps_argument(*settings));
}
