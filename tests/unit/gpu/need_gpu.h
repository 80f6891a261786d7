/* What the tests of the pixel kernels share. */
#pragma once

#include <string.h>

#include "backend/gpu.h"
#include "tests/support/stages.h"
#include "tests/unit/check.h"

/* Checks a call that reports failure in a variable called `error`. */
#define MUST(call) CHECK(call, "%s", error.text)

static inline const GpuInfo *need_gpu(void) {
    Error error;
    const GpuInfo *info = gpu_start(0, &error);
    if (info) return info;
    puts(error.text);
    exit(EXIT_SKIP);
}

/* A test's size: `real` on a GPU, and `emulated` where each thread is a fiber on the host. `name` in the environment
 * overrides both. */
static inline int64_t test_size(const char *name, int64_t real, int64_t emulated) {
    return setting(name, strncmp(need_gpu()->name, "Emulated", 8) == 0 ? emulated : real);
}
