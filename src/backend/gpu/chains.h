/* Runs a chain on each of many images in device memory, in few launches.
 *
 * Each image is a Work whose `in`, `out` and `counts` are in device memory, the bands laid out as in
 * kernels/cuda/layout.h. Its stages and their taps are in host memory, and are not needed after the call returns. */
#pragma once

#include "backend/engine.h"
#include "backend/gpu/device.h"

/* The most that this work takes from the arena. Of the bands it looks only at out.rows, and at whether out.data is
 * NULL, which costs a band more. */
size_t chains_cost(const Work *work);

/* Queues the works on the stream. What they take from the arena is in use until the stream has run them. */
bool chains_run(const Work *works, size_t count, Arena *arena, cudaStream_t stream, Error *error);

/* The same in two steps, for running it more than once. The taps must outlive the list. */
typedef struct LaunchList LaunchList;

/* Plans the launches and uploads their tables. Release with free(). */
LaunchList *chains_prepare(const Work *works, size_t count, Arena *arena, cudaStream_t stream, Error *error);
bool chains_launch(const LaunchList *list, cudaStream_t stream, Error *error);
