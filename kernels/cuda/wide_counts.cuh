/* A block's histogram of samples of two bytes. */
#pragma once

#include "kernels/cuda/pixels.cuh"

/* Shared memory has room for only the lowest byte of each count. What a byte cannot hold goes straight to the totals in
 * device memory, which is seldom. Total is a type that atomicAdd takes. */
template <class Total> struct WideCounts {
    static constexpr uint32_t SHARED_BYTES = 1 << 16;
    static_assert(SHARED_BYTES <= MAX_SHARED_BYTES);
    /* A block should count this many pixels, so that adding its counts to the totals is a small part of its work. */
    static constexpr int BLOCK_PIXELS = 1 << 19;
    uint32_t *words;
    Total *totals;
    uint32_t maxval;
    /* A thread counts a run of equal samples by itself, as all threads would wait for each other in a flat area. */
    uint32_t run_value = 0;
    uint32_t run_length = 0;

    /* The whole block calls this. */
    METHOD WideCounts(Total *of_image, uint32_t largest)
        : words(dynamic_shared<uint32_t>()), totals(of_image), maxval(largest) {
        for (uint32_t i = threadIdx.x; i <= maxval / 4; i += blockDim.x) words[i] = 0;
        __syncthreads();
    }

    /* A byte that overflows carries into the next of its word, which belongs to another value. The totals undo that. */
    static __device__ __noinline__ void move_carries(Total *totals, uint32_t maxval, uint32_t value, uint32_t before) {
        do {
            atomicAdd(&totals[value], (Total)256);
            value++;
            if (value % 4 == 0 || value > maxval) return;
            atomicAdd(&totals[value], (Total)-1);
        } while ((before >> value % 4 * 8 & 255) == 255);
    }

    METHOD void end_run() {
        uint32_t shift = run_value % 4 * 8;
        uint32_t amount = run_length % 256;
        if (run_length > amount) atomicAdd(&totals[run_value], (Total)(run_length - amount));
        uint32_t before = atomicAdd(&words[run_value / 4], amount << shift);
        if ((before >> shift & 255) + amount > 255) move_carries(totals, maxval, run_value, before);
    }

    METHOD void add(uint32_t value) {
        if (value != run_value) {
            end_run();
            run_value = value;
            run_length = 0;
        }
        run_length++;
    }

    /* The whole block calls this last. */
    METHOD void flush() {
        if (run_length) end_run();
        __syncthreads();
        for (uint32_t value = threadIdx.x; value <= maxval; value += blockDim.x) {
            uint32_t count = ((const uint8_t *)words)[value];
            if (count) atomicAdd(&totals[value], (Total)count);
        }
    }
};
