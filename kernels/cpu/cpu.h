/* The CPU's tuned kernels. */
#pragma once

#include "kernels/cpu/isa.h"
#include "kernels/host.h"

/* `isa` is at most isa_supported(). */
const HostKernels *cpu_kernels(Isa isa);
