#include "lane/gpu/order.h"

#include <assert.h>

void order_admit(const ItemList *items) {
    for (BatchItem *item = items->first; item; item = item->next) {
        if (item->split) continue;
        BatchItem *before = item->file->last_admitted;
        assert(!before || before->page < item->page);
        if (before) before->next_page = item;
        item->awaits_page_before = before != NULL;
        item->file->last_admitted = item;
    }
}

static void add_if_due(DuePages *due, BatchItem *item) {
    if (!item->has_run || item->awaits_page_before) return;
    bool is_urgent = !item->split && (item->page > 0 || item->file->last_admitted->may_have_next);
    list_append(is_urgent ? &due->urgent : &due->others, item);
}

void order_add_results(DuePages *due, ItemList *items) {
    while (items->first) {
        BatchItem *item = list_take_first(items);
        if (item->refused) item->file->refused = true;
        item->has_run = true;
        add_if_due(due, item);
    }
}

const BatchItem *order_first(const DuePages *due) {
    return due->urgent.first ? due->urgent.first : due->others.first;
}

static bool joins_download(const ItemList *group, const BatchItem *next, size_t most_pages) {
    if (!next || !next->has_run || next->slot != group->first->slot || next->file->refused ||
        group->first->file->refused || group->count == most_pages)
        return false;
    const GpuEncoding *last = &group->last->encoding;
    const GpuEncoding *added = &next->encoding;
    return added->encoded >= last->encoded + last->encoded_bytes &&
           added->encoded + added->encoded_bytes - group->first->encoding.encoded <= STAGING_BYTES;
}

/* Only the last output of a group is left unfinished, so that few are open at once. */
ItemList order_take(DuePages *due, size_t most_pages) {
    ItemList *list = due->urgent.first ? &due->urgent : &due->others;
    ItemList group = {0};
    do {
        list_append(&group, list_take_first(list));
        while (joins_download(&group, group.last->next_page, most_pages)) list_append(&group, group.last->next_page);
    } while (item_ends_output(group.last) && joins_download(&group, list->first, most_pages));
    return group;
}

void order_end(DuePages *due, const ItemList *taken) {
    for (const BatchItem *item = taken->first; item; item = item->next) {
        if (!item->next_page) {
            item->file->last_admitted = NULL;
        } else if (item->next_page != item->next) {
            item->next_page->awaits_page_before = false;
            add_if_due(due, item->next_page);
        }
    }
}
