/* An output that the lane is writing: a job's, or with --split a page's. */
#pragma once

#include "codec/gpu/sink.h"
#include "job/result.h"

typedef struct {
    Result result;
    PageSink sink;
} LaneOutput;

/* `will_pause` says that the worker will turn to other work before the last page. NULL on failure. */
LaneOutput *lane_output_open(Job *job, bool will_pause, Error *error);

/* Writes what follows the last page. False leaves the job to the CPU's path, which puts a loss into words. */
bool lane_output_complete(LaneOutput *output);

/* Either of these frees the output. The first needs a complete one, and the second takes NULL too. */
Status lane_output_publish(LaneOutput *output, Error *error);
void lane_output_discard(LaneOutput *output);
