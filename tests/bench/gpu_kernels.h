/* The part of the GPU benchmark that needs NPP. It is linked only where NPP is installed. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/stage.h"

typedef struct {
    StageTask task;   /* with its bands in device memory, and its taps in host memory */
    uint8_t *scratch; /* on the device: NPP_SCRATCH times the input's size */
    cudaStream_t stream;
} NppJob;

enum { NPP_ROUTES = 2, NPP_SCRATCH = 32 };

/* Gets ready to run a job. */
__attribute__((weak)) bool npp_prepare(const NppJob *job);

/* Queues one of NPP's ways to do the job; false if there is no such route, or NPP refuses it. */
__attribute__((weak)) bool npp_run(const NppJob *job, int route);
