#include "backend/gpu/device.h"

static bool out_of_memory(size_t bytes, Error *error) {
    return FAIL(error, "out of GPU memory (%zu bytes)", bytes);
}

bool cuda_ok(cudaError_t status, Error *error) {
    if (status == cudaErrorMemoryAllocation) return FAIL(error, "out of GPU memory");
    return status == cudaSuccess || FAIL(error, "the GPU failed: %s", cudaGetErrorString(status));
}

bool arena_reset(Arena *arena, size_t bytes, Error *error) {
    arena->used = 0;
    if (bytes <= arena->size) return true;
    void *block = arena->base;
    *arena = (Arena){0};
    if (block && !cuda_ok(cudaFree(block), error)) return false;
    cudaError_t status = cudaMalloc(&block, arena_cost(bytes));
    if (status == cudaErrorMemoryAllocation) return out_of_memory(bytes, error);
    if (!cuda_ok(status, error)) return false;
    *arena = (Arena){block, arena_cost(bytes), 0};
    return true;
}

void arena_free(Arena *arena) {
    /* This fails only after a fault that an earlier call has reported. */
    if (arena->base) (void)cudaFree(arena->base);
    *arena = (Arena){0};
}

void *arena_take(Arena *arena, size_t bytes, Error *error) {
    if (!arena->base || arena_cost(bytes) > arena->size - arena->used) {
        out_of_memory(bytes, error);
        return NULL;
    }
    arena->used += arena_cost(bytes);
    return arena->base + arena->used - arena_cost(bytes);
}

bool arena_band(Arena *arena, const Shape *shape, Rows rows, Band *band, Error *error) {
    size_t stride = device_stride(shape);
    *band = (Band){arena_take(arena, stride * (size_t)row_count(rows), error), stride, rows};
    return band->data != NULL;
}
