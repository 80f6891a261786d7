/* Watches how fast the CPU gets through a batch, to tell when the GPU would pay. For any thread. */
#pragma once

#include "batch/batch.h"

/* Starts watching a batch, or with NULL stops. No band may be under way. */
void pace_watch(Batch *batch);

/* Of the next band that is noted: what the GPU would have saved. */
void pace_note_saving(double seconds);

/* A thread has spent `seconds` on a band and read this much of a page. Returns true, at most once for a batch, when it
 * is time to start CUDA. */
bool pace_note_band(double seconds, double pages);
