/* The C interface to the pixel kernels. A stage is planned as one or more passes over its image. A launch takes a
 * table of passes that share a kernel: blockIdx.z picks the pass, and x and y a tile of its image. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/cuda/layout.h"
#include "kernels/stage.h"

enum {
    MAX_PASSES = 3,
    MAX_GRID_SIDE = 65535,
    MAX_GAUSS_TAPS = 1000, /* the arguments of a kernel may take 4 KB in all */
};

/* A threshold, then an inversion, that any kernel can do to an opaque result as it stores it. Its numbers are
 * repeated for all the samples in a word. Zeros do nothing. */
typedef struct {
    bool gray; /* before those, by `weights`; only for flattening RGBA */
    uint32_t weights[3];
    bool threshold;     /* only for samples of one byte */
    uint32_t headroom;  /* 255 - level */
    uint32_t flip, gap; /* maxval - sample is (sample ^ flip) - gap */
} Finish;

/* Adds a stage to the finish of an earlier one, if it can be done there. */
C_LINKAGE bool finish_absorb(Finish *finish, const Stage *earlier, const Stage *stage);

/* What a kernel reads. Bands, and the taps of a resize, are in device memory. */
typedef struct {
    StageTask task;
    Finish finish;
    int strip;         /* the rows that a thread makes */
    int first_block_y; /* added to blockIdx.y, for an image with more strips than a grid can have */
    int tile;          /* how far across one block is from the next, where threads share a row */

    union {
        /* sums.cu: the column sums of every strip's worth of rows. */
        struct {
            uint8_t *data;
            int count; /* how many make up a window */
            bool making;
        } strip_sums;
        /* extremes.cu */
        struct {
            size_t in_gap, out_gap; /* from the plane of minima to that of inverted maxima */
            int count;
            int row_step;
            uint32_t flips[2];
        } planes;
        /* area.cu and shrink.cu: the sizes, in lowest terms. */
        struct {
            uint32_t from_x, to_x, from_y, to_y;
        } ratio;
        /* count.cu */
        struct {
            uint64_t *counts;
            bool visible_only;
        } histogram;
    };
} Pass;

/* What the passes of a launch share. */
typedef struct {
    void (*function)(const Pass *table);
    unsigned threads_x, threads_y, shared_bytes;
    /* A Gaussian's kernel takes these as a second argument, times `scale` and after `zeros` taps of 0. */
    struct {
        const float *values; /* in host memory */
        int count, zeros;
        float scale;
    } taps;
} PassKernel;

typedef struct {
    PassKernel kernel;
    int blocks_x, blocks_y;
    Pass pass;
} PlannedPass;

typedef struct {
    uintptr_t scratch;    /* where the passes keep what they hand on; set by the caller, aligned to 256 */
    size_t scratch_bytes; /* how much they need there, which does not depend on any address */
    int count;
    PlannedPass passes[MAX_PASSES];
} StagePlan;

/* These fill in a plan that is all zeros but for `scratch`. */
C_LINKAGE void plan_stage(StagePlan *plan, const StageTask *task, Finish finish);
C_LINKAGE void plan_count(StagePlan *plan, const CountTask *task);

C_LINKAGE cudaError_t launch_passes(const PassKernel *kernel, const Pass *table, int count, int blocks_x, int blocks_y,
                                    cudaStream_t stream);
