#include "kernels/cpu/cpu.h"

const HostKernels *cpu_kernels(Isa isa) {
    (void)isa;
    return &ref_kernels;
}
