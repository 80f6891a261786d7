#include "lane/gpu/slots.h"

#include <assert.h>

/* One stream inflates little faster on the GPU than on a core, so the GPU needs hundreds at a time. A block of the
 * usual size holds about 200 frames of 1080p. It grows to hold FEWEST_FILES larger ones, where memory allows. */
enum { USUAL_MEGABYTES = 5000, FEWEST_FILES = 64 };

static size_t aligned_below(size_t bytes) {
    return bytes - bytes % ARENA_ALIGNMENT;
}

void slots_set_limits(Slots *slots, int64_t device_bytes, int64_t budget_bytes) {
    slots->most_bytes = aligned_below((size_t)(device_bytes / 4 * 3 / SLOTS));
    slots->host_bytes = (size_t)(budget_bytes / 8 / SLOTS);
}

size_t slots_usual_bytes(const Slots *slots) {
    return (size_t)min64((int64_t)slots->most_bytes, (int64_t)USUAL_MEGABYTES << 20);
}

BatchSlot *slots_oldest(Slots *slots, SlotState state) {
    BatchSlot *oldest = NULL;
    for (BatchSlot *slot = slots->all; slot < slots->all + SLOTS; slot++)
        if (slot->state == state && (!oldest || slot->turn < oldest->turn)) oldest = slot;
    return oldest;
}

bool slots_all_empty(const Slots *slots) {
    for (int i = 0; i < SLOTS; i++)
        if (slots->all[i].state != SLOT_EMPTY) return false;
    return true;
}

size_t slots_item_count(const Slots *slots) {
    size_t count = 0;
    for (int i = 0; i < SLOTS; i++) count += slots->all[i].batch.count;
    return count;
}

static BatchSlot *largest_empty(Slots *slots) {
    BatchSlot *largest = NULL;
    for (BatchSlot *slot = slots->all; slot < slots->all + SLOTS; slot++)
        if (slot->state == SLOT_EMPTY && (!largest || slot->block.size > largest->block.size)) largest = slot;
    return largest;
}

static bool is_oversized(const Slots *slots, const BatchSlot *slot) {
    return slot->block.size > slots->most_bytes;
}

/* Such a block is freed when its batch ends. Until then another allocation would likely fail, and halve the limit
 * again for no reason. */
static bool memory_will_return(const Slots *slots) {
    for (int i = 0; i < SLOTS; i++)
        if (is_oversized(slots, &slots->all[i])) return true;
    return false;
}

static size_t bytes_for(const Slots *slots, const ItemList *items) {
    size_t cost = 0;
    for (const BatchItem *item = items->first; item; item = item->next) cost += item->cost;
    int64_t wanted = max64((int64_t)(cost / items->count * FEWEST_FILES), (int64_t)items->first->cost);
    return (size_t)clamp64(wanted, (int64_t)slots_usual_bytes(slots), (int64_t)slots->most_bytes);
}

bool slots_begin_batch(Slots *slots, const ItemList *items, BatchSlot **slot, Error *error) {
    assert(items->first && !slots_oldest(slots, SLOT_FILLING));
    *slot = NULL;
    while (!*slot) {
        BatchSlot *empty = largest_empty(slots);
        size_t bytes = bytes_for(slots, items);
        if (!empty || items->first->cost > bytes || (bytes > empty->block.size && memory_will_return(slots)))
            return true;
        if (gpu_attach(error) && arena_reset(&empty->block, bytes, error))
            *slot = empty;
        else if (gpu_has_failed(error) || !slots_shrink(slots, bytes, error))
            return false;
    }
    (*slot)->batch = batch_begin(&(*slot)->block, slots->host_bytes);
    (*slot)->state = SLOT_FILLING;
    (*slot)->turn = ++slots->turns;
    return true;
}

static bool free_block(BatchSlot *slot, Error *error) {
    if (!slot->block.base) return true;
    bool attached = gpu_attach(error);
    return arena_free(&slot->block, error) && attached;
}

bool slots_end_batch(Slots *slots, BatchSlot *slot, Error *error) {
    assert(!slot->batch.items.first && !slot->batch.count);
    slot->batch = (GpuBatch){0};
    slot->state = SLOT_EMPTY;
    return !is_oversized(slots, slot) || free_block(slot, error);
}

bool slots_shrink(Slots *slots, size_t bytes, Error *error) {
    slots->most_bytes = (size_t)min64((int64_t)slots->most_bytes, (int64_t)aligned_below(bytes / 2));
    slots->has_shrunk = true;
    return slots_free_idle(slots, error);
}

bool slots_free_idle(Slots *slots, Error *error) {
    bool ok = true;
    for (BatchSlot *slot = slots->all; slot < slots->all + SLOTS; slot++)
        if (slot->state == SLOT_EMPTY) ok &= free_block(slot, error);
    return ok;
}
