/* The C interface to the pixel kernels. A stage is planned as one or more passes, and a pass is the work of one kernel
 * on one image. A launch takes a table of passes that share a kernel: blockIdx.z picks the pass, and x and y pick a
 * tile of its image. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/cuda/layout.h"
#include "kernels/math/objects.h"
#include "kernels/stage.h"

enum {
    MAX_PASSES = 7,        /* for one stage */
    MAX_GRID_SIDE = 65535, /* CUDA's limit on the y and z of a grid */
    MAX_GAUSS_TAPS = 1000, /* The taps are an argument, and a kernel's arguments may take 4 KB in all. */
};

/* Later point stages that a kernel applies to an opaque result as it stores it, which saves a pass for each. They
 * happen in the order of the fields. All zeros is a finish that does nothing. */
typedef struct {
    bool gray; /* RGB to gray by `weights`. Only the kernel that flattens RGBA can do this. */
    uint32_t weights[3];
    bool threshold;    /* only for samples of one byte */
    uint32_t headroom; /* 255 - level, in each byte */
    /* An inversion of all the samples in a word at once, as maxval - sample is (sample ^ flip) - gap. */
    uint32_t flip, gap;
} Finish;

/* Adds `stage` to the finish of the `earlier` one. Returns false, and changes nothing, if it needs its own pass. */
C_LINKAGE bool finish_absorb(Finish *finish, const Stage *earlier, const Stage *stage);

/* For the passes that follow objects through tiles. Each array has a value for each thread of each tile. */
typedef struct {
    int tiles_across, tiles_down;
    uint32_t *parents; /* the forest of the pixels on the tiles' borders */
    /* Only a sieve has the next three. */
    uint32_t *weights;
    uint32_t *undecided; /* a word of bits */
    Sieve sieve;
    /* Only the list of objects has these. The last three are laid out row by row. */
    struct {
        uint64_t *firsts;      /* for a node that stands for a piece: the place of its first pixel, or of its tree's */
        uint16_t *labels;      /* of the cells of each tile */
        uint32_t *marks;       /* a bit for each pixel, which is set for the first of an object */
        uint32_t *before_word; /* the marks in the same row before each word of them */
        uint32_t *before_row;  /* the marks before each row, and last all of them */
    } list;
} ObjectsPass;

/* The groups of inputs whose sums a wide Gaussian keeps, along one axis. */
typedef struct {
    uint8_t *sums;
    int first, count;
    int nodes; /* the sums of each */
} GaussGroups;

/* One axis of a resize by area, on which an input pixel is `to` units long and an output pixel `from`. The rest spares
 * a kernel every division. */
typedef struct {
    uint32_t from, to;
    uint32_t whole, rest; /* the quotient and the remainder of from - 1 by to */
    uint64_t step;        /* from / to, with 32 bits of fraction */
} AreaRatio;

/* All that a kernel is told about one image. Bands, and the taps of a resize, are in device memory. */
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
            int count;   /* how many strips' sums make up a window */
            bool making; /* whether this pass writes the sums, or reads them */
        } strip_sums;
        /* extremes.cu: a plane of minima, one of inverted maxima, or both. */
        struct {
            size_t in_gap, out_gap; /* the bytes from the first plane to the second */
            int count;
            int row_step;      /* the distance between the rows of a window */
            uint32_t flips[2]; /* all ones for a plane whose samples are to be inverted */
        } planes;
        /* wide_gauss.cu. */
        GaussGroups groups;
        /* area.cu; shrink.cu has only `down.from`. */
        struct {
            AreaRatio across, down;
        } ratio;
        /* count.cu: as in CountTask. */
        struct {
            uint64_t *counts;
            bool visible_only;
        } histogram;
        /* labels.cu, sieve.cu and object_list.cu. */
        ObjectsPass objects;
        /* ink_rules.cu: the memory of a PageSurvey. */
        void *survey;
    };
} KernelPass;

/* What the passes of one launch must have in common. */
typedef struct {
    void (*kernel)(const KernelPass *table);
    unsigned threads_x, threads_y;
    unsigned shared_bytes; /* of dynamic shared memory */
    /* A Gaussian's kernel takes these as a second argument, times `scale` and after `zeros` taps of 0. */
    struct {
        const float *values; /* in host memory */
        int count, zeros;
        float scale;
    } taps;
} LaunchSettings;

typedef struct {
    LaunchSettings launch;
    int blocks_x, blocks_y;
    KernelPass pass;
} PlannedPass;

typedef struct {
    uintptr_t scratch;    /* where passes keep their results for later ones; set by the caller, aligned to 256 */
    size_t scratch_bytes; /* how much they need there, which does not depend on any address */
    int count;
    PlannedPass passes[MAX_PASSES];
} StagePlan;

/* These fill in a plan that is all zeros but for `scratch`. */
C_LINKAGE void plan_stage(StagePlan *plan, const StageTask *task, Finish finish);
C_LINKAGE void plan_histogram(StagePlan *plan, const CountTask *task);

/* Queues the `count` passes of a table in device memory, on a grid that must cover the largest of them. */
C_LINKAGE cudaError_t launch_passes(const LaunchSettings *settings, const KernelPass *table, int count, int blocks_x,
                                    int blocks_y, cudaStream_t stream);
