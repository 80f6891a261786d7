#include "lane/gpu/launchers.h"

#include "backend/gpu.h"
#include "lane/gpu/transfers.h"

/* A kernel may need device memory of its own when it is first launched. The batch is lost to the CPU's path, which
 * needs memory too, so its block is freed at once. */
static void recover(Lane *lane, BatchSlot *slot, Error *error) {
    if (gpu_has_failed(error)) return lane_fail(lane, error);
    lane_tell_of_shortage(lane, error->text);
    if (!slots_shrink(&lane->slots, slot->block.size, error) || !arena_free(&slot->block, error))
        lane_fail(lane, error);
}

static void run_batch(Launcher *launcher, BatchSlot *slot) {
    Lane *lane = launcher->lane;
    Error error;
    slot->state = SLOT_RUNNING;
    AnalysisThreads analysis = {lane->analysis_pool, transfers_download_band, lane};
    slot->batch.analysis = &analysis;
    launcher->stream.times = (StepTimes){0};
    lane_unlock(lane);
    bool ok = batch_run(&slot->batch, &launcher->stream, &error);
    lane_lock(lane);
    slot->batch.analysis = NULL;
    if (!ok) recover(lane, slot, &error);
    step_times_merge(&lane->times.steps, &launcher->stream.times);
}

/* A launcher's thread, which starts without the lock. */
static void *launch_batches(void *context) {
    Launcher *launcher = context;
    Lane *lane = launcher->lane;
    lane_lock(lane);
    while (!lane->closing) {
        BatchSlot *slot = slots_oldest(&lane->slots, SLOT_READY);
        if (!slot) {
            lane_sleep(lane);
            continue;
        }
        if (!lane->failed) run_batch(launcher, slot);
        slot->state = SLOT_DONE;
        order_add_results(&lane->due, &slot->batch.items);
        lane_announce(lane);
    }
    lane_unlock(lane);
    return NULL;
}

bool launchers_start(Lane *lane, Error *error) {
    for (Launcher *launcher = lane->launchers; launcher < lane->launchers + LAUNCHERS; launcher++) {
        if (launcher->started) continue;
        launcher->lane = lane;
        if (!gpu_attach(error) || !timed_stream_open(&launcher->stream, error)) return false;
        launcher->started = pthread_create(&launcher->thread, NULL, launch_batches, launcher) == 0;
        if (!launcher->started) return FAIL(error, "cannot start a thread for the GPU");
    }
    return true;
}

/* No launcher has a batch yet, so its stream is free. If memory is short, the first batch finds that out. */
bool launchers_warm_up(Lane *lane, const BatchSlot *slot, const BatchItem *item, Error *error) {
    if (lane->warmed_up) return true;
    lane->warmed_up = true;
    return batch_warm_up(&slot->block, item, &lane->launchers[0].stream, error) || !gpu_has_failed(error);
}

bool launchers_close(Lane *lane, Error *error) {
    bool ok = true;
    for (Launcher *launcher = lane->launchers; launcher < lane->launchers + LAUNCHERS; launcher++) {
        if (launcher->started) pthread_join(launcher->thread, NULL);
        ok &= timed_stream_close(&launcher->stream, error);
    }
    return ok;
}
