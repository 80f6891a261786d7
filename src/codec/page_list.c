#include "codec/page_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"

static const PageRange *ranges_of(const PageList *list, size_t *count) {
    *count = list ? list->ranges.size / sizeof(PageRange) : 0;
    return *count ? (const PageRange *)list->ranges.data : NULL;
}

/* Reads up to nine digits and moves past them. */
static bool read_number(const char **text, int64_t *number) {
    size_t digits = strspn(*text, "0123456789");
    if (digits < 1 || digits > 9) return false;
    *number = strtoll(*text, NULL, 10);
    *text += digits;
    return *number > 0;
}

static bool ends_range(char letter) {
    return !letter || letter == ',';
}

static bool read_range(const char **text, PageRange *range) {
    if (!read_number(text, &range->first)) return false;
    range->last = range->first;
    if (**text != '-') return ends_range(**text);
    ++*text;
    range->last = TO_LAST_PAGE;
    return ends_range(**text) || (read_number(text, &range->last) && ends_range(**text));
}

/* Pages keep their order, so a list in any other is refused rather than taken for what it does not say. */
bool page_list_parse(const char *text, PageList *list, Error *error) {
    *list = (PageList){0};
    int64_t before = 0;
    for (const char *rest = text;; rest++) {
        PageRange range;
        if (!read_range(&rest, &range))
            return FAIL(error, "--pages takes numbers from 1 and ranges, such as 1,3-5,9-; not '%s'", text);
        if (range.first <= before || range.last < range.first)
            return FAIL(error, "--pages cannot reorder or repeat pages, so its numbers must rise; not '%s'", text);
        if (!buffer_append(&list->ranges, &range, sizeof range, error)) return false;
        if (!*rest) return true;
        before = range.last;
    }
}

static bool ends_before(const void *range, const void *page) {
    return ((const PageRange *)range)->last < *(const int64_t *)page;
}

/* The index of the first range that ends at `page` or later, or `count`. */
static size_t find_range(const PageRange *ranges, size_t count, int64_t page) {
    return sorted_count_before(ranges, count, sizeof *ranges, &page, ends_before);
}

int64_t page_list_next(const PageList *list, int64_t page) {
    size_t count;
    const PageRange *ranges = ranges_of(list, &count);
    if (!count) return page + 1;
    size_t index = find_range(ranges, count, page + 1);
    return index < count ? max64(ranges[index].first, page + 1) : 0;
}

int64_t page_list_count(const PageList *list, int64_t first, int64_t last) {
    size_t count;
    const PageRange *ranges = ranges_of(list, &count);
    if (!count || last < first) return max64(last - first + 1, 0);
    int64_t chosen = 0;
    for (size_t i = find_range(ranges, count, first); i < count && ranges[i].first <= last; i++)
        chosen += min64(ranges[i].last, last) - max64(ranges[i].first, first) + 1;
    return chosen;
}

int64_t page_list_highest(const PageList *list) {
    size_t count;
    const PageRange *ranges = ranges_of(list, &count);
    if (!count) return 0;
    const PageRange *range = &ranges[count - 1];
    return range->last == TO_LAST_PAGE ? range->first : range->last;
}
