#include "kernels/ref/ref.h"
#include "kernels/host.h"

static RefRow *row_function(StageKind kind) {
    switch (kind) {
    case STAGE_BOX: return ref_box_row;
    case STAGE_LOCAL_MEAN:
    case STAGE_SAUVOLA: return ref_local_row;
    case STAGE_MIN:
    case STAGE_MAX:
    case STAGE_RANGE: return ref_extreme_row;
    case STAGE_MEDIAN: return ref_median_row;
    case STAGE_SOBEL: return ref_sobel_row;
    case STAGE_AREA: return ref_area_row;
    case STAGE_GAUSS:
    case STAGE_RESAMPLE: return ref_filter_row;
    default: return ref_point_row;
    }
}

static size_t scratch_bytes(const StageTask *task) {
    const Stage *stage = &task->stage;
    int64_t size = 2 * stage->radius + 1;
    int64_t values = stage->kind == STAGE_MEDIAN ? size * size : 2 * stage->in.width * stage->in.channels;
    return (size_t)values * sizeof(uint64_t);
}

static void run(const StageTask *task, void *scratch) {
    RefRow *row = row_function(task->stage.kind);
    for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y++) row(task, y, scratch);
}

static void count(const CountTask *task) {
    const Shape *shape = &task->shape;
    for (int64_t y = task->in.rows.top; y < task->in.rows.bottom; y++) {
        const uint8_t *row = band_row(&task->in, y);
        for (int64_t i = 0; i < shape->width * shape->channels; i += shape->channels) {
            if (task->visible_only && has_alpha(shape) && !sample_get(shape, row, i + shape->channels - 1)) continue;
            for (int c = 0; c < shape->channels; c++)
                task->counts[c * (shape->maxval + 1) + sample_get(shape, row, i + c)]++;
        }
    }
}

const HostKernels ref_kernels = {"reference", scratch_bytes, run, count};
