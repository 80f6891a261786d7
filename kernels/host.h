/* The kernels that run on the calling thread: the reference, and the CPU's once per instruction set. */
#pragma once

#include "kernels/stage.h"

typedef struct {
    const char *name;
    /* The bytes of scratch that `run` needs for this task. */
    size_t (*scratch)(const StageTask *task);
    /* Writes task->out and no byte beside it. `scratch` is aligned to 64 bytes and holds garbage. */
    void (*run)(const StageTask *task, void *scratch);
    void (*count)(const CountTask *task);
} HostKernels;

/* Plain sequential loops: the definition of every result. */
extern const HostKernels ref_kernels;
