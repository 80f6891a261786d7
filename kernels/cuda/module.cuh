/* Enters the file that includes this in the list of modules. */
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/modules.h"

/* It is never launched, and only stands for its module. */
static __global__ void module_kernel() {}

static __attribute__((constructor)) void add_this_module() {
    static KernelModule module;
    module.kernel = (const void *)module_kernel;
    modules_add(&module);
}
