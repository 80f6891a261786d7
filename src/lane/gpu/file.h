/* One job in the lane: the input that its pages come from, and the output that they go to.
 *
 * A file lives while it is held: by each of its items, and by the reading of further pages. Whoever lets go last, of a
 * file that has not been published, does all of the job by the CPU's path. So a job is never lost, whatever went wrong,
 * and the functions that let go may take long.
 *
 * With --split each item has an output of its own, which any worker publishes. The job ends when the last lets go. */
#pragma once

#include <pthread.h>

#include "codec/gpu/source.h"
#include "job/split.h"
#include "lane/gpu/output.h"

typedef struct LaneFile {
    Job job;
    atomic_int holders;
    atomic_int input_holders; /* those of them that still need the input, which is closed after the last */
    atomic_bool refused;      /* it is for the CPU's path, so no more of it need be read or written */

    /* For the one worker that is reading pages. A small file is in `bytes`, and a larger one is open. */
    int fd;
    Buffer bytes;
    PageSource source;
    Format input_format;
    WriteOptions coding_options;
    int64_t pages_read;

    /* Under the lane's lock. */
    struct LaneFile *next;           /* among those that wait for a worker to read on */
    struct BatchItem *last_admitted; /* or NULL, if that has been written */

    /* For the one worker that is writing pages. */
    LaneOutput *output; /* from the first page to the last */
    int64_t pages_written;
    bool job_has_ended;

    pthread_mutex_t noting; /* of split pages in the job */
} LaneFile;

/* Takes over a job that has begun, and gives the caller the hold for reading. A file that the lane cannot take is
 * refused from the start. NULL, with the job still the caller's, if there is no memory. */
LaneFile *file_open(const Job *job);

/* For a job that the CPU's path has begun: moves past any pages that it has split off, or else refuses the file. */
void file_pass_published_pages(LaneFile *file);

/* Whether there is a page to open an item for. */
bool file_has_page(const LaneFile *file);

/* A holder is made by one that has the input, and lets go of the input first. */
void file_hold(LaneFile *file);
void file_release_input(LaneFile *file);
void file_release(LaneFile *file);

/* Gives up the hold for reading. */
void file_end_reading(LaneFile *file);

/* Does the same for the only holder, but leaves the job as it is. */
void file_forget(LaneFile *file);

/* After the last page: completes and publishes the output, and ends the job; if every page was dropped, as
 * skipped. False leaves that to the CPU's path. */
bool file_publish(LaneFile *file);

/* With --split, in place of that: a page's output has been published, or the page dropped. */
bool file_note_split_page(LaneFile *file, const SplitPage *page);
