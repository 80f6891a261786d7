/* Starts CUDA once, and says why if it cannot. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "backend/gpu.h"
#include "backend/gpu/device.h"
#include "backend/gpu/watchdog.h"
#include "base/clock.h"
#include "kernels/cuda/modules.h"

enum { OLDEST_CAPABILITY = 75 };

/* CUDA starts once in a process, so this is the process's and no run's. It is constant once `tried` is set. */
static struct {
    pthread_mutex_t lock;
    bool tried, started, absent, integrated;
    int device;
    int64_t total_bytes;
    GpuInfo info;
    Error cause;
} cuda = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Each of the driver's 8 queues for streams adds about 17 ms to starting and ending, and 2 keep the bus as busy. This
 * runs before main(), as setenv is not safe once there are threads. */
static __attribute__((constructor)) void use_few_queues(void) {
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
}

static bool driver_missing_or_old(Error *error) {
    int version = 0;
    cuda.absent = cudaDriverGetVersion(&version) != cudaSuccess || !version;
    if (cuda.absent) return FAIL(error, "no NVIDIA driver is installed");
    return FAIL(error, "the NVIDIA driver is too old: it runs CUDA %d.%d, and this gpuimg needs CUDA %d",
                version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
}

static bool start_ok(cudaError_t status, Error *error) {
    switch (status) {
    case cudaSuccess: return true;
    case cudaErrorStubLibrary: cuda.absent = true; return FAIL(error, "no NVIDIA driver is installed");
    case cudaErrorInsufficientDriver: return driver_missing_or_old(error);
    case cudaErrorSystemDriverMismatch:
        return FAIL(error, "the NVIDIA driver's library and kernel module differ in version; a reboot may mend that");
    case cudaErrorNoDevice:
        cuda.absent = true;
        return FAIL(error, "no NVIDIA GPU was found%s",
                    getenv("CUDA_VISIBLE_DEVICES") ? " in CUDA_VISIBLE_DEVICES" : "");
    case cudaErrorDevicesUnavailable: return FAIL(error, "the GPU is reserved by another process");
    case cudaErrorMemoryAllocation: return FAIL(error, "too little memory is free to start CUDA");
    default: return FAIL(error, "CUDA did not start: %s", cudaGetErrorString(status));
    }
}

static bool start(int device, Error *error) {
    int count, has_watchdog;
    struct cudaDeviceProp properties;
    size_t free_bytes, total_bytes;
    if (!start_ok(cudaGetDeviceCount(&count), error)) return false;
    if (device < 0 || device >= count)
        return FAIL(error, "there is no GPU %d; this machine has %d, numbered from 0", device, count);
    if (!start_ok(cudaGetDeviceProperties(&properties, device), error)) return false;
    if (properties.major * 10 + properties.minor < OLDEST_CAPABILITY)
        return FAIL(error, "the %.100s is too old: its compute capability is %d.%d, and gpuimg needs 7.5",
                    properties.name, properties.major, properties.minor);
    if (!start_ok(cudaSetDevice(device), error) || !start_ok(cudaMemGetInfo(&free_bytes, &total_bytes), error) ||
        !start_ok(cudaDeviceGetAttribute(&has_watchdog, cudaDevAttrKernelExecTimeout, device), error))
        return false;
    if (has_watchdog) watchdog_set_limits(properties.multiProcessorCount);
    memcpy(cuda.info.name, properties.name, sizeof cuda.info.name);
    cuda.info.free_bytes = (int64_t)free_bytes;
    cuda.total_bytes = (int64_t)total_bytes;
    cuda.integrated = properties.integrated;
    cuda.device = device;
    return true;
}

const GpuInfo *gpu_start(int device, Error *error) {
    pthread_mutex_lock(&cuda.lock);
    if (!cuda.tried) {
        double before = clock_seconds();
        trace_begin("start CUDA");
        cuda.started = start(device, &cuda.cause);
        trace_end();
        cuda.info.start_seconds = clock_seconds() - before;
        cuda.tried = true;
    }
    pthread_mutex_unlock(&cuda.lock);
    if (!cuda.started) *error = cuda.cause;
    return cuda.started ? &cuda.info : NULL;
}

bool gpu_is_absent(void) {
    return cuda.absent;
}

bool gpu_compile_kernels(Error *error) {
    return gpu_attach(error) && start_ok(modules_compile(), error);
}

/* What an integrated GPU reports as free leaves out the page cache, which the system gives up on demand. After many
 * files have been read that is nearly all of the memory, so the figure is not used. */
int64_t gpu_claim_memory(Budget *budget) {
    if (!cuda.integrated) return cuda.info.free_bytes;
    int64_t bytes = min64(budget_size(budget), cuda.total_bytes) / 2;
    budget_set_aside(budget, bytes);
    arena_limit_all((size_t)bytes);
    return bytes;
}

bool gpu_attach(Error *error) {
    return cuda_ok(cudaSetDevice(cuda.device), error);
}
