/* The emulated runtime API. Tests shape the GPU through the environment:
 *
 *   CUDA_VISIBLE_DEVICES      if empty, there is no GPU
 *   EMULATED_GPU_DRIVER       the driver's CUDA version, such as 12040; 0 for no driver
 *   EMULATED_GPU_MEMORY       its bytes of memory (default 1 GiB)
 *   EMULATED_GPU_FAIL_CALL    the n-th call fails, counting from 1, and so does every later one, as after a real fault
 *   EMULATED_GPU_FAIL_LAUNCH  the same from the n-th launch on */
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/emulator/threads.h"

enum { PROCESSORS = 2, SHARED_BYTES = 48 << 10, OPT_IN_SHARED_BYTES = 64 << 10, MAX_OPTED_IN = 256 };

struct CUevent_st {
    _Atomic double seconds;
};

static atomic_llong calls, launches, used_bytes;
static atomic_bool broken;
static struct {
    const void *_Atomic kernel;
    atomic_int bytes;
} opted_in[MAX_OPTED_IN];

static int64_t setting(const char *name, int64_t fallback) {
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : fallback;
}

static int64_t total_bytes(void) {
    return setting("EMULATED_GPU_MEMORY", 1 << 30);
}

static int driver_version(void) {
    return (int)setting("EMULATED_GPU_DRIVER", CUDART_VERSION);
}

/* Counts a call, and says whether the GPU is there to take it. */
static cudaError_t call(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (driver_version() < CUDART_VERSION) return cudaErrorInsufficientDriver;
    if (visible && !*visible) return cudaErrorNoDevice;
    if (++calls == setting("EMULATED_GPU_FAIL_CALL", 0)) broken = true;
    return broken ? cudaErrorLaunchFailure : cudaSuccess;
}

static cudaError_t call_if(bool valid, cudaError_t otherwise) {
    cudaError_t status = call();
    return status || valid ? status : otherwise;
}

const char *cudaGetErrorString(cudaError_t status) {
    switch (status) {
    case cudaSuccess: return "no error";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidValue: return "invalid argument";
    default: return "no usable device";
    }
}

cudaError_t cudaGetLastError(void) {
    return broken ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = driver_version();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return call();
}

cudaError_t cudaSetDevice(int device) {
    return call_if(device == 0, cudaErrorInvalidDevice);
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return call();
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    *properties = (struct cudaDeviceProp){"Emulated GPU", (size_t)total_bytes(), 7, 5, PROCESSORS};
    return cudaSetDevice(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    switch (attribute) {
    case cudaDevAttrMultiProcessorCount: *value = PROCESSORS; break;
    case cudaDevAttrComputeCapabilityMajor: *value = 7; break;
    case cudaDevAttrComputeCapabilityMinor: *value = 5; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = OPT_IN_SHARED_BYTES; break;
    }
    return cudaSetDevice(device);
}

cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value) {
    (void)attribute;
    for (int i = 0; value <= OPT_IN_SHARED_BYTES && i < MAX_OPTED_IN; i++) {
        const void *found = NULL;
        if (!atomic_compare_exchange_strong(&opted_in[i].kernel, &found, kernel) && found != kernel) continue;
        opted_in[i].bytes = value;
        return call();
    }
    return cudaErrorInvalidValue;
}

static size_t shared_limit(const void *kernel) {
    for (int i = 0; i < MAX_OPTED_IN && opted_in[i].kernel; i++)
        if (opted_in[i].kernel == kernel) return (size_t)opted_in[i].bytes;
    return SHARED_BYTES;
}

cudaError_t emulated_launch(const EmulatedLaunch *launch) {
    uint3 grid = launch->grid, block = launch->block;
    uint64_t threads = (uint64_t)block.x * block.y * block.z;
    bool valid = threads && threads <= 1024 && grid.x && grid.y && grid.z && grid.x <= INT32_MAX && grid.y <= 65535 &&
                 grid.z <= 65535 && launch->shared_bytes <= shared_limit(launch->kernel);
    if (++launches == setting("EMULATED_GPU_FAIL_LAUNCH", 0)) broken = true;
    cudaError_t status = call_if(valid, cudaErrorInvalidConfiguration);
    return status || emulated_run_grid(launch) ? status : cudaErrorMemoryAllocation;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *all_bytes) {
    *all_bytes = (size_t)total_bytes();
    *free_bytes = (size_t)max64(total_bytes() - used_bytes, 0);
    return call();
}

/* Fresh memory holds garbage; only its start is soiled here, so that a large block costs nothing until it is used. */
cudaError_t cudaMallocHost(void **block, size_t bytes) {
    cudaError_t status = call();
    *block = NULL;
    if (status) return status;
    if (posix_memalign(block, 256, bytes)) return cudaErrorMemoryAllocation;
    memset(*block, 0xA5, (size_t)min64((int64_t)bytes, 4 << 20));
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **block, size_t bytes, unsigned flags) {
    (void)flags;
    return cudaMallocHost(block, bytes);
}

cudaError_t cudaFreeHost(void *block) {
    free(block);
    return call();
}

cudaError_t cudaMalloc(void **block, size_t bytes) {
    *block = NULL;
    if (bytes > (size_t)max64(total_bytes() - used_bytes, 0)) return call_if(false, cudaErrorMemoryAllocation);
    cudaError_t status = cudaMallocHost(block, bytes);
    used_bytes += (int64_t)malloc_usable_size(*block);
    return status;
}

cudaError_t cudaFree(void *block) {
    used_bytes -= (int64_t)malloc_usable_size(block);
    return cudaFreeHost(block);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_stride, const void *from, size_t from_stride, size_t bytes,
                              size_t rows, enum cudaMemcpyKind kind, cudaStream_t stream) {
    (void)kind, (void)stream;
    cudaError_t status = call_if(bytes <= to_stride && bytes <= from_stride, cudaErrorInvalidValue);
    for (size_t y = 0; !status && bytes && y < rows; y++)
        memcpy((char *)to + y * to_stride, (const char *)from + y * from_stride, bytes);
    return status;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return cudaMemcpyAsync(to, from, bytes, kind, NULL);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    (void)stream;
    cudaError_t status = call();
    if (!status && bytes) memset(to, value, bytes);
    return status;
}

/* Streams and events are real allocations, so that a leak checker sees those that are never destroyed. */
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return cudaHostAlloc((void **)stream, 1, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return cudaFreeHost(stream);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return cudaHostAlloc((void **)event, sizeof **event, flags);
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return cudaFreeHost(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->seconds = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    return cudaStreamQuery(stream);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = (float)((end->seconds - start->seconds) * 1e3);
    return call();
}

/* With nothing ever pending, these have only a failure to report. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define ONLY_REPORTS(name, ...)                                                                                        \
    cudaError_t name(__VA_ARGS__) {                                                                                    \
        return call();                                                                                                 \
    }
ONLY_REPORTS(cudaSetDeviceFlags, unsigned flags)
ONLY_REPORTS(cudaDeviceSynchronize, void)
ONLY_REPORTS(cudaHostRegister, void *block, size_t bytes, unsigned flags)
ONLY_REPORTS(cudaHostUnregister, void *block)
ONLY_REPORTS(cudaStreamSynchronize, cudaStream_t stream)
ONLY_REPORTS(cudaStreamQuery, cudaStream_t stream)
ONLY_REPORTS(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event, unsigned flags)
ONLY_REPORTS(cudaEventSynchronize, cudaEvent_t event)
ONLY_REPORTS(cudaEventQuery, cudaEvent_t event)
