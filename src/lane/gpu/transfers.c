#include "lane/gpu/transfers.h"

#include <assert.h>

#include "backend/gpu.h"
#include "base/clock.h"

enum {
    BUS_STAGINGS = 16, /* keep the bus busy; more are opened only for workers that run a CPU codec as they transfer */
    STAGING_ATTEMPTS = 3,
};

static void make_idle(Lane *lane, const Staging *staging) {
    assert(lane->idle_stagings < lane->open_stagings);
    if (!lane->idle_stagings) lane_announce(lane);
    lane->idle[lane->idle_stagings++] = *staging;
}

bool transfers_open_staging(Lane *lane, bool for_cpu_codec) {
    const Pool *pool = lane->resources.pool;
    /* A worker keeps its buffer while it waits for storage, which is what extra threads mostly do. */
    int64_t wanted =
        (for_cpu_codec ? pool_size(pool) : min64(pool_size(pool), BUS_STAGINGS)) + pool_extra_threads(pool);
    if (lane->open_stagings >= min64(wanted, lane->most_stagings)) return false;
    lane->open_stagings++;
    lane_unlock(lane);
    Staging staging = {0};
    Error error;
    bool ok = gpu_attach(&error) && staging_open(&staging, &error);
    if (!ok) staging_close(&staging, &error); /* a fault that it meets replaces the lesser cause */
    lane_lock(lane);
    if (ok) {
        make_idle(lane, &staging);
        return true;
    }
    lane->open_stagings--;
    lane->most_stagings = (int)clamp64(lane->open_stagings, 1, lane->most_stagings);
    if (gpu_has_failed(&error) || (!lane->open_stagings && ++lane->staging_attempts == STAGING_ATTEMPTS))
        lane_fail(lane, &error);
    return true;
}

void transfers_run(Lane *lane, Direction direction, const ItemList *items) {
    assert(lane->idle_stagings);
    Staging staging = lane->idle[--lane->idle_stagings];
    Error error;
    lane_unlock(lane);
    size_t published = 0;
    double start = trace_timed(direction == UPLOAD ? "read and upload" : "download and write");
    bool ok = gpu_attach(&error) && (direction == UPLOAD ? items_upload(items, &staging, &error)
                                                         : items_write_results(items, &staging, &published, &error));
    double seconds = trace_elapsed(start);
    /* A failure may have come before any of the items was looked at. */
    for (const BatchItem *item = items->first; !ok && item; item = item->next) item->file->refused = true;
    lane_lock(lane);
    lane->times.files += published;
    step_times_add(&lane->times.steps, direction == UPLOAD ? "upload" : "download", seconds);
    if (!ok) lane_fail(lane, &error);
    make_idle(lane, &staging);
}

/* The batch came through a staging buffer, so one is open, and whoever holds it needs nothing from a launcher. */
bool transfers_download_band(void *context, const Shape *shape, const Band *host, const Band *device, Error *error) {
    Lane *lane = context;
    lane_lock(lane);
    while (!lane->idle_stagings) lane_sleep(lane);
    Staging staging = lane->idle[--lane->idle_stagings];
    lane_unlock(lane);
    bool ok = gpu_attach(error) && staging_download(&staging, shape, host, device, error);
    lane_lock(lane);
    if (!ok) lane_fail(lane, error);
    make_idle(lane, &staging);
    lane_unlock(lane);
    return ok;
}
