/* A run owns what all of a command's files share: threads, the memory budget, the engines, the lane, and what
 * `--device auto` has learnt. */
#pragma once

#include "job/queue.h"
#include "lane/lane.h"

typedef struct Run Run;

Run *run_open(int threads, int64_t memory_bytes, Error *error);

/* Lets the run add threads where storage is slow to answer, as far as its memory and descriptors allow. Returns how
 * many. */
int run_allow_extra_threads(Run *run);

/* Joins the run's threads and frees all that it holds, even if the GPU reports a fault. Takes NULL too. */
bool run_close(Run *run, Error *error);

/* Ends the process. A run that has not touched CUDA is closed first. One that has is left to the system, which takes
 * device memory back much faster than CUDA does, and need not wait for a start that is no longer wanted. Streams must
 * have been flushed. Takes NULL too. */
_Noreturn void run_exit(Run *run, int status);

/* What queues and pipelines reach the run through. */
Dispatcher *run_dispatcher(Run *run);

/* Starts CUDA now if the request insists on a GPU. */
bool run_start_device(Run *run, const Request *request, Error *error);

/* Empties the queue. Fails only if no input can be tried, as when a GPU was asked for and there is none. */
bool run_queue(Run *run, Queue *queue, Error *error);

/* Of all the run's queues so far. */
LaneTimes run_lane_times(Run *run);
