/* What the parts of the emulated CUDA runtime share. README.md describes the whole. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/portable.h"

/* The limits of compute capability 7.5, the smallest supported GPU, from the CUDA C++ Programming Guide. */
enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_HEIGHT = 65535, /* and depth */
    MAX_BLOCK_REGISTERS = 65536,
    DEFAULT_SHARED_BYTES = 48 << 10, /* static and dynamic together, as is the next */
    OPT_IN_SHARED_BYTES = 64 << 10,
};

enum { CAPABILITY_MAJOR = 7, CAPABILITY_MINOR = 5 };

/* What memory holds before it is written. */
enum { GARBAGE_BYTE = 0xA5 };

/* device.c: settings and errors. */

int64_t emulator_setting(const char *name, int64_t fallback);

/* Whether a setting such as "2,5-7,10-" holds a number. */
bool emulator_setting_lists(const char *name, int64_t number);

/* If a setting names a file, this notes `event` in the log and waits until the file exists. */
void emulator_wait_for_file(const char *name, const char *event);

/* Adds a line to the log, if there is one. */
void emulator_log(const char *event, int64_t number);

int64_t emulator_memory_bytes(void);

/* Every call to the runtime starts with this, which counts it and says whether the GPU can take it. */
cudaError_t emulator_begin_call(void);

/* Keeps a failure for cudaGetLastError, and returns it. */
cudaError_t emulator_fail(cudaError_t status);

/* After a fault no queued work runs and every call fails, as with CUDA, where only a new process recovers. */
void emulator_set_fault(void);
cudaError_t emulator_fault(void);

/* Ends the program for a misuse that CUDA would not report, or for what the emulator cannot do. */
_Noreturn void emulator_abort(const char *cause);

/* streams.c: queued work. */

/* One lock guards all of the runtime's state. ThreadSanitizer sees nothing that happens under it. */
void emulator_lock(void);
void emulator_unlock(void);

/* The first member of a block from malloc, whose other members say what to do. */
typedef struct Operation {
    void (*run)(struct Operation *operation); /* may be NULL */

    /* The rest belongs to streams.c. */
    struct Operation *next;
    uint64_t serial;  /* counts all operations from 1, in the order in which they were queued */
    uint64_t awaited; /* the serial of one that must end first, or 0 */
    cudaStream_t stream;
    cudaEvent_t recorded_event, awaited_event;
} Operation;

/* Takes over an operation, which may be NULL for a failed allocation. These are all called without the lock. */
cudaError_t emulator_queue(Operation *operation, cudaStream_t stream);

cudaError_t emulator_wait_for_stream(cudaStream_t stream);

/* Runs all that is queued, without promising the caller any order. */
void emulator_run_all(void);
