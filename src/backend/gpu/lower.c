/* One walk over a chain serves both to measure it and to lower it, so that the two cannot disagree. */
#include "backend/gpu/lower.h"

#include <assert.h>
#include <string.h>

#include "backend/gpu/watchdog.h"

enum { NO_BUFFER = -1, LARGE_TABLE_BYTES = 64 << 10 };

typedef struct {
    const Work *work;
    ChainMemory *memory; /* NULL when only measuring */
    ChainNeeds needs;
    int order; /* of the next pass */
} Walk;

/* What a table takes on the device, so that the next one is aligned too. */
static size_t table_room(size_t bytes) {
    return (size_t)round_up((int64_t)bytes, sizeof(uint32_t));
}

static const void *add_large_table(Walk *walk, const void *table, size_t bytes) {
    ChainMemory *memory = walk->memory;
    walk->needs.large_tables++;
    walk->needs.large_table_bytes += table_room(bytes);
    if (!memory) return NULL;
    uint8_t *on_device = memory->device_large_tables;
    *memory->large_tables++ = (LargeTable){table, on_device, bytes};
    memory->device_large_tables += table_room(bytes);
    return on_device;
}

/* Adds a table to the upload, and returns where it will be on the device. */
static const void *add_table(Walk *walk, const void *table, size_t bytes) {
    if (bytes >= LARGE_TABLE_BYTES) return add_large_table(walk, table, bytes);
    ChainMemory *memory = walk->memory;
    walk->needs.taps += table_room(bytes);
    if (!memory) return NULL;
    const uint8_t *on_device = memory->device_taps;
    memcpy(memory->host_taps, table, bytes);
    memory->host_taps += table_room(bytes);
    memory->device_taps += table_room(bytes);
    return on_device;
}

/* Points an axis at the device's copy of its taps for these output positions. */
static void add_axis(Walk *walk, Axis *axis, Rows positions) {
    size_t count = (size_t)row_count(positions);
    axis->first = add_table(walk, axis->first + positions.top, count * sizeof *axis->first);
    axis->taps = add_table(walk, axis->taps + positions.top * axis->count, count * axis->count * sizeof *axis->taps);
}

static StagePlan empty_plan(const Walk *walk) {
    return (StagePlan){.scratch = walk->memory ? (uintptr_t)walk->memory->scratch : 0};
}

/* How many of `count` equal parts, which take so many seconds together, one launch may have. */
static int64_t parts_in_launch(int64_t count, double seconds) {
    double most_seconds = watchdog_launch_seconds();
    return seconds <= most_seconds ? count : max64((int64_t)((double)count * most_seconds / seconds), 1);
}

/* A pass that is too tall for a grid, or too long for a watchdog, is entered as several that run in any order. */
static void add_planned_pass(Walk *walk, const PlannedPass *planned, double seconds) {
    int most_blocks_y = (int)min64(parts_in_launch(planned->blocks_y, seconds), MAX_GRID_SIDE);
    for (int first = 0; first < planned->blocks_y; first += most_blocks_y) {
        walk->needs.passes++;
        if (!walk->memory) continue;
        OrderedPass *part = walk->memory->passes++;
        *part = (OrderedPass){.order = walk->order, .planned = *planned};
        part->planned.pass.first_block_y = first;
        part->planned.blocks_y = (int)min64(planned->blocks_y - first, most_blocks_y);
        part->seconds = seconds * part->planned.blocks_y / planned->blocks_y;
        part->is_cut_short = first + most_blocks_y < planned->blocks_y;
    }
    walk->order++;
}

static void add_plan(Walk *walk, const StagePlan *plan, double seconds) {
    if (plan->scratch_bytes > walk->needs.scratch) walk->needs.scratch = plan->scratch_bytes;
    for (int i = 0; i < plan->count; i++) add_planned_pass(walk, &plan->passes[i], seconds);
}

static void add_stage(Walk *walk, StageTask task, Finish finish) {
    if (task.stage.kind == STAGE_RESAMPLE) {
        add_axis(walk, &task.stage.resample.across, (Rows){0, task.stage.out.width});
        add_axis(walk, &task.stage.resample.down, task.out.rows);
    }
    if (task.stage.table.bytes) task.stage.table.data = add_table(walk, task.stage.table.data, task.stage.table.bytes);
    StagePlan plan = empty_plan(walk);
    plan_stage(&plan, &task, finish);
    add_plan(walk, &plan, stage_launch_seconds(&task));
}

static Band rows_of(const Walk *walk, const Band *band, Rows rows) {
    return walk->memory ? band_part(band, rows) : (Band){NULL, band->stride, rows};
}

/* A median's blocks are tall and slow, so even one row of them may be too long for a watchdog. It is then made a few
 * rows of pixels at a time. */
static void add_median(Walk *walk, const StageTask *task, Finish finish) {
    Rows all = task->out.rows;
    int64_t height = parts_in_launch(row_count(task->in.rows), stage_launch_seconds(task));
    for (int64_t top = all.top; top < all.bottom; top += height) {
        Rows rows = {top, min64(top + height, all.bottom)};
        Band in = rows_of(walk, &task->in, stage_input_rows(&task->stage, rows));
        add_stage(walk, (StageTask){task->stage, in, in, rows_of(walk, &task->out, rows)}, finish);
    }
}

static Band band_in_buffer(Walk *walk, int buffer, const Shape *shape, Rows rows) {
    assert(buffer < BAND_BUFFERS);
    size_t stride = device_stride(shape);
    size_t bytes = stride * (size_t)row_count(rows);
    if (bytes > walk->needs.buffers[buffer]) walk->needs.buffers[buffer] = bytes;
    return (Band){walk->memory ? walk->memory->buffers[buffer] : NULL, stride, rows};
}

/* Whether a later stage also reads the input of stage `index`. */
static bool is_side_input(const Work *work, int index) {
    for (int i = index + 1; i < work->count; i++)
        if (work->stages[i].side == i - index) return true;
    return false;
}

/* Finds what can be done as stage `index` stores its result, and returns the first stage that cannot. */
static int absorb(const Work *work, int index, Finish *finish) {
    int next = index + 1;
    while (next < work->count && !is_side_input(work, next) &&
           finish_absorb(finish, &work->stages[index], &work->stages[next]))
        next++;
    return next;
}

/* Returns the band that holds the result. */
static Band add_stages(Walk *walk) {
    const Work *work = walk->work;
    Rows rows[MAX_STAGES + 1];
    chain_rows(work->stages, work->count, work->out.rows, rows);
    Band in = rows_of(walk, &work->in, rows[0]);
    Band side = {0};
    int in_buffer = NO_BUFFER;
    int side_buffer = NO_BUFFER;
    for (int i = 0; i < work->count;) {
        const Stage *stage = &work->stages[i];
        Finish finish = {0};
        int next = absorb(work, i, &finish);
        int out_buffer = 0;
        while (out_buffer == in_buffer || out_buffer == side_buffer) out_buffer++;
        bool makes_output = next == work->count && work->out.data;
        Band out = makes_output ? work->out : band_in_buffer(walk, out_buffer, &work->stages[next - 1].out, rows[next]);
        StageTask task = {*stage, in, stage->side ? side : in, out};
        if (stage->kind == STAGE_MEDIAN)
            add_median(walk, &task, finish);
        else
            add_stage(walk, task, finish);
        if (is_side_input(work, i)) {
            side = in;
            side_buffer = in_buffer;
        }
        in = out;
        in_buffer = out_buffer;
        i = next;
    }
    return in;
}

static ChainNeeds walk_chain(const Work *work, ChainMemory *memory) {
    Walk walk = {.work = work, .memory = memory};
    Band result = add_stages(&walk);
    /* The minimum of a window of one pixel is a copy. */
    Stage copy = {.kind = STAGE_MIN, .in = work->shape, .out = work->shape};
    if (work->count == 0 && work->out.data)
        add_stage(&walk, (StageTask){.stage = copy, .in = result, .out = work->out}, (Finish){0});
    if (work->counts) {
        StagePlan plan = empty_plan(&walk);
        plan_histogram(&plan, &(CountTask){work->shape, result, work->visible_only, work->counts});
        add_plan(&walk, &plan, stage_launch_seconds(&(StageTask){.stage = copy, .in = result, .out = result}));
    }
    return walk.needs;
}

ChainNeeds chain_needs(const Work *work) {
    return walk_chain(work, NULL);
}

void chain_lower(const Work *work, ChainMemory *memory) {
    walk_chain(work, memory);
}
