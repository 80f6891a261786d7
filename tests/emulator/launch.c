/* Holds a launch to the limits of the smallest supported GPU, and queues it. */
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tests/emulator/races.h"
#include "tests/emulator/runtime.h"
#include "tests/emulator/threads.h"

enum { MAX_KERNELS = 2048, OLDER_CAPABILITY = 70 };

typedef struct {
    EmulatedKernel compiled;
    int max_dynamic_bytes;
} Kernel;

static Kernel kernels[MAX_KERNELS];
static int kernel_count;
static bool has_compiled_limits;

static Kernel *add_kernel(EmulatedKernel compiled) {
    if (kernel_count == MAX_KERNELS) emulator_abort("there are more kernels than MAX_KERNELS");
    kernels[kernel_count] = (Kernel){compiled, DEFAULT_SHARED_BYTES - compiled.static_shared_bytes};
    return &kernels[kernel_count++];
}

/* Constructors call this, before there are threads. */
void emulated_describe_kernel(EmulatedKernel compiled) {
    has_compiled_limits = true;
    add_kernel(compiled);
}

/* Called with the lock held. A build without COMPILED_LIMITS knows nothing of a kernel, and assumes the best. */
static Kernel *kernel_at(const void *address) {
    for (int i = 0; i < kernel_count; i++)
        if (kernels[i].compiled.address == address) return &kernels[i];
    if (has_compiled_limits) emulator_abort("a kernel is missing from ptxas's report");
    return add_kernel((EmulatedKernel){.address = address});
}

/* As in cuda_occupancy.h: a warp gets registers 256 at a time, and a block is counted in groups of four warps. */
static int max_threads(const EmulatedKernel *kernel) {
    int64_t limit = kernel->launch_bound ? kernel->launch_bound : MAX_BLOCK_THREADS;
    int64_t warp_registers = round_up(max64(kernel->registers, 1) * WARP_LANES, 256);
    int64_t warps = MAX_BLOCK_REGISTERS / warp_registers / 4 * 4;
    return (int)min64(limit, warps * WARP_LANES);
}

static const char COMPILE_AFTER[] = "EMULATED_GPU_COMPILE_AFTER";

/* The first kernel is ready at once, so that a program cannot take it for proof that the others are. */
static void wait_for_compiler(const void *address) {
    static _Atomic(const void *) first;
    const void *earlier = NULL;
    if (!atomic_compare_exchange_strong(&first, &earlier, address) && earlier != address)
        emulator_wait_for_file(COMPILE_AFTER, "compiling");
}

static struct cudaFuncAttributes attributes_of(const void *address) {
    int capability = CAPABILITY_MAJOR * 10 + CAPABILITY_MINOR;
    bool has_only_ptx = getenv(COMPILE_AFTER) != NULL;
    if (has_only_ptx) wait_for_compiler(address);
    emulator_lock();
    const Kernel *kernel = kernel_at(address);
    struct cudaFuncAttributes attributes = {
        .sharedSizeBytes = (size_t)kernel->compiled.static_shared_bytes,
        .maxThreadsPerBlock = max_threads(&kernel->compiled),
        .numRegs = kernel->compiled.registers,
        .maxDynamicSharedSizeBytes = kernel->max_dynamic_bytes,
        .ptxVersion = has_only_ptx ? OLDER_CAPABILITY : capability,
        .binaryVersion = capability,
    };
    emulator_unlock();
    return attributes;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel) {
    *attributes = attributes_of(kernel);
    return emulator_begin_call();
}

/* Static shared memory counts against the limit, whether or not any launch goes on to use what is asked for. */
cudaError_t cudaFuncSetAttribute(const void *address, enum cudaFuncAttribute attribute, int value) {
    cudaError_t status = emulator_begin_call();
    if (status) return status;
    emulator_lock();
    Kernel *kernel = kernel_at(address);
    bool is_valid = attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && value >= 0 &&
                    value <= OPT_IN_SHARED_BYTES - kernel->compiled.static_shared_bytes;
    if (is_valid) kernel->max_dynamic_bytes = value;
    emulator_unlock();
    return is_valid ? cudaSuccess : emulator_fail(cudaErrorInvalidValue);
}

static cudaError_t check_limits(const EmulatedLaunch *launch) {
    uint3 grid = launch->grid;
    uint3 block = launch->block;
    uint64_t threads = (uint64_t)block.x * block.y * block.z;
    if (threads == 0 || threads > MAX_BLOCK_THREADS || block.z > MAX_BLOCK_DEPTH) return cudaErrorInvalidConfiguration;
    if (grid.x == 0 || grid.y == 0 || grid.z == 0) return cudaErrorInvalidConfiguration;
    if (grid.x > INT32_MAX || grid.y > MAX_GRID_HEIGHT || grid.z > MAX_GRID_HEIGHT)
        return cudaErrorInvalidConfiguration;
    struct cudaFuncAttributes attributes = attributes_of(launch->kernel);
    if (launch->shared_bytes > (size_t)attributes.maxDynamicSharedSizeBytes) return cudaErrorInvalidValue;
    if (threads > (uint64_t)attributes.maxThreadsPerBlock) return cudaErrorLaunchOutOfResources;
    return cudaSuccess;
}

typedef struct {
    Operation operation;
    EmulatedLaunch launch;
    bool faults;
    alignas(max_align_t) uint8_t arguments[];
} QueuedLaunch;

static void run_launch(Operation *operation) {
    const QueuedLaunch *queued = (QueuedLaunch *)operation;
    /* All launches share the fibers and the static shared memory, in which ThreadSanitizer would see races. */
    races_ignore_begin();
    if (queued->faults || !emulated_run_grid(&queued->launch)) emulator_set_fault();
    races_ignore_end();
}

cudaError_t emulated_launch(const EmulatedLaunch *launch, cudaStream_t stream) {
    static atomic_llong launches;
    cudaError_t status = emulator_begin_call();
    if (status) return status;
    status = check_limits(launch);
    if (status) return emulator_fail(status);
    emulator_log("launch", (int64_t)launch->grid.x * launch->grid.y * launch->grid.z);
    if (emulator_setting("EMULATED_GPU_SKIP_KERNELS", 0)) return cudaSuccess;

    QueuedLaunch *queued = malloc(sizeof *queued + launch->argument_bytes);
    if (!queued) return emulator_fail(cudaErrorMemoryAllocation);
    queued->operation = (Operation){.run = run_launch};
    queued->launch = *launch;
    queued->launch.arguments = memcpy(queued->arguments, launch->arguments, launch->argument_bytes);
    queued->faults = ++launches == emulator_setting("EMULATED_GPU_FAIL_LAUNCH", 0);
    return emulator_queue(&queued->operation, stream);
}
