/* What became of a job's pages, and what the steps of its recipe found on each. */
#pragma once

#include "ops/chain.h"

typedef enum {
    PAGE_WRITTEN,
    PAGE_DROPPED, /* for being blank */
    PAGE_SKIPPED, /* by --split, since its output exists */
} PageFate;

typedef struct {
    int64_t number; /* in the input, from 1 */
    PageFate fate;
    int report_count; /* 0 unless the page's reports were kept */
    size_t first_report;
} LoggedPage;

/* All zeros is an empty one. */
typedef struct {
    Buffer pages;   /* an array of LoggedPage; in order, unless the lane has split them */
    Buffer reports; /* an array of StepReport */
    int digits;     /* of the number in the names that --split gives */
} PageLog;

static inline const LoggedPage *page_log_pages(const PageLog *log, size_t *count) {
    *count = log->pages.size / sizeof(LoggedPage);
    return (const LoggedPage *)log->pages.data;
}

static inline const StepReport *page_log_report(const PageLog *log, const LoggedPage *page, int step) {
    return (const StepReport *)log->reports.data + page->first_report + step;
}

bool page_log_add(PageLog *log, int64_t number, PageFate fate, const StepReport *reports, int report_count,
                  Error *error);
bool page_log_add_all(PageLog *log, const PageLog *later, Error *error);

void page_log_sort(PageLog *log);

/* The log must be in order. */
bool page_log_has(const PageLog *log, int64_t number);

size_t page_log_count(const PageLog *log, PageFate fate);

void page_log_free(PageLog *log);
