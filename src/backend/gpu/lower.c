/* One walk over a chain serves both to measure it and, given places, to lower it. */
#include "backend/gpu/lower.h"

#include <string.h>

typedef struct {
    const Work *work;
    Places *places; /* NULL when measuring */
    Needs needs;
    int order;
} Walk;

/* Where a table of four-byte numbers will be on the device. */
static const void *add_taps(Walk *walk, const void *table, size_t count) {
    size_t bytes = count * 4;
    Places *places = walk->places;
    walk->needs.taps += bytes;
    if (!places) return NULL;
    memcpy(places->host_taps, table, bytes);
    places->host_taps += bytes;
    places->device_taps += bytes;
    return places->device_taps - bytes;
}

static void add_axis(Walk *walk, Axis *axis, Rows positions) {
    size_t count = (size_t)row_count(positions);
    axis->first = add_taps(walk, axis->first + positions.top, count);
    axis->taps = add_taps(walk, axis->taps + positions.top * axis->count, count * axis->count);
}

static void add_tables(Walk *walk, StageTask *task) {
    Stage *stage = &task->stage;

    if (stage->kind != STAGE_RESAMPLE) return;
    add_axis(walk, &stage->resample.across, (Rows){0, stage->out.width});
    add_axis(walk, &stage->resample.down, task->out.rows);
}

static void start_plan(const Walk *walk, StagePlan *plan) {
    *plan = (StagePlan){.scratch = walk->places ? (uintptr_t)walk->places->scratch : 0};
}

/* A pass that is too tall for one grid is entered as several. */
static void add_plan(Walk *walk, const StagePlan *plan) {
    if (plan->scratch_bytes > walk->needs.scratch) walk->needs.scratch = plan->scratch_bytes;
    for (const PlannedPass *planned = plan->passes; planned < plan->passes + plan->count; planned++, walk->order++)
        for (int first = 0; first < planned->blocks_y; first += MAX_GRID_SIDE) {
            walk->needs.passes++;
            if (!walk->places) continue;
            Step *step = walk->places->steps++;
            *step = (Step){walk->order, *planned};
            step->planned.pass.first_block_y = first;
            step->planned.blocks_y = (int)min64(planned->blocks_y - first, MAX_GRID_SIDE);
        }
}

static void add_stage(Walk *walk, StageTask task, Finish finish) {
    StagePlan plan;
    start_plan(walk, &plan);
    add_tables(walk, &task);
    plan_stage(&plan, &task, finish);
    add_plan(walk, &plan);
}

static Band slot_band(Walk *walk, int slot, const Shape *shape, Rows rows) {
    size_t stride = device_stride(shape), bytes = stride * (size_t)row_count(rows);
    if (bytes > walk->needs.slots[slot]) walk->needs.slots[slot] = bytes;
    return (Band){walk->places ? walk->places->slots[slot] : NULL, stride, rows};
}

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

static Band add_stages(Walk *walk) {
    const Work *work = walk->work;
    Rows rows[MAX_STAGES + 1];
    chain_rows(work->stages, work->count, work->out.rows, rows);
    Band band = walk->places ? band_part(&work->in, rows[0]) : (Band){.rows = rows[0]}, side = {0};
    int in_slot = -1, side_slot = -1;
    for (int i = 0, next; i < work->count; i = next) {
        Finish finish = {0};
        next = absorb(work, i, &finish);
        int slot = 0;
        while (slot == in_slot || slot == side_slot) slot++;
        bool last = next == work->count && work->out.data;
        Band out = last ? work->out : slot_band(walk, slot, &work->stages[next - 1].out, rows[next]);
        add_stage(walk, (StageTask){work->stages[i], band, work->stages[i].side ? side : band, out}, finish);
        if (is_side_input(work, i)) side = band, side_slot = in_slot;
        band = out, in_slot = slot;
    }
    return band;
}

static Needs walk_chain(const Work *work, Places *places) {
    Walk walk = {.work = work, .places = places};
    Band result = add_stages(&walk);
    if (!work->count && work->out.data) {
        Stage copy = {.kind = STAGE_MIN, .in = work->shape, .out = work->shape};
        add_stage(&walk, (StageTask){.stage = copy, .in = result, .out = work->out}, (Finish){0});
    }
    if (work->counts) {
        StagePlan plan;
        start_plan(&walk, &plan);
        plan_count(&plan, &(CountTask){work->shape, result, work->visible_only, work->counts});
        add_plan(&walk, &plan);
    }
    return walk.needs;
}

Needs chain_needs(const Work *work) {
    return walk_chain(work, NULL);
}

void chain_lower(const Work *work, Places *places) {
    walk_chain(work, places);
}
