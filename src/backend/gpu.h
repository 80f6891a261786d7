/* The GPU back end, as code that does not include CUDA's headers sees it. A process uses one GPU. */
#pragma once

#include "backend/engine.h"
#include "base/budget.h"

typedef struct {
    char name[256];
    int64_t free_bytes;   /* just after start-up */
    double start_seconds; /* what starting CUDA took */
} GpuInfo;

/* Starts CUDA on a device. The first call does the work; later ones, from any thread, wait for it and get the same
 * answer. The error names the cause: no driver, one too old, no such device, no memory, a build without CUDA. */
const GpuInfo *gpu_start(int device, Error *error);

/* After gpu_start has failed: whether that is because there is no GPU, no driver or no CUDA in this build at all. */
bool gpu_is_absent(void);

/* After gpu_start: has the driver compile all kernels now if it must, which may take minutes. Otherwise each launch
 * waits for its own. */
bool gpu_compile_kernels(Error *error);

/* After gpu_start, and before a run allocates device memory: returns how much there is for it. An integrated GPU has
 * only the host's, so half of the budget is set aside, and allocations fail beyond that. It may be called again. */
int64_t gpu_claim_memory(Budget *budget);

/* Whether an error says that the GPU had too little free memory. It still works then. */
bool gpu_lacked_memory(const Error *error);

/* After gpu_start: an engine with its own stream, which uploads a band, runs the chain and downloads the result. */
Engine *gpu_engine_open(Error *error);
