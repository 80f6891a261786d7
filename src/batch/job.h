/* One input's way from the queue to its report. After job_begin, exactly one of job_run and job_finish ends it. */
#pragma once

#include "batch/batch.h"
#include "batch/document.h"

typedef struct {
    Batch *batch;
    const char *input;
    char *output;
    Clearance clearance;
    Format format; /* of the output, after job_choose_format */
    Fit fit;
    Timings timings;
    double start;
} Job;

/* Names the output and looks at what is there. Returns false if that has ended the job: it was skipped or refused. */
bool job_begin(Job *job, Batch *batch, size_t index);

/* Does it all with the CPU's codecs, computing where the schedule says. */
void job_run(Job *job);

/* For a caller with codecs of its own. If any of these steps fails, it can still leave the job to job_run. */
ReadOptions job_read_options(const Request *request);
bool job_choose_format(Job *job, Format content, Error *error);

/* The chain for a page. The caller frees it, after a failure too. */
bool job_lower(const Job *job, const Shape *shape, Chain *chain, Error *error);

/* The metadata for that chain's result. The caller frees it, after a failure too. */
bool job_metadata(const Job *job, const Chain *chain, const Metadata *from, Metadata *to, Error *error);

typedef bool Producer(void *context, Output *output, Error *error);

/* Publishes the file that `produce` writes. Under --verify it is first decoded and held to the reference. */
Status job_write(Job *job, Producer *produce, void *context, Error *error);

/* Reports what job_write returned. */
void job_finish(Job *job, Status status, const Error *error);
