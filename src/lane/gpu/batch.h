/* A GPU batch: the items that the GPU works on together, in one block of device memory.
 *
 *     until encoding:  | uploads and decoded pixels | scratch for decoding, then for computing | results |
 *     from then on:    | the encoders' scratch and output                                      | results |
 */
#pragma once

#include "lane/gpu/item.h"

typedef struct {
    Arena arena;                     /* the block, less the results; `used` covers the uploads and the decoded pixels */
    size_t cost_left;                /* for further items */
    size_t host_left;                /* the same in the host's memory */
    double seconds_left;             /* the same in each launch of a codec, under a watchdog */
    size_t count;                    /* of items that have been given room, and have not been written */
    ItemList items;                  /* that have been uploaded, until the batch has run */
    const AnalysisThreads *analysis; /* on which its ops conclude, or NULL for the thread that runs it */
} GpuBatch;

/* Sets an item's costs. Any items fit in a block that is as large as the sum of theirs. */
void batch_measure(BatchItem *item);

/* An empty batch in a block, which stays the caller's. Its items may hold `host_bytes`, unless there is only one. */
GpuBatch batch_begin(const Arena *block, size_t host_bytes);

bool batch_has_room(const GpuBatch *batch, const BatchItem *item);

/* Takes from the front of `waiting` as many items as there is room for, and gives them their memory. The caller uploads
 * them, and then moves them to `items`. */
ItemList batch_admit(GpuBatch *batch, ItemList *waiting);

/* Decodes, computes and encodes, and waits for that. After a failure every item is refused. */
bool batch_run(GpuBatch *batch, TimedStream *stream, Error *error);

/* Launches the kernels that an item needs on a stand-in for it, in a block that holds no batch. CUDA loads a kernel
 * when it is first launched, and for that waits until the GPU is idle: which it is now, and later only after a whole
 * batch. */
bool batch_warm_up(const Arena *block, const BatchItem *item, TimedStream *stream, Error *error);
