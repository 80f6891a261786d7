/* --split: each page of a job's input into a file of its own.
 *
 * A published page cannot be taken back. So a job that moves between the CPU's path and the lane keeps its PageLog, and
 * goes on with the pages that are not in that. */
#pragma once

#include "job/page_watch.h"
#include "job/prepare.h"

/* Takes a document at its first page. It stops at the first page that fails, and the files before that stay. If the
 * watch stops it, the log holds the pages up to some point, and there is another after them. */
Status split_pages(Job *job, Document *document, PageWatch *watch, Error *error);

/* The rest is shared with the lane. */

/* A page as a small job of its own, with its own name, clearance and result. It must not move. */
typedef struct {
    Job job; /* whose log its owner frees */
    char name[PATH_MAX];
    int64_t number;
    Status status;
} SplitPage;

/* Comes before the first page is named. `reader` is at any page, or NULL for a file that has only one. */
void split_choose_digits(Job *whole, const Reader *reader);

/* Names a page's output and looks at what has that name, which sets the page's status. Returns whether that is other
 * than STATUS_FAILED. */
bool split_page_begin(SplitPage *page, const Job *whole, int64_t number, Error *error);

/* Adds a page that has ended well to the whole job. One thread calls this at a time, for the pages in any order. */
bool split_page_note(Job *whole, const SplitPage *page, Error *error);

/* How the job has ended, once all of its pages have been noted. */
Status split_status(const Job *whole, Error *error);
