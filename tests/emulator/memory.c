/* Device memory and pinned memory, and the copies between them. When a copy reads its source, and whether the caller
 * waits for it, follows "API synchronization behavior" in the CUDA Runtime API's manual. Where that says that a call
 * might wait, it does not. */
#include <stdlib.h>
#include <string.h>

#include "tests/emulator/runtime.h"

enum {
    BLOCK_ALIGNMENT = 256,
    /* Fresh memory holds garbage. Only its start is filled here, so that a large block costs nothing until used. */
    GARBAGE_BYTES = 4 << 20,
};

typedef enum { MEMORY_PAGEABLE, MEMORY_DEVICE, MEMORY_PINNED, MEMORY_REGISTERED, MEMORY_OUT_OF_BOUNDS } MemoryKind;

typedef struct Block {
    struct Block *next;
    uintptr_t inverted_start; /* A plain pointer would hide a block that is never freed from a leak checker. */
    size_t bytes;
    MemoryKind kind;
} Block;

static Block *blocks;
static int64_t used_bytes; /* of device memory */

/* From here to allocate_block, functions are called with the lock held. */

static bool add_block(void *start, size_t bytes, MemoryKind kind) {
    Block *block = malloc(sizeof *block);
    if (!block) return false;
    *block = (Block){blocks, ~(uintptr_t)start, bytes, kind};
    blocks = block;
    if (kind != MEMORY_DEVICE) return true;
    used_bytes += (int64_t)bytes;
    emulator_log("memory", used_bytes);
    return true;
}

static bool remove_block(void *start, MemoryKind kind) {
    for (Block **link = &blocks; *link; link = &(*link)->next) {
        Block *block = *link;
        if (~block->inverted_start != (uintptr_t)start || block->kind != kind) continue;
        if (kind == MEMORY_DEVICE) used_bytes -= (int64_t)block->bytes;
        *link = block->next;
        free(block);
        return true;
    }
    return false;
}

/* Counts an allocation, and says whether the test's settings let it succeed. */
static bool may_allocate(size_t bytes, MemoryKind kind) {
    static int64_t device_allocations;
    static int64_t pinned_allocations;
    if (kind != MEMORY_DEVICE) return !emulator_setting_lists("EMULATED_GPU_FAIL_PINNED", ++pinned_allocations);
    if (emulator_setting_lists("EMULATED_GPU_FAIL_MALLOC", ++device_allocations)) return false;
    int64_t usable_bytes = emulator_setting("EMULATED_GPU_USABLE_MEMORY", emulator_memory_bytes());
    return bytes <= (size_t)max64(usable_bytes - used_bytes, 0);
}

static void *new_block(size_t bytes, MemoryKind kind) {
    void *start;
    if (!may_allocate(bytes, kind) || posix_memalign(&start, BLOCK_ALIGNMENT, bytes) != 0) return NULL;
    memset(start, GARBAGE_BYTE, (size_t)min64((int64_t)bytes, GARBAGE_BYTES));
    if (add_block(start, bytes, kind)) return start;
    free(start);
    return NULL;
}

static cudaError_t allocate_block(void **start, size_t bytes, MemoryKind kind) {
    *start = NULL;
    cudaError_t status = emulator_begin_call();
    if (status || bytes == 0) return status;
    emulator_lock();
    *start = new_block(bytes, kind);
    emulator_unlock();
    return *start ? cudaSuccess : emulator_fail(cudaErrorMemoryAllocation);
}

/* Freeing waits for the work of every stream, as any of it may use the block. */
static cudaError_t free_block(void *start, MemoryKind kind) {
    cudaError_t status = emulator_begin_call();
    if (!start) return status;
    emulator_run_all();
    emulator_lock();
    bool was_known = remove_block(start, kind);
    if (was_known && kind != MEMORY_REGISTERED) free(start);
    emulator_unlock();
    if (status) return status;
    return was_known ? emulator_fault() : emulator_fail(cudaErrorInvalidValue);
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    emulator_lock();
    *total_bytes = (size_t)emulator_memory_bytes();
    *free_bytes = (size_t)max64(emulator_memory_bytes() - used_bytes, 0);
    emulator_unlock();
    return emulator_begin_call();
}

cudaError_t cudaMalloc(void **block, size_t bytes) {
    return allocate_block(block, bytes, MEMORY_DEVICE);
}

cudaError_t cudaFree(void *block) {
    return free_block(block, MEMORY_DEVICE);
}

cudaError_t cudaMallocHost(void **block, size_t bytes) {
    return allocate_block(block, bytes, MEMORY_PINNED);
}

/* The flags choose how memory is mapped and cached, which makes no difference here. */
cudaError_t cudaHostAlloc(void **block, size_t bytes, unsigned flags) {
    (void)flags;
    return allocate_block(block, bytes, MEMORY_PINNED);
}

cudaError_t cudaFreeHost(void *block) {
    return free_block(block, MEMORY_PINNED);
}

cudaError_t cudaHostRegister(void *block, size_t bytes, unsigned flags) {
    (void)flags;
    cudaError_t status = emulator_begin_call();
    if (status) return status;
    emulator_lock();
    bool ok = may_allocate(bytes, MEMORY_REGISTERED) && add_block(block, bytes, MEMORY_REGISTERED);
    emulator_unlock();
    return ok ? cudaSuccess : emulator_fail(cudaErrorMemoryAllocation);
}

cudaError_t cudaHostUnregister(void *block) {
    return free_block(block, MEMORY_REGISTERED);
}

/* What holds `rows` rows of `bytes` bytes, `stride` apart. */
static MemoryKind kind_of(const void *start, size_t stride, size_t bytes, size_t rows) {
    size_t extent = (rows - 1) * stride + bytes;
    MemoryKind kind = MEMORY_PAGEABLE;
    emulator_lock();
    for (const Block *block = blocks; block; block = block->next) {
        size_t offset = (uintptr_t)start - ~block->inverted_start;
        if (offset < block->bytes) kind = extent <= block->bytes - offset ? block->kind : MEMORY_OUT_OF_BOUNDS;
    }
    emulator_unlock();
    return kind;
}

typedef struct {
    uint8_t *to;
    size_t to_stride;
    const uint8_t *from;
    size_t from_stride;
    size_t bytes, rows;
} Copy;

typedef struct {
    Operation operation;
    Copy copy;
    uint8_t staged[]; /* a pageable source, as it was when the copy was queued */
} QueuedCopy;

static void copy_rows(Copy copy) {
    for (size_t y = 0; y < copy.rows; y++)
        memcpy(copy.to + y * copy.to_stride, copy.from + y * copy.from_stride, copy.bytes);
}

static void run_copy(Operation *operation) {
    copy_rows(((QueuedCopy *)operation)->copy);
}

static cudaError_t queue_copy(Copy copy, bool is_staged, cudaStream_t stream) {
    QueuedCopy *queued = malloc(sizeof *queued + (is_staged ? copy.bytes * copy.rows : 0));
    if (!queued) return emulator_fail(cudaErrorMemoryAllocation);
    if (is_staged) {
        copy_rows((Copy){queued->staged, copy.bytes, copy.from, copy.from_stride, copy.bytes, copy.rows});
        copy.from = queued->staged;
        copy.from_stride = copy.bytes;
    }
    queued->operation = (Operation){.run = run_copy};
    queued->copy = copy;
    return emulator_queue(&queued->operation, stream);
}

static enum cudaMemcpyKind direction_between(MemoryKind from, MemoryKind to) {
    if (from == MEMORY_DEVICE) return to == MEMORY_DEVICE ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
    return to == MEMORY_DEVICE ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
}

static cudaError_t start_copy(Copy copy, enum cudaMemcpyKind stated, cudaStream_t stream, bool is_async) {
    cudaError_t status = emulator_begin_call();
    if (status || copy.bytes == 0 || copy.rows == 0) return status;
    if (copy.bytes > copy.to_stride || copy.bytes > copy.from_stride) return emulator_fail(cudaErrorInvalidPitchValue);
    MemoryKind from = kind_of(copy.from, copy.from_stride, copy.bytes, copy.rows);
    MemoryKind to = kind_of(copy.to, copy.to_stride, copy.bytes, copy.rows);
    enum cudaMemcpyKind direction = direction_between(from, to);
    if (from == MEMORY_OUT_OF_BOUNDS || to == MEMORY_OUT_OF_BOUNDS) return emulator_fail(cudaErrorInvalidValue);
    if (stated != direction && stated != cudaMemcpyDefault) return emulator_fail(cudaErrorInvalidValue);

    /* Even cudaMemcpy returns from a pageable source once that is staged, and before it has reached the device. */
    bool is_staged = from == MEMORY_PAGEABLE && to == MEMORY_DEVICE;
    if (is_staged && !is_async) status = emulator_wait_for_stream(stream);
    if (!status) status = queue_copy(copy, is_staged, stream);
    bool caller_waits =
        direction == cudaMemcpyHostToHost || (!is_async && !is_staged && direction != cudaMemcpyDeviceToDevice);
    return !status && caller_waits ? emulator_wait_for_stream(stream) : status;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return start_copy((Copy){to, bytes, from, bytes, bytes, 1}, kind, NULL, false);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return start_copy((Copy){to, bytes, from, bytes, bytes, 1}, kind, stream, true);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_stride, const void *from, size_t from_stride, size_t bytes,
                              size_t rows, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return start_copy((Copy){to, to_stride, from, from_stride, bytes, rows}, kind, stream, true);
}

typedef struct {
    Operation operation;
    uint8_t *to;
    size_t stride, bytes, rows;
    int value;
} QueuedFill;

static void run_fill(Operation *operation) {
    const QueuedFill *fill = (QueuedFill *)operation;
    for (size_t y = 0; y < fill->rows; y++) memset(fill->to + y * fill->stride, fill->value, fill->bytes);
}

cudaError_t cudaMemset2DAsync(void *to, size_t stride, int value, size_t bytes, size_t rows, cudaStream_t stream) {
    cudaError_t status = emulator_begin_call();
    if (status || bytes == 0 || rows == 0) return status;
    if (bytes > stride || kind_of(to, stride, bytes, rows) != MEMORY_DEVICE)
        return emulator_fail(cudaErrorInvalidValue);
    QueuedFill *fill = malloc(sizeof *fill);
    if (!fill) return emulator_fail(cudaErrorMemoryAllocation);
    *fill = (QueuedFill){{.run = run_fill}, to, stride, bytes, rows, value};
    return emulator_queue(&fill->operation, stream);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}
