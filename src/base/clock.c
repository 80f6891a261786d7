#include "base/clock.h"

#include <time.h>

#ifdef GPUIMG_NVTX
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (void)(name)
#define nvtxRangePop()
#endif

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void trace_begin(const char *name) {
    nvtxRangePushA(name);
}

void trace_end(void) {
    nvtxRangePop();
}
