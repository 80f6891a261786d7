/* One input's way from the queue to its report. A job that has begun ends with one call of job_finish. */
#pragma once

#include "codec/recording.h"
#include "job/queue.h"

/* Why a job is skipped when --drop-blank leaves nothing of it. */
#define EVERY_PAGE_IS_BLANK "every page is blank"

typedef struct {
    Queue *queue;
    size_t index; /* in the plan */
    const char *input;
    struct stat input_status; /* as job_begin found it, through any link */
    char *output;
    Clearance clearance;
    Format format; /* of the output, after job_choose_format */
    FormatLimits limits;
    Timings timings;
    Remarks remarks;
    PageLog pages;        /* those that a report will tell of */
    Recording *recording; /* for --join, from job_open_writer on */
    Buffer facts;         /* for a report: an array of PageFacts (job/listing.h) */
    double start;
} Job;

/* Names the output, and looks at the input and at what has the output's name. Returns false if that has ended the job:
 * it was skipped or refused. */
bool job_begin(Job *job, Queue *queue, size_t index);

/* Sets `format` and `limits`. `content` is the format that the input turned out to have. */
bool job_choose_format(Job *job, Format content, Error *error);

/* A writer of the job's format. For --join it has no output, and what it is given is recorded. NULL on failure. */
Writer *job_open_writer(Job *job, Output *output, Error *error);

/* Those who work on the job's pages, one page after another. */
Workers job_workers(Job *job);

/* These take a chain that has passed its barriers. Every page is noted in its turn, whether it is written or not. */
bool job_drops_page(const Job *job, const Chain *chain);
bool job_note_page(Job *job, int64_t number, const Chain *chain, Error *error);

/* Whether the facts of its pages may be printed before it has ended, as Printer.streams describes. */
bool job_streams_facts(const Job *job);

/* Forgets an attempt at the job, which has published nothing; or with --split keeps it, to go on from there. */
void job_start_again(Job *job);

/* Reports how the job ended. Unless that is STATUS_OK, `error` says why. */
void job_finish(Job *job, Status status, const Error *error);
