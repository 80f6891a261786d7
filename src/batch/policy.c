#include "batch/policy.h"

#include <math.h>

/* Measured on an H200 with 16 Xeon cores and CUDA 13.0, where the GPU breaks even at about 0.33 s of PNG files. */
static const double FIXED_SECONDS = 0.125; /* that ending a process takes longer once it has used CUDA */
static const double LANE_SAVING = 0.9;     /* reading and writing the files is the rest */
static const double LANE_LATENCY = 5e-9;   /* seconds for each byte of one image, which one block of threads decodes */
static const double TRIP_SECONDS = 60e-6;  /* of a band to the GPU and back */
static const double TRIP_PER_BYTE = 0.3e-9;

bool policy_start_gpu(const Outlook *outlook) {
    double left = outlook->cpu_seconds - CUDA_START_SECONDS;
    double by_lane = left * outlook->lane_share * LANE_SAVING - (double)outlook->lane_largest * LANE_LATENCY;
    return fmax(by_lane, left * outlook->engine_share) > FIXED_SECONDS;
}

/* The trip is counted twice, so that a band that is only a little dearer, or was interrupted, stays on the CPU. */
double policy_band_saving(double cpu_seconds, int64_t bytes) {
    return fmax(cpu_seconds - 2 * (TRIP_SECONDS + (double)bytes * TRIP_PER_BYTE), 0);
}
