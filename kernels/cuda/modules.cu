#include "kernels/cuda/module.cuh"

static KernelModule *modules;

void modules_add(KernelModule *module) {
    module->next = modules;
    modules = module;
}

/* This module has next to no code, so it is quick to ask about. The build makes machine code only from PTX of the same
 * architecture, so the two versions differ only if the driver has compiled it. */
cudaError_t modules_compile() {
    cudaFuncAttributes attributes;
    cudaError_t status = cudaFuncGetAttributes(&attributes, (const void *)module_kernel);
    if (status || attributes.binaryVersion == attributes.ptxVersion) return status;
    for (const KernelModule *module = modules; module && !status; module = module->next)
        status = cudaFuncGetAttributes(&attributes, module->kernel);
    return status;
}
