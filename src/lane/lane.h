/* The lane takes many pages at a time, of one file or of many, through the GPU: it decodes, computes and encodes them
 * in batches, with whole images in device memory. It knows no format. What stands at either end is an entry of
 * codec/gpu/codecs.h, which is either a codec on the GPU, so that only compressed bytes cross the bus, or one of the
 * CPU's. */
#pragma once

#include "backend/step_times.h"
#include "job/process.h"

/* The way that the lane would take one file, as far as its first page tells. */
typedef struct {
    Format from, to;
    bool gpu_decodes, gpu_encodes;
    int64_t in_bytes, out_bytes; /* of pixels */
    int64_t later_pages;         /* about how many follow that page; a RouteTest is told only whether there are any */
    int64_t analysed_bytes;      /* of the summaries that the host works on; the lane does not tell a RouteTest */
} Route;

/* False if the lane cannot take the job. The job need not have begun, but has its `input_status`. This reads the
 * file's headers, and needs no GPU. */
bool lane_route(const Job *job, Route *route);

/* Whether a file of this queue should take a route that is open to it. It is called from any worker. */
typedef bool RouteTest(const Route *route, const Queue *queue);

typedef struct Lane Lane;

/* Makes no CUDA call and starts no thread; the first file that is taken does. */
Lane *lane_open(Resources resources, RouteTest *should_take, Error *error);

/* Joins the lane's threads and frees all its memory, even if the GPU reports a fault. It has no workers by then. Takes
 * NULL too. */
bool lane_close(Lane *lane, Error *error);

/* Makes the calling thread one of the lane's workers until the queue is empty. They give to job_run what the lane
 * cannot take or finds fault with. If the GPU fails, they end the jobs that they have begun in that way too, leave the
 * rest in the queue, and return false. Lack of device memory is no failure: it makes the batches smaller.
 * `begun` is NULL, or a job of that queue which the lane is to take over. The pool's idle threads may join the work. */
bool lane_work(Lane *lane, Queue *queue, Job *begun, Error *error);

/* Frees the device memory that no batch is using now, for any thread that needs some. */
bool lane_release_memory(Lane *lane, Error *error);

/* For a thread that has found too little device memory even so. Returns whether the lane may be the cause, having taken
 * some. It has then warned, once in its life, that the CPU does some of the work. */
bool lane_accounts_for_shortage(Lane *lane);

typedef struct {
    size_t files; /* that the lane has seen through */
    /* Sums over threads and over batches, which overlap. "upload" includes reading the files and "download" writing
     * them, with any codec of the CPU's. The steps between them are the GPU's, and are measured with cudaEvent. */
    StepTimes steps;
} LaneTimes;

LaneTimes lane_times(Lane *lane);
