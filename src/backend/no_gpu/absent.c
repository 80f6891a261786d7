/* The GPU back end of a build without CUDA. */
#include "backend/gpu.h"

static bool absent(Error *error) {
    return FAIL(error, "this gpuimg was built without CUDA");
}

const GpuInfo *gpu_start(int device, Error *error) {
    (void)device;
    absent(error);
    return NULL;
}

bool gpu_is_absent(void) {
    return true;
}

bool gpu_compile_kernels(Error *error) {
    return absent(error);
}

int64_t gpu_claim_memory(Budget *budget) {
    (void)budget;
    return 0;
}

bool gpu_lacked_memory(const Error *error) {
    (void)error;
    return false;
}

Engine *gpu_engine_open(Error *error) {
    absent(error);
    return NULL;
}
