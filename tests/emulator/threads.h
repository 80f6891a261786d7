/* Emulated CUDA threads. One block runs at a time in the whole process, so shared memory can be static and atomics
 * plain. Each warp runs as far ahead of the next as barriers allow, and each lane likewise, which exposes many races.
 */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/portable.h"

typedef struct {
    unsigned x, y, z;
} uint3;

typedef struct {
    const void *kernel;
    uint3 grid, block;
    size_t shared_bytes;
    void (*call)(const void *arguments); /* the kernel, as one thread */
    const void *arguments;
} EmulatedLaunch;

/* Where the running thread is. */
typedef struct {
    uint3 thread, block, block_size, grid_size;
    unsigned lane;
    void *shared;
} EmulatedPlace;

C_LINKAGE EmulatedPlace emulated_place;

/* Checks a launch against the limits of an sm_75 GPU, and runs it. */
C_LINKAGE cudaError_t emulated_launch(const EmulatedLaunch *launch);

/* The running of it; false when memory is short. */
C_LINKAGE bool emulated_run_grid(const EmulatedLaunch *launch);

/* Waits for the block's other threads, and counts those that vote true. */
C_LINKAGE int emulated_barrier(bool vote);

typedef struct {
    uint32_t lanes; /* those of the mask that have not exited */
    uint64_t values[32];
} EmulatedExchange;

/* Waits for the lanes in `mask`, and shows each what all of them brought. */
C_LINKAGE const EmulatedExchange *emulated_exchange(uint32_t mask, uint64_t value);

/* Lets the block's other threads run. */
C_LINKAGE void emulated_yield(void);
