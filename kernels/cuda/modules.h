/* Each file of kernels is a *module*, which CUDA loads when one of its kernels is first used. If the program has no
 * machine code for the GPU, the driver then compiles the module's PTX, which takes seconds unless it is in the driver's
 * cache. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/portable.h"

typedef struct KernelModule {
    const void *kernel; /* any of its own */
    struct KernelModule *next;
} KernelModule;

/* Each module calls this before main(). */
C_LINKAGE void modules_add(KernelModule *module);

/* Loads every module now if the driver must compile them, so that no launch waits for that. */
C_LINKAGE cudaError_t modules_compile(void);
