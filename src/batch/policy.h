/* What `--device auto` goes by: pure functions of what has been measured. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* About what starting CUDA takes, during which the CPU works on. */
#define CUDA_START_SECONDS 0.16

/* The rest of a job, as far as it can be told. */
typedef struct {
    double cpu_seconds;   /* until the CPU alone would end it */
    double engine_share;  /* of that time, which running bands on the GPU would save */
    double lane_share;    /* of the files, which the lane would take */
    int64_t lane_largest; /* bytes of pixels in the largest of those */
} Outlook;

/* Whether starting CUDA now would end the job sooner. */
bool policy_start_gpu(const Outlook *outlook);

/* What sending a band to the GPU would save, if it takes the CPU so long and moves so many bytes in and out. */
double policy_band_saving(double cpu_seconds, int64_t bytes);
