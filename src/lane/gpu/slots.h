/* The batch slots: a few blocks of device memory, each of which holds one batch after another. This is only their
 * states and sizes; the workers and launchers move the batches along, and hold the lane's lock around every call. */
#pragma once

#include "lane/gpu/batch.h"

/* Two batches run at a time, while the others are filled, wait or are emptied. */
enum { SLOTS = 5 };

/* A slot goes through these in order, and then starts again. */
typedef enum {
    SLOT_EMPTY,
    SLOT_FILLING, /* workers upload into it; at most one slot is in this state */
    SLOT_SEALED,  /* it takes no more items, but uploads are under way */
    SLOT_READY,   /* it waits for a stream */
    SLOT_RUNNING,
    SLOT_DONE, /* workers write its results */
} SlotState;

typedef struct BatchSlot {
    Arena block; /* allocated when it is first needed */
    GpuBatch batch;
    SlotState state;
    uint64_t turn; /* the batch that was begun first goes first */
} BatchSlot;

typedef struct {
    BatchSlot all[SLOTS];
    size_t most_bytes; /* of a block */
    size_t host_bytes; /* that the items of a batch may hold */
    bool has_shrunk;
    uint64_t turns;
} Slots;

/* The blocks may have three quarters of the run's device memory, and the items an eighth of the host's budget. */
void slots_set_limits(Slots *slots, int64_t device_bytes, int64_t budget_bytes);

/* The size of a block, unless its items are large. */
size_t slots_usual_bytes(const Slots *slots);

/* The slot in this state whose batch was begun first, or NULL. */
BatchSlot *slots_oldest(Slots *slots, SlotState state);

bool slots_all_empty(const Slots *slots);
size_t slots_item_count(const Slots *slots);

/* Begins a batch that has room for the first of these items at least. *slot is NULL if that must wait until a slot is
 * emptied, or if the item costs more than `most_bytes`, which a failed allocation lowers. Only a fault fails. */
bool slots_begin_batch(Slots *slots, const ItemList *items, BatchSlot **slot, Error *error);

/* Makes a slot empty, and frees its block if that is larger than is now allowed. */
bool slots_end_batch(Slots *slots, BatchSlot *slot, Error *error);

/* Memory has run out with blocks of this size, so from now on they are at most half of it. */
bool slots_shrink(Slots *slots, size_t bytes, Error *error);

/* Frees the blocks of empty slots. */
bool slots_free_idle(Slots *slots, Error *error);
