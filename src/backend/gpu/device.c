#include "backend/gpu/device.h"

#include <assert.h>
#include <stdatomic.h>
#include <string.h>

#include "backend/gpu.h"

/* An Error is only words, so these begin the two kinds that callers must tell apart. */
#define LACKS_MEMORY "out of GPU memory"
#define HAS_FAILED "the GPU failed"

static bool begins_with(const Error *error, const char *words) {
    return strncmp(error->text, words, strlen(words)) == 0;
}

bool gpu_lacked_memory(const Error *error) {
    return begins_with(error, LACKS_MEMORY);
}

bool gpu_has_failed(const Error *error) {
    return begins_with(error, HAS_FAILED);
}

static bool out_of_memory(size_t bytes, Error *error) {
    return FAIL(error, LACKS_MEMORY " (%zu bytes)", bytes);
}

bool cuda_ok(cudaError_t status, Error *error) {
    if (status == cudaErrorMemoryAllocation) return FAIL(error, LACKS_MEMORY);
    return status == cudaSuccess || FAIL(error, HAS_FAILED ": %s", cudaGetErrorString(status));
}

bool gpu_create_stream(cudaStream_t *stream, Error *error) {
    bool ok = cuda_ok(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking), error);
    if (!ok) *stream = NULL;
    return ok;
}

bool gpu_create_event(cudaEvent_t *event, unsigned flags, Error *error) {
    bool ok = cuda_ok(cudaEventCreateWithFlags(event, flags), error);
    if (!ok) *event = NULL;
    return ok;
}

bool gpu_allocate_pinned(uint8_t **block, size_t bytes, Error *error) {
    void *allocated;
    bool ok = cuda_ok(cudaMallocHost(&allocated, bytes), error);
    *block = ok ? allocated : NULL;
    return ok;
}

/* Of all the blocks in the process, which uses one GPU. */
static atomic_size_t allocated_bytes;
static atomic_size_t most_bytes = SIZE_MAX;

void arena_limit_all(size_t bytes) {
    most_bytes = bytes;
}

static cudaError_t allocate_within_limit(void **block, size_t bytes) {
    size_t before = atomic_fetch_add(&allocated_bytes, bytes);
    cudaError_t status = before && before + bytes > most_bytes ? cudaErrorMemoryAllocation : cudaMalloc(block, bytes);
    if (status != cudaSuccess) allocated_bytes -= bytes;
    return status;
}

bool arena_reset(Arena *arena, size_t bytes, Error *error) {
    arena->used = 0;
    if (bytes <= arena->size) return true;
    if (!arena_free(arena, error)) return false;
    void *block;
    cudaError_t status = allocate_within_limit(&block, arena_cost(bytes));
    if (status == cudaErrorMemoryAllocation) return out_of_memory(bytes, error);
    if (!cuda_ok(status, error)) return false;
    *arena = (Arena){block, arena_cost(bytes), 0};
    return true;
}

bool arena_free(Arena *arena, Error *error) {
    bool ok = !arena->base || cuda_ok(cudaFree(arena->base), error);
    allocated_bytes -= arena->size;
    *arena = (Arena){0};
    return ok;
}

void *arena_take(Arena *arena, size_t bytes, Error *error) {
    if (arena->base && arena_cost(bytes) <= arena_room(arena)) return arena_place(arena, bytes);
    out_of_memory(bytes, error);
    return NULL;
}

bool arena_band(Arena *arena, const Shape *shape, Rows rows, Band *band, Error *error) {
    *band = (Band){NULL, device_stride(shape), rows};
    band->data = arena_take(arena, device_band_bytes(band), error);
    return band->data != NULL;
}

static uint8_t *address_at(const Arena *arena, size_t offset) {
    return arena->base ? arena->base + offset : NULL;
}

void *arena_place(Arena *arena, size_t bytes) {
    assert(arena_cost(bytes) <= arena_room(arena));
    uint8_t *part = address_at(arena, arena->used);
    arena->used += arena_cost(bytes);
    return part;
}

Band arena_place_image(Arena *arena, const Shape *shape) {
    Band band = {NULL, device_stride(shape), all_rows(shape)};
    band.data = arena_place(arena, device_band_bytes(&band));
    return band;
}

Arena arena_split_end(Arena *arena, size_t bytes) {
    assert(arena_cost(bytes) <= arena_room(arena));
    arena->size -= arena_cost(bytes);
    return (Arena){address_at(arena, arena->size), arena_cost(bytes), 0};
}
