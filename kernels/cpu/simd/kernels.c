/* Picks the kernel for a stage. */
#include "kernels/cpu/simd/kernels.h"
#include "kernels/host.h"

static Kernel *kernel_for(const Stage *stage) {
    bool stencil = stage->radius >= 1 && stage->radius <= STENCIL_RADIUS;
    switch (stage->kind) {
    case STAGE_BOX: return stencil && !has_alpha(&stage->in) ? run_stencil : run_window_sums;
    case STAGE_LOCAL_MEAN:
    case STAGE_SAUVOLA: return run_window_sums;
    case STAGE_MIN:
    case STAGE_MAX:
    case STAGE_RANGE: return stencil ? run_stencil : run_extreme;
    case STAGE_MEDIAN:
        if (!stage->radius) return run_extreme;
        return stage->radius <= NETWORK_RADIUS ? run_median_network : run_median_histogram;
    case STAGE_SOBEL: return run_sobel;
    case STAGE_AREA: return run_area;
    case STAGE_GAUSS: return run_gauss;
    case STAGE_RESAMPLE: return run_resample;
    default: return run_point;
    }
}

static size_t scratch_bytes(const StageTask *task) {
    Scratch measure = {NULL, 0};
    kernel_for (&task->stage)(task, &measure);
    return measure.used;
}

static void run(const StageTask *task, void *scratch) {
    kernel_for (&task->stage)(task, &(Scratch){scratch, 0});
}

const HostKernels PER_ISA(tuned_kernels) = {"cpu", scratch_bytes, run, count_samples};
