/* The lane's scheduling. A *worker* is one of the run's threads. It gathers a few pages, from a file that has been
 * begun or else from the queue, and then repeats the first of these that it can do, or sleeps:
 *
 *   1. upload its pages into the batch that is filling, and seal that batch when it is full;
 *   2. seal the last batch, once no more pages will come;
 *   3. download and write some pages that are due (order.h);
 *   4. give one of its pages up to the CPU's path, if the lane cannot take it or has no room for now.
 *
 * Uploading comes first so that the GPU always has a batch waiting. Only urgent pages are written before more are
 * gathered.
 *
 * One worker at a time reads a file's headers. It passes the file on as soon as its pages have room in a batch, so the
 * next worker reads on while these are uploaded. A page that a CPU codec decodes keeps the file until it is uploaded.
 *
 * That rule is why the lane cannot deadlock. Batches are filled one after another, so no page is in an earlier batch
 * than the page before it. The oldest batch therefore needs nothing from any other: once it has run, each of its files
 * has a page that is due, until it is empty. And a worker never sleeps while it could write such a page, nor waits for
 * another run that may be waiting for this one (see result_open_unlocked). Since begun files are gathered first, no
 * more files are being read than there are workers, which bounds the open descriptors. */
#include "lane/gpu/workers.h"

#include <assert.h>

#include "lane/gpu/launchers.h"
#include "lane/gpu/transfers.h"

/* Small pages cross the bus together, to save calls. */
enum { GROUP_PAGES = 32, GROUP_PAGES_ON_SLOW_STORAGE = 4 };

typedef struct {
    Lane *lane;
    Queue *queue;
    ItemList items; /* that it has gathered */
    LaneFile *file; /* that of the last item, with its hold for reading, if it may have more pages; or NULL */
    bool queue_empty;
} Worker;

/* A worker reads or writes the files of a group one after another, so where that is slow more workers share them. */
static size_t group_pages(const Lane *lane) {
    return pool_extra_threads(lane->resources.pool) ? GROUP_PAGES_ON_SLOW_STORAGE : GROUP_PAGES;
}

static void end_batch(Lane *lane, BatchSlot *slot) {
    Error error;
    if (!slots_end_batch(&lane->slots, slot, &error)) lane_fail(lane, &error);
    lane_announce(lane);
}

/* Moves a slot on if it was waiting only for its uploads to end. */
static void move_on(Lane *lane, BatchSlot *slot) {
    if (slot->state != SLOT_SEALED || slot->batch.items.count < slot->batch.count) return;
    if (!slot->batch.count) return end_batch(lane, slot);
    slot->state = SLOT_READY;
    lane_announce(lane);
}

static void seal(Lane *lane, BatchSlot *slot) {
    assert(slot->state == SLOT_FILLING);
    slot->state = SLOT_SEALED;
    move_on(lane, slot);
}

static bool is_too_large(const Lane *lane, const BatchItem *item) {
    return item->cost > lane->slots.most_bytes;
}

/* The filling slot, with room for the first of these items; or NULL if there can be none for now. */
static BatchSlot *slot_for(Lane *lane, const ItemList *items) {
    if (is_too_large(lane, items->first)) return NULL;
    BatchSlot *slot = slots_oldest(&lane->slots, SLOT_FILLING);
    if (slot && batch_has_room(&slot->batch, items->first)) return slot;
    if (slot) seal(lane, slot);
    Error error;
    if (launchers_start(lane, &error) && slots_begin_batch(&lane->slots, items, &slot, &error) &&
        (!slot || launchers_warm_up(lane, slot, items->first, &error)))
        return slot;
    lane_fail(lane, &error);
    return NULL;
}

void workers_offer(Lane *lane, LaneFile *file) {
    file->next = lane->unread;
    lane->unread = file;
    lane_announce(lane);
}

static void pass_file_on(Worker *worker) {
    assert(!worker->items.first);
    if (worker->file) workers_offer(worker->lane, worker->file);
    worker->file = NULL;
}

/* The last batch can be sealed only when no worker may bring more. */
static void stop_gathering_if_done(Worker *worker) {
    Lane *lane = worker->lane;
    assert(lane->gatherers > 0);
    if (worker->items.first) return;
    pass_file_on(worker);
    if (--lane->gatherers == 0) lane_announce(lane);
}

/* Freeing the last item of a refused file does its job by the CPU's path. */
static void free_items(Lane *lane, ItemList *items) {
    lane_unlock(lane);
    while (items->first) item_free(list_take_first(items));
    lane_lock(lane);
}

/* This and the next three are the steps at the top of the file. Each returns false if it has nothing to do, and has
 * then kept the lock throughout, so a worker that sleeps next has missed no announcement. */
static bool upload(Worker *worker) {
    Lane *lane = worker->lane;
    const BatchItem *first = worker->items.first;
    BatchSlot *slot = first && !first->file->refused && !lane->failed ? slot_for(lane, &worker->items) : NULL;
    if (!slot) return false;
    if (!lane->idle_stagings) return transfers_open_staging(lane, !first->route.gpu_decodes);
    ItemList admitted = batch_admit(&slot->batch, &worker->items);
    for (BatchItem *item = admitted.first; item; item = item->next) item->slot = slot;
    order_admit(&admitted);
    if (!worker->items.first && admitted.last->route.gpu_decodes) pass_file_on(worker);
    transfers_run(lane, UPLOAD, &admitted);
    list_move(&slot->batch.items, &admitted);
    stop_gathering_if_done(worker);
    move_on(lane, slot);
    return true;
}

static bool seal_last_batch(const Worker *worker) {
    Lane *lane = worker->lane;
    BatchSlot *slot = slots_oldest(&lane->slots, SLOT_FILLING);
    if (!slot || !(worker->queue_empty || lane->failed) || lane->gatherers || lane->unread) return false;
    seal(lane, slot);
    return true;
}

static bool write_results(Lane *lane) {
    const BatchItem *first = order_first(&lane->due);
    if (!first) return false;
    if (lane->failed) first->file->refused = true;
    bool has_result = !first->file->refused;
    if (has_result && !lane->idle_stagings) return transfers_open_staging(lane, !first->route.gpu_encodes);
    BatchSlot *slot = first->slot;
    ItemList items = order_take(&lane->due, group_pages(lane));
    if (has_result) transfers_run(lane, DOWNLOAD, &items);
    order_end(&lane->due, &items);
    /* This worker may be long in freeing the items, so another is woken for the pages that are due now. */
    if (lane->due.urgent.first) lane_announce(lane);
    assert(slot->state == SLOT_DONE && slot->batch.count >= items.count);
    slot->batch.count -= items.count;
    if (!slot->batch.count) end_batch(lane, slot);
    free_items(lane, &items);
    return true;
}

/* While the GPU has all that it can hold, the CPU may as well do a short file itself. Half of the workers stay ready
 * for the lane, and so do all once the queue is so short that the GPU might end it first. */
static bool may_help(const Worker *worker) {
    const Lane *lane = worker->lane;
    const Queue *queue = worker->queue;
    const BatchItem *first = worker->items.first;
    bool has_whole_file = first->page == 0 && first->file != worker->file;
    return queue->request->device == DEVICE_AUTO && has_whole_file && lane->idle_stagings &&
           lane->helpers < pool_size(lane->resources.pool) / 2 &&
           queue->next + slots_item_count(&lane->slots) < plan_entry_count(queue->plan);
}

static bool give_one_up(Worker *worker) {
    Lane *lane = worker->lane;
    const BatchItem *first = worker->items.first;
    if (!first) return false;
    bool too_large = is_too_large(lane, first);
    if (!too_large && !lane->failed && !first->file->refused && !may_help(worker)) return false;
    if (too_large && lane->slots.has_shrunk) lane_tell_of_shortage(lane, "out of GPU memory");
    first->file->refused = true;
    ItemList one = {0};
    list_append(&one, list_take_first(&worker->items));
    stop_gathering_if_done(worker);
    lane->helpers++;
    free_items(lane, &one);
    lane->helpers--;
    return true;
}

static void step_or_sleep(Worker *worker) {
    Lane *lane = worker->lane;
    if (!upload(worker) && !seal_last_batch(worker) && !write_results(lane) && !give_one_up(worker)) lane_sleep(lane);
}

/* Without the lock. NULL once the queue is empty. */
static LaneFile *open_next_file(Worker *worker) {
    for (;;) {
        size_t index;
        Job job;
        worker->queue_empty = !queue_take(worker->queue, &index);
        if (worker->queue_empty) return NULL;
        if (!job_begin(&job, worker->queue, index)) continue;
        LaneFile *file = file_open(&job);
        if (file) return file;
        job_run(&job);
    }
}

/* Without the lock. The first page decides whether a file is worth taking, as giving it up later would waste more. */
static BatchItem *open_next_page(const Worker *worker) {
    LaneFile *file = worker->file;
    if (!file_has_page(file)) return NULL;
    BatchItem *item = item_open(file);
    if (item && (item->page || worker->lane->should_take(&item->route, worker->queue)) && item_name_output(item))
        return item;
    file->refused = true;
    if (item) item_free(item);
    return NULL;
}

/* Without the lock: opens items until they fill a staging buffer, so that a large file, which stays open, ends them, or
 * until they cost `most_cost`. If it has ended instead at a file with no page for the lane, it returns that, with its
 * hold for reading. */
static LaneFile *open_items(Worker *worker, size_t most_cost) {
    size_t bytes = 0;
    size_t cost = 0;
    while (worker->items.count < group_pages(worker->lane) && bytes < STAGING_BYTES && cost <= most_cost) {
        if (!worker->file) worker->file = open_next_file(worker);
        LaneFile *file = worker->file;
        if (!file) break;
        BatchItem *item = open_next_page(worker);
        if (!item || !item->may_have_next) worker->file = NULL;
        if (!item) return file;
        batch_measure(item);
        list_append(&worker->items, item);
        bytes += (size_t)max64(item->page ? 0 : item->input.size, (int64_t)item->decoding.upload_bytes);
        cost += item->cost;
        if (!item->may_have_next)
            file_end_reading(file);
        else if (!item->route.gpu_decodes)
            break;
    }
    return NULL;
}

/* Opens items, if the worker has none. */
static bool gather(Worker *worker) {
    Lane *lane = worker->lane;
    if (worker->items.first || (!lane->unread && (worker->queue_empty || lane->failed))) return false;
    worker->file = lane->unread;
    if (worker->file) lane->unread = worker->file->next;
    if (worker->file && lane->failed) worker->file->refused = true;
    size_t most_cost = slots_usual_bytes(&lane->slots) / 8;
    lane->gatherers++;
    lane_unlock(lane);
    LaneFile *ended = open_items(worker, most_cost);
    lane_lock(lane);
    stop_gathering_if_done(worker);
    if (!ended) return true;
    while (worker->items.first) step_or_sleep(worker); /* they should not wait for a job that may be long */
    lane_unlock(lane);
    file_end_reading(ended);
    lane_lock(lane);
    return true;
}

/* Returns false, having done nothing, once the lane is empty. */
static bool take_turn(Worker *worker) {
    Lane *lane = worker->lane;
    if (!worker->items.first && lane->due.urgent.first && write_results(lane)) return true;
    if (gather(worker)) return true;
    if (!lane->gatherers && slots_all_empty(&lane->slots)) return false;
    step_or_sleep(worker);
    return true;
}

/* A loop for pool_share, which starts without the lock. */
static void work_to_end(void *context) {
    const Worker *inviter = context;
    Worker worker = {.lane = inviter->lane, .queue = inviter->queue};
    lane_lock(worker.lane);
    while (take_turn(&worker)) continue;
    lane_unlock(worker.lane);
}

/* A run starts no more threads than it has files, so the rest are invited when a file turns out to have many pages. */
void workers_run(Lane *lane, Queue *queue) {
    Worker worker = {.lane = lane, .queue = queue};
    while (worker.items.first || !lane->unread)
        if (!take_turn(&worker)) return;
    lane_unlock(lane);
    pool_share(lane->resources.pool, work_to_end, &worker, pool_size(lane->resources.pool) - 1);
    lane_lock(lane);
}
