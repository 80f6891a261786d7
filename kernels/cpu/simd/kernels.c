/* Picks the kernel for a stage. */
#include "kernels/cpu/simd/kernels.h"

#include "kernels/host.h"

/* Many pictures have alpha that is opaque everywhere, and can then use the faster kernels that do not weigh by it. */
static bool is_opaque(const Shape *shape, const Band *band) {
    U8s mask = alpha_mask(shape);
    U8s full = (U8s)((U16s){0} + (uint16_t)(shape->maxval * (sample_bytes(shape) == 1 ? 257 : 1)));
    int64_t bytes = (int64_t)row_bytes(shape);
    for (int64_t y = band->rows.top; y < band->rows.bottom; y++) {
        const uint8_t *row = band_row(band, y);
        U8s missing = {0};
        int64_t at = 0;
        for (; at + VECTOR_BYTES < bytes; at += VECTOR_BYTES) missing |= load(row + at) ^ full;
        missing |= (load(row + at) ^ full) & first_bytes(bytes - at);
        if (equal_lanes((U32s)(missing & mask), (U32s){0}) != (1 << LANES) - 1) return false;
    }
    return true;
}

/* While the scratch is being measured there are no pixels, so this assumes weighting, which needs more. */
static bool is_unweighted(const StageTask *task, const Scratch *scratch) {
    return !has_alpha(&task->stage.in) || (scratch->base && is_opaque(&task->stage.in, &task->in));
}

static bool halves_bytes(const Stage *stage) {
    return sample_bytes(&stage->in) == 1 && stage->in.width == 2 * stage->out.width &&
           stage->in.height == 2 * stage->out.height;
}

/* There is no default, so that the compiler reports a kind of stage that has no kernel. */
static Kernel *choose_kernel(const StageTask *task, const Scratch *scratch) {
    const Stage *stage = &task->stage;
    bool stencil = stage->radius >= 1 && stage->radius <= STENCIL_RADIUS;
    switch (stage->kind) {
    case STAGE_BOX: return stencil && is_unweighted(task, scratch) ? run_stencil : run_window_sums;
    case STAGE_LOCAL_MEAN:
    case STAGE_SAUVOLA: return run_window_sums;
    case STAGE_MIN:
    case STAGE_MAX:
    case STAGE_RANGE: return stencil ? run_stencil : run_extreme;
    case STAGE_MEDIAN:
        if (!stage->radius) return run_extreme;
        return stage->radius <= NETWORK_RADIUS ? run_median_network : run_median_histogram;
    case STAGE_SOBEL: return run_sobel;
    case STAGE_AREA: return halves_bytes(stage) && is_unweighted(task, scratch) ? run_halve : run_area;
    case STAGE_GAUSS: return run_gauss;
    case STAGE_RESAMPLE: return run_resample;
    case STAGE_MOVE: return run_move;
    case STAGE_PAD: return run_pad;
    case STAGE_TURN: return run_turn;
    case STAGE_SUBTRACT:
    case STAGE_SHARPEN:
    case STAGE_SELECT: return run_combine;
    case STAGE_EQUALIZE: return run_equalize;
    case STAGE_EDGES: return run_edges;
    case STAGE_HYSTERESIS: return run_hysteresis;
    case STAGE_DESPECKLE: return run_despeckle;
    case STAGE_INK: return run_ink;
    case STAGE_SRGB: return run_srgb;
    case STAGE_BLOCKS: return run_blocks;
    case STAGE_TILE_COUNTS: return run_tile_counts;
    case STAGE_CELLS: return run_cells;
    case STAGE_INK_RULES: return run_ink_rules;
    case STAGE_OBJECTS: return run_objects;
    case STAGE_GRAY:
    case STAGE_GRAY_MEAN:
    case STAGE_FLATTEN:
    case STAGE_RESCALE:
    case STAGE_INVERT:
    case STAGE_STRETCH:
    case STAGE_THRESHOLD:
    case STAGE_DIVIDE: return run_point;
    }
    abort();
}

static size_t scratch_bytes(const StageTask *task) {
    Scratch measure = {NULL, 0};
    Kernel *kernel = choose_kernel(task, &measure);
    kernel(task, &measure);
    return measure.used;
}

static void run(const StageTask *task, void *scratch) {
    assert(scratch && !task->stage.in.extras);
    Scratch given = {scratch, 0};
    Kernel *kernel = choose_kernel(task, &given);
    kernel(task, &given);
}

const HostKernels PER_ISA(tuned_kernels) = {"cpu", scratch_bytes, run, count_samples};
