/* Decides what runs on the CPU and what on the GPU. */
#pragma once

#include "batch/batch.h"

/* Starts CUDA now if the request insists on a GPU. */
bool schedule_start(const Request *request, Error *error);

/* Empties the batch's queue. Fails only if no input can be tried, as when a GPU was asked for and there is none. */
bool schedule_batch(Batch *batch, Error *error);

/* The size of band that suits a device. */
int64_t schedule_band_bytes(Device device);

/* Runs one band on the calling thread's engine for `device`, and sets *on_gpu if that is the GPU's. */
bool schedule_run(Device device, const Work *work, EngineTimes *times, bool *on_gpu, Error *error);

/* Tells `auto` that a band has taken a thread so long in all, and has read this much of a page. */
void schedule_note_band(double seconds, double pages);

/* Whether `auto` has started CUDA on a thread that may still be running, and that the process must not wait for. */
bool schedule_has_cuda_in_background(void);
