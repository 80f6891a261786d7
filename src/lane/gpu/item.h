/* A batch item: one page on its way through the lane, and the host's work on it at either end. */
#pragma once

#include "codec/gpu/codecs.h"
#include "lane/gpu/compute.h"
#include "lane/gpu/file.h"
#include "lane/lane.h"

typedef struct BatchItem {
    struct BatchItem *next;
    LaneFile *file;     /* which it holds */
    int64_t page;       /* among those that are chosen, from 0 */
    int64_t number;     /* in its file, from 1 */
    bool may_have_next; /* as far as can be told when it is opened */
    bool is_last;       /* which is certain once it has been uploaded */
    SplitPage *split;   /* with --split; otherwise NULL */
    Timings timings;
    Route route;
    Chain chain;
    size_t host_bytes; /* about what it holds while it is in a batch */
    /* Set by batch_measure. */
    size_t cost;         /* no less than the device memory that it needs at any time */
    size_t encoder_cost; /* the part of that which its encoder was promised */

    Input input; /* until it is uploaded */
    bool holds_input;

    const GpuDecoder *decoder;
    const GpuEncoder *encoder;
    GpuDecoding decoding;
    ComputeItem compute;
    GpuEncoding encoding;
    bool refused; /* the CPU's path must do its file after all */

    /* Under the lane's lock, from when it has room in a batch; see order.h. */
    struct BatchSlot *slot;
    struct BatchItem *next_page; /* of its file, once that has room too */
    bool awaits_page_before, has_run;
} BatchItem;

/* Items in order. All zeros is an empty list. */
typedef struct {
    BatchItem *first, *last;
    size_t count;
} ItemList;

void list_append(ItemList *list, BatchItem *item);
BatchItem *list_take_first(ItemList *list);

/* Moves all of `from` to the end of `to`. */
void list_move(ItemList *to, ItemList *from);

/* Reads the headers of a file's next page, chooses its codecs and lowers its chain. NULL if the lane cannot take it,
 * for whatever reason; the CPU's path then finds any fault again, and reports it. The caller has the hold for reading.
 * Unless the GPU decodes the page, the one after it can be opened only when it has been uploaded. */
BatchItem *item_open(LaneFile *file);

/* With --split, names the page's output. False if that is not free to be written, which the CPU's path must settle. */
bool item_name_output(BatchItem *item);

/* Whether no later page goes into the same output. */
static inline bool item_ends_output(const BatchItem *item) {
    return item->is_last || item->split;
}

/* Lowers the job's recipe into `chain`, which holds nothing. The caller frees that, after a failure too. */
bool item_lower(BatchItem *item, Error *error);

/* This lets go of its file, which may take long; see file.h. */
void item_free(BatchItem *item);

/* Uploads items whose `uploaded` addresses rise, and waits for that. One that cannot be read is refused, with its file.
 */
bool items_upload(const ItemList *items, Staging *staging, Error *error);

/* Writes items whose `encoded` addresses rise, and each of which is its output's next. Only the last may leave its
 * output unfinished. It publishes the outputs that they end, and counts the inputs whose last page is among them. A
 * file whose page is not written is refused. */
bool items_write_results(const ItemList *items, Staging *staging, size_t *published, Error *error);
