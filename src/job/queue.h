/* The files of a plan, as one queue that the CPU's workers and the GPU's lane both draw from. */
#pragma once

#include <stdatomic.h>

#include "job/page_log.h"
#include "output/target.h"
#include "pipeline/workers.h"

/* How one input ended. */
typedef struct {
    const Request *request;
    const char *input;
    const char *output; /* NULL if it has none; with --split, the name that a page's number is put into */
    Status status;
    const char *cause; /* of failing or skipping */
    Timings timings;
    const Remarks *remarks;
    PageLog *pages;
    int64_t pages_before; /* in its output, from other inputs */
    double seconds;
} Outcome;

typedef struct Join Join;
typedef struct Listing Listing;

typedef struct {
    Dispatcher *dispatcher;
    const Request *request;
    Plan *plan;
    Journal *journal;                       /* for --in-place; NULL otherwise */
    Join *join;                             /* for --join; NULL otherwise */
    Listing *listing;                       /* for a report; NULL otherwise */
    void (*report)(const Outcome *outcome); /* from any thread, once for each input */
    void (*warn)(const char *message);      /* for what is no input's fault */

    mode_t umask;
    size_t total;            /* of inputs to report */
    _Atomic size_t next;     /* the queue: the first entry that nobody has taken */
    _Atomic size_t finished; /* of `total` */
    _Atomic size_t failed;
    _Atomic size_t succeeded;
    _Atomic size_t with_quality; /* inputs whose output, written or not, has a format that --quality bears on */
} Queue;

/* Sets the fields below `warn`. No other thread may be making files meanwhile. */
void queue_prepare(Queue *queue);

/* Takes the index of an entry from the queue; false once it is empty. */
bool queue_take(Queue *queue, size_t *index);

/* A guess, from a look at its output's name, at whether an entry's job will end without reading its input. */
bool queue_will_skip(const Queue *queue, size_t index);

OutputRules queue_output_rules(const Queue *queue);
