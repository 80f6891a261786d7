/* What all CUDA kernels share. They launch and reach dynamic shared memory only through this header, so that
 * tests/emulator can compile them for the host. */
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/module.cuh"
#include "kernels/portable.h"

/* METHOD marks a member function for the device, and DEVICE a free or static one. Both are always inlined, since an
 * array that is passed to a real call cannot stay in registers. */
#define METHOD __device__ __forceinline__
#define DEVICE static METHOD
#define UNROLL _Pragma("unroll")

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xFFFFFFFF;

/* Limits on a block's static and dynamic shared memory together. A kernel has the first without asking. It may ask for
 * the second on every GPU from sm_75 on; larger ones would give more, but a kernel that used it would fail on sm_75. */
constexpr size_t DEFAULT_SHARED_BYTES = 48 << 10;
constexpr size_t MAX_SHARED_BYTES = 64 << 10;

/* The threads that a multiprocessor is sure to have room for. Launch bounds that ask for more do not compile. */
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int RESIDENT_THREADS = 2048;
#else
constexpr int RESIDENT_THREADS = 1024;
#endif

/* Lets a kernel be launched with this much dynamic shared memory. */
static inline cudaError_t allow_dynamic_shared(const void *kernel, size_t bytes) {
    cudaFuncAttributes attributes;
    cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
    if (status || attributes.sharedSizeBytes + bytes <= DEFAULT_SHARED_BYTES) return status;
    /* The allowance belongs to the kernel, not to a launch. Every host thread asks for the most that is possible, so
     * that none lowers it under another's launch. */
    int most = (int)(MAX_SHARED_BYTES - attributes.sharedSizeBytes);
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most);
}

/* kernel<<<grid, block, shared_bytes, stream>>>(arguments...), and its status. */
template <class... Parameters, class... Arguments>
static cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes,
                          cudaStream_t stream, Arguments... arguments) {
    if (shared_bytes > 0) {
        cudaError_t status = allow_dynamic_shared((const void *)kernel, shared_bytes);
        if (status) return status;
    }
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

/* The launch's `shared_bytes`, aligned to 16. */
template <class T> DEVICE T *dynamic_shared() {
#ifdef __CUDACC__
    extern __shared__ uint4 dynamic_block[];
    return (T *)dynamic_block;
#else
    return (T *)emulated_place.shared;
#endif
}

/* The sum over this lane and those before it. The whole warp calls it. */
template <class T> DEVICE T warp_inclusive_sum(T value, int lane) {
    UNROLL
    for (int step = 1; step < WARP; step *= 2) {
        T before = __shfl_up_sync(ALL_LANES, value, step);
        if (lane >= step) value += before;
    }
    return value;
}

/* The same pointer into device memory, hidden from the optimiser, which would otherwise keep a band's start and a
 * thread's offset apart and add them again for every row. */
DEVICE uint8_t *opaque(uint8_t *address) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(address));
    __builtin_assume(__isGlobal(address));
#endif
    return address;
}

/* Starts to fetch a cache line into L2. Unlike an early load, this holds no register while it waits. */
DEVICE void prefetch([[maybe_unused]] const void *address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}
