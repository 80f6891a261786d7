/* The emulated GPU's properties and errors, and the settings with which tests shape it. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/emulator/runtime.h"

enum { POLL_MICROSECONDS = 1000 };

static atomic_bool has_faulted;
static _Thread_local cudaError_t last_error;

int64_t emulator_setting(const char *name, int64_t fallback) {
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : fallback;
}

bool emulator_setting_lists(const char *name, int64_t number) {
    char *text = getenv(name);
    while (text && *text) {
        int64_t first = strtoll(text, &text, 10);
        int64_t last = first;
        if (*text == '-') {
            text++;
            last = *text && *text != ',' ? strtoll(text, &text, 10) : INT64_MAX;
        }
        if (*text && *text++ != ',') emulator_abort("a list in the environment is not like 2,5-7,10-");
        if (number >= first && number <= last) return true;
    }
    return false;
}

void emulator_wait_for_file(const char *name, const char *event) {
    const char *path = getenv(name);
    if (!path || access(path, F_OK) == 0) return;
    emulator_log(event, 1);
    while (access(path, F_OK) != 0) usleep(POLL_MICROSECONDS);
}

/* The file is closed each time, as a program that has used CUDA may end without flushing its streams. */
void emulator_log(const char *event, int64_t number) {
    const char *path = getenv("EMULATED_GPU_LOG");
    if (!path) return;
    FILE *log = fopen(path, "ae");
    if (!log || fprintf(log, "%s %lld\n", event, (long long)number) < 0 || fclose(log) != 0)
        emulator_abort("cannot write EMULATED_GPU_LOG");
}

int64_t emulator_memory_bytes(void) {
    return emulator_setting("EMULATED_GPU_MEMORY", 1 << 30);
}

static int processor_count(void) {
    return (int)emulator_setting("EMULATED_GPU_PROCESSORS", 2);
}

static int driver_version(void) {
    return (int)emulator_setting("EMULATED_GPU_DRIVER", CUDART_VERSION);
}

void emulator_abort(const char *cause) {
    fprintf(stderr, "emulated GPU: %s\n", cause);
    abort();
}

cudaError_t emulator_fail(cudaError_t status) {
    last_error = status;
    return status;
}

void emulator_set_fault(void) {
    has_faulted = true;
}

cudaError_t emulator_fault(void) {
    return has_faulted ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t emulator_begin_call(void) {
    static atomic_llong calls;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (driver_version() < CUDART_VERSION) return emulator_fail(cudaErrorInsufficientDriver);
    if (visible && !*visible) return emulator_fail(cudaErrorNoDevice);
    emulator_wait_for_file("EMULATED_GPU_START_AFTER", "starting");
    if (++calls == emulator_setting("EMULATED_GPU_FAIL_CALL", 0)) emulator_set_fault();
    return emulator_fault();
}

cudaError_t cudaPeekAtLastError(void) {
    return has_faulted ? cudaErrorLaunchFailure : last_error;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t status = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return status;
}

const char *cudaGetErrorString(cudaError_t status) {
    switch (status) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidPitchValue: return "invalid pitch argument";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorNotReady: return "device not ready";
    case cudaErrorLaunchOutOfResources: return "too many resources requested for launch";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    default: return "no usable device";
    }
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = driver_version();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return emulator_begin_call();
}

static cudaError_t begin_call_on(int device) {
    cudaError_t status = emulator_begin_call();
    if (status) return status;
    return device == 0 ? cudaSuccess : emulator_fail(cudaErrorInvalidDevice);
}

cudaError_t cudaSetDevice(int device) {
    return begin_call_on(device);
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return emulator_begin_call();
}

/* The flags choose how a thread waits, which makes no difference here. */
cudaError_t cudaSetDeviceFlags(unsigned flags) {
    (void)flags;
    return emulator_begin_call();
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    *properties = (struct cudaDeviceProp){
        .name = "Emulated GPU",
        .totalGlobalMem = (size_t)emulator_memory_bytes(),
        .major = CAPABILITY_MAJOR,
        .minor = CAPABILITY_MINOR,
        .multiProcessorCount = processor_count(),
        .integrated = (int)emulator_setting("EMULATED_GPU_INTEGRATED", 0),
    };
    return begin_call_on(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    switch (attribute) {
    case cudaDevAttrMultiProcessorCount: *value = processor_count(); break;
    case cudaDevAttrKernelExecTimeout: *value = (int)emulator_setting("EMULATED_GPU_WATCHDOG", 0); break;
    case cudaDevAttrComputeCapabilityMajor: *value = CAPABILITY_MAJOR; break;
    case cudaDevAttrComputeCapabilityMinor: *value = CAPABILITY_MINOR; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = OPT_IN_SHARED_BYTES; break;
    }
    return begin_call_on(device);
}
