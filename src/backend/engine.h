/* An engine runs a whole chain on a band of rows in host memory: on the reference, the CPU or the GPU. */
#pragma once

#include "base/error.h"
#include "kernels/host.h"

typedef struct {
    const Stage *stages;
    int count;   /* may be 0 */
    Shape shape; /* of the result */
    Band in;     /* holds at least the rows that chain_rows asks for */
    Band out;    /* the rows to make; data is NULL when only the counts are wanted */
    /* If not NULL, the result is added to this histogram, as in CountTask. */
    uint64_t *counts;
    bool visible_only;
} Work;

/* Seconds that engines spent, added up. */
typedef struct {
    double upload, kernel, download;
} EngineTimes;

/* One thread uses an engine at a time. It keeps its buffers from one band to the next. */
typedef struct Engine {
    bool (*run)(struct Engine *engine, const Work *work, Error *error);
    bool (*close)(struct Engine *engine, Error *error); /* frees it even if the GPU reports a fault */
    EngineTimes *times; /* if not NULL, each run adds to it; the GPU's are measured with cudaEvent */
} Engine;

/* For the reference or the CPU's kernels. */
Engine *host_engine_open(const HostKernels *kernels, Error *error);

/* Frees the buffers that such an engine keeps, if they have more than so many bytes together. */
void host_engine_shrink(Engine *engine, size_t most_bytes);
