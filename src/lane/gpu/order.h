/* The order in which results are written. A page is *due* when its batch has run and the pages before it in its
 * output have been written. Until then it waits in device memory. The lane's lock is held around every call. */
#pragma once

#include "lane/gpu/item.h"

/* The pages that are due, at most one of each output. All zeros is none. */
typedef struct {
    /* A file is written by one worker at a time, so a long one ends soonest if that never pauses. These are the pages
     * of files whose writing has begun, or whose reading has not ended. */
    ItemList urgent;
    ItemList others;
} DuePages;

/* Notes items that have been given room in a batch. A file's pages must come here in their order. */
void order_admit(const ItemList *items);

/* Takes over the items of a batch that has run, and refuses the files of those that it has refused. */
void order_add_results(DuePages *due, ItemList *items);

/* The page that order_take would begin with, or NULL. */
const BatchItem *order_first(const DuePages *due);

/* Takes up to `most_pages` of one batch that can be written in this order and downloaded at once, or else one that is
 * large or whose file is refused. */
ItemList order_take(DuePages *due, size_t most_pages);

/* Those pages have been written or given up, so the ones after them may be due. */
void order_end(DuePages *due, const ItemList *taken);
