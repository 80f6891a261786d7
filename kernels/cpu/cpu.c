#include "kernels/cpu/cpu.h"

ISA_TABLES(HostKernels, tuned_kernels);

const HostKernels *cpu_kernels(Isa isa) {
    return tuned_kernels[isa];
}
