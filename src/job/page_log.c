#include "job/page_log.h"

#include <stdlib.h>

bool page_log_add(PageLog *log, int64_t number, PageFate fate, const StepReport *reports, int report_count,
                  Error *error) {
    LoggedPage page = {number, fate, report_count, log->reports.size / sizeof *reports};
    return buffer_append(&log->reports, reports, (size_t)report_count * sizeof *reports, error) &&
           buffer_append(&log->pages, &page, sizeof page, error);
}

bool page_log_add_all(PageLog *log, const PageLog *later, Error *error) {
    size_t count;
    const LoggedPage *pages = page_log_pages(later, &count);
    for (size_t i = 0; i < count; i++) {
        const StepReport *reports = pages[i].report_count ? page_log_report(later, &pages[i], 0) : NULL;
        if (!page_log_add(log, pages[i].number, pages[i].fate, reports, pages[i].report_count, error)) return false;
    }
    return true;
}

static int compare_numbers(const void *first, const void *second) {
    int64_t a = ((const LoggedPage *)first)->number;
    int64_t b = ((const LoggedPage *)second)->number;
    return (a > b) - (a < b);
}

void page_log_sort(PageLog *log) {
    size_t count = log->pages.size / sizeof(LoggedPage);
    if (count) qsort(log->pages.data, count, sizeof(LoggedPage), compare_numbers);
}

bool page_log_has(const PageLog *log, int64_t number) {
    size_t count;
    const LoggedPage *pages = page_log_pages(log, &count);
    return count && bsearch(&(LoggedPage){.number = number}, pages, count, sizeof *pages, compare_numbers);
}

size_t page_log_count(const PageLog *log, PageFate fate) {
    size_t count;
    size_t found = 0;
    const LoggedPage *pages = page_log_pages(log, &count);
    for (size_t i = 0; i < count; i++) found += pages[i].fate == fate;
    return found;
}

void page_log_free(PageLog *log) {
    buffer_free(&log->pages);
    buffer_free(&log->reports);
}
