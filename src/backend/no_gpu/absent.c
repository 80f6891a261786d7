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

Engine *gpu_engine_open(Error *error) {
    absent(error);
    return NULL;
}
