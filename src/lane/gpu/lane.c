/* The lane as a run sees it. Two kinds of thread keep the batches of slots.h going round: those of workers.c, which
 * begins with the rules of scheduling, and those of launchers.h. */
#include "lane/lane.h"

#include <assert.h>
#include <stdlib.h>

#include "backend/gpu.h"
#include "lane/gpu/launchers.h"
#include "lane/gpu/workers.h"
#include "ops/barriers.h"

/* An analysis that needs no working memory only skims its summary. */
static int64_t analysed_bytes(const Chain *chain) {
    int64_t bytes = 0;
    for (const Barrier *barrier = chain->barriers; barrier < chain->barriers + chain->barrier_count; barrier++) {
        if (!barrier->summary_count || !barrier->analysis.working_bytes) continue;
        Shape summary = barrier_summary_shape(barrier);
        bytes += (int64_t)image_bytes(&summary);
    }
    return bytes;
}

bool lane_route(const Job *job, Route *route) {
    LaneFile *file = file_open(job);
    if (!file) return false;
    BatchItem *item = file_has_page(file) ? item_open(file) : NULL;
    bool has_route = item != NULL;
    if (has_route) {
        *route = item->route;
        route->analysed_bytes = analysed_bytes(&item->chain);
        /* After a page that the GPU decodes, the source is at the next one. */
        if (item->may_have_next) route->later_pages = source_pages_left(&file->source, INT64_MAX) + route->gpu_decodes;
        item_free(item);
    }
    file_forget(file);
    return has_route;
}

/* The staging buffers may have an eighth of the host's budget. */
static void set_limits(Lane *lane) {
    int64_t budget = budget_size(lane->resources.budget);
    slots_set_limits(&lane->slots, gpu_claim_memory(lane->resources.budget), budget);
    lane->most_stagings = (int)clamp64(budget / 8 / (2 * STAGING_BYTES), 1, pool_thread_numbers(lane->resources.pool));
    lane->has_limits = true;
}

bool lane_work(Lane *lane, Queue *queue, Job *begun, Error *error) {
    const GpuInfo *gpu = gpu_start(queue->request->gpu, error);
    LaneFile *file = gpu && begun ? file_open(begun) : NULL;
    if (begun && !file) job_run(begun);
    if (!gpu) return false;
    if (file) file_pass_published_pages(file);
    lane_lock(lane);
    lane->warn = queue->warn;
    if (!lane->has_limits) set_limits(lane);
    if (file) workers_offer(lane, file);
    workers_run(lane, queue);
    bool ok = !lane->failed;
    if (!ok) *error = lane->cause;
    lane_unlock(lane);
    return ok;
}

bool lane_release_memory(Lane *lane, Error *error) {
    lane_lock(lane);
    bool ok = slots_free_idle(&lane->slots, error);
    lane_unlock(lane);
    return ok;
}

bool lane_accounts_for_shortage(Lane *lane) {
    lane_lock(lane);
    bool has_had_batches = lane->slots.turns > 0;
    if (has_had_batches) lane_tell_of_shortage(lane, "out of GPU memory");
    lane_unlock(lane);
    return has_had_batches;
}

LaneTimes lane_times(Lane *lane) {
    lane_lock(lane);
    LaneTimes times = lane->times;
    lane_unlock(lane);
    return times;
}

Lane *lane_open(Resources resources, RouteTest *should_take, Error *error) {
    Lane *lane = allocate(sizeof *lane + pool_thread_numbers(resources.pool) * sizeof(Staging), error);
    if (!lane) return NULL;
    *lane = (Lane){.lock = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER,
                   .resources = resources,
                   .analysis_pool = pool_open(pool_size(resources.pool), error),
                   .should_take = should_take};
    if (lane->analysis_pool) return lane;
    free(lane);
    return NULL;
}

bool lane_close(Lane *lane, Error *error) {
    if (!lane) return true;
    lane_lock(lane);
    assert(!lane->gatherers && !lane->unread && slots_all_empty(&lane->slots) &&
           lane->idle_stagings == lane->open_stagings);
    lane->closing = true;
    lane_announce(lane);
    lane_unlock(lane);
    bool ok = !lane->has_limits || gpu_attach(error);
    ok &= launchers_close(lane, error);
    pool_close(lane->analysis_pool);
    for (int i = 0; i < lane->idle_stagings; i++) ok &= staging_close(&lane->idle[i], error);
    ok &= slots_free_idle(&lane->slots, error);
    free(lane);
    return ok;
}
