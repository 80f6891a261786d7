/* What the PNG kernels' threads do together, and words at any address. */
#pragma once

#include "kernels/cuda/device.cuh"
#include "kernels/png/cuda/png.h"

/* The sum over the threads before this one, and in `total` over all. `scratch` has an element for each warp, and is
 * in use until the next barrier. */
template <int THREADS> DEVICE uint32_t block_exclusive_sum(uint32_t value, uint32_t *scratch, uint32_t *total) {
    int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    uint32_t through = warp_inclusive_sum(value, lane), before = through - value;
    if (lane == WARP - 1) scratch[warp] = through;
    __syncthreads();
    *total = 0;
    for (int i = 0; i < THREADS / WARP; i++) {
        if (i < warp) before += scratch[i];
        *total += scratch[i];
    }
    return before;
}

/* Adds every thread's sums to `total`. Whole warps call it. */
DEVICE void adler_gather(AdlerSums *total, AdlerSums own) {
    int lane = threadIdx.x % WARP;
    AdlerSums warp = {warp_inclusive_sum(own.plain, lane), warp_inclusive_sum(own.weighted, lane)};
    if (lane < WARP - 1) return;
    atomicAdd(&total->plain, warp.plain);
    atomicAdd(&total->weighted, warp.weighted);
}

/* The four bytes at an offset from an aligned address. It reads up to four more. */
DEVICE uint32_t word_at(const uint32_t *words, uint32_t offset) {
    return __funnelshift_r(words[offset / 4], words[offset / 4 + 1], offset * 8);
}

DEVICE uint32_t byte_of(uint32_t word, int index) {
    return word >> 8 * index & 255;
}

/* Between PNG's order of 16-bit samples and the device's. */
DEVICE uint32_t swap_samples(uint32_t word) {
    return __byte_perm(word, 0, 0x2301);
}
