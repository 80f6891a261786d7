/* What all host code that talks to CUDA shares: checked calls, and device memory. */
#pragma once

#include <cuda_runtime_api.h>

#include "base/error.h"
#include "kernels/cuda/layout.h"

/* Wraps every CUDA call and launch: true on success, or else false with the cause. */
bool cuda_ok(cudaError_t status, Error *error);

/* Whether an error is a fault of the GPU, after which it is of no use. Lack of memory, on either side, is not. */
bool gpu_has_failed(const Error *error);

/* Points the calling thread at the GPU that gpu_start chose. Each thread does so before its first CUDA call. */
bool gpu_attach(Error *error);

/* A CUDA call that fails may leave garbage in its result. These leave NULL, so the closers can tell what was made. The
 * stream does not wait for the default one. */
bool gpu_create_stream(cudaStream_t *stream, Error *error);
bool gpu_create_event(cudaEvent_t *event, unsigned flags, Error *error);
bool gpu_allocate_pinned(uint8_t **block, size_t bytes, Error *error);

/* Hands out the parts of one block of device memory in order. Setting `used` back frees all that came after. All
 * zeros is an empty arena. */
typedef struct {
    uint8_t *base;
    size_t size, used;
} Arena;

enum { ARENA_ALIGNMENT = 256 };

/* The host's memory is scarcer than the device's. So that one limit bounds both, a byte of metadata or of histograms on
 * the host is counted in a batch's cost as this many bytes of the arena. */
enum { HOST_WEIGHT = 128 };

/* From now on the blocks of all arenas may have so many bytes together. As with the host's budget, a single one may be
 * larger, so that one image always proceeds. */
void arena_limit_all(size_t bytes);

/* Empties the arena, and replaces its block if that is smaller than `bytes`. */
bool arena_reset(Arena *arena, size_t bytes, Error *error);
bool arena_free(Arena *arena, Error *error);

/* What taking `bytes` adds to `used`. */
static inline size_t arena_cost(size_t bytes) {
    return (size_t)round_up((int64_t)bytes, ARENA_ALIGNMENT);
}

static inline size_t arena_room(const Arena *arena) {
    return arena->size - arena->used;
}

void *arena_take(Arena *arena, size_t bytes, Error *error);

/* With the padding of its rows. */
static inline size_t device_band_bytes(const Band *band) {
    return band->stride * (size_t)row_count(band->rows);
}

static inline size_t arena_band_cost(const Shape *shape, Rows rows) {
    return arena_cost(device_stride(shape) * (size_t)row_count(rows));
}

bool arena_band(Arena *arena, const Shape *shape, Rows rows, Band *band, Error *error);

/* An arena with endless room and no memory, in which every part is at NULL. Code that lays out memory with the
 * functions below tells what it costs by running on this, so that cost and layout cannot disagree. */
static inline Arena arena_for_measuring(void) {
    return (Arena){NULL, (size_t)1 << 62, 0};
}

/* These take from an arena that is known to have the room. */
void *arena_place(Arena *arena, size_t bytes);
Band arena_place_image(Arena *arena, const Shape *shape);

/* Makes the last `bytes` of an arena an arena of their own. */
Arena arena_split_end(Arena *arena, size_t bytes);
