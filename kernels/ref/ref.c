/* The reference defines the result of every stage. It is written to be plainly right rather than fast: it makes one
 * row at a time, and reads each sample through ref_input. The tests hold every other back end to it. */
#include "kernels/ref/ref.h"

#include <stdlib.h>

#include "kernels/host_survey.h"

static void move_row(const StageTask *task, int64_t y, void *columns) {
    (void)columns;
    const Move *move = &task->stage.move;
    for (int64_t x = 0; x < task->stage.out.width; x++)
        for (int c = 0; c < task->stage.out.channels; c++)
            ref_output(task, x, y, c, ref_input(task, move_source_x(move, x, y), move_source_y(move, x, y), c));
}

/* There is no default, so that the compiler reports a kind of stage that has no definition. */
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
    case STAGE_MOVE: return move_row;
    case STAGE_PAD: return ref_pad_row;
    case STAGE_TURN: return ref_turn_row;
    case STAGE_SUBTRACT:
    case STAGE_SHARPEN:
    case STAGE_SELECT: return ref_combine_row;
    case STAGE_EQUALIZE: return ref_equalize_row;
    case STAGE_EDGES: return ref_edges_row;
    case STAGE_HYSTERESIS: return ref_hysteresis_row;
    case STAGE_DESPECKLE: return ref_despeckle_row;
    case STAGE_INK: return ref_ink_row;
    case STAGE_SRGB: return ref_srgb_row;
    case STAGE_BLOCKS: return ref_blocks_row;
    case STAGE_TILE_COUNTS: return ref_tile_counts_row;
    case STAGE_CELLS: return ref_cells_row;
    case STAGE_INK_RULES: return ref_ink_rules_row;
    case STAGE_OBJECTS: return ref_objects_row;
    case STAGE_GRAY:
    case STAGE_GRAY_MEAN:
    case STAGE_FLATTEN:
    case STAGE_RESCALE:
    case STAGE_INVERT:
    case STAGE_STRETCH:
    case STAGE_THRESHOLD:
    case STAGE_DIVIDE: return ref_point_row;
    }
    abort();
}

static size_t scratch_bytes(const StageTask *task) {
    const Stage *stage = &task->stage;
    int64_t size = 2 * stage->radius + 1;
    if (stage->kind == STAGE_INK_RULES) return survey_scratch_bytes(&ref_kernels, task);
    if (stage->kind == STAGE_HYSTERESIS || stage->kind == STAGE_DESPECKLE || stage->kind == STAGE_OBJECTS)
        return (size_t)(2 * stage->in.width * row_count(task->in.rows)) * sizeof(uint64_t);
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
