#include "run/engines.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#include "backend/gpu.h"
#include "kernels/cpu/cpu.h"

enum { DEVICES = DEVICE_REFERENCE + 1 };

/* What an engine keeps between bands lies outside the budget, and there may be hundreds of extra threads. */
enum { KEPT_BY_EXTRA_THREAD = 2 << 20 };

struct Engines {
    Resources resources;
    Lane *lane;
    /* Held for reading around a band on the GPU, and for writing by a thread that needs all the others' memory. */
    pthread_rwlock_t gpu_use;
    int threads;
    Engine *of_thread[][DEVICES];
};

Engines *engines_open(Resources resources, Lane *lane, Error *error) {
    int threads = pool_thread_numbers(resources.pool);
    Engines *engines = allocate_zeroed(1, sizeof *engines + threads * sizeof *engines->of_thread, error);
    if (!engines) return NULL;
    *engines =
        (Engines){.resources = resources, .lane = lane, .gpu_use = PTHREAD_RWLOCK_INITIALIZER, .threads = threads};
    return engines;
}

static bool close_all_for(Engines *engines, Device device, Error *error) {
    bool ok = true;
    for (int thread = 0; thread < engines->threads; thread++) {
        Engine *engine = engines->of_thread[thread][device];
        if (engine) ok &= engine->close(engine, error);
        engines->of_thread[thread][device] = NULL;
    }
    return ok;
}

bool engines_close(Engines *engines, Error *error) {
    if (!engines) return true;
    bool ok = true;
    for (int device = 0; device < DEVICES; device++) ok &= close_all_for(engines, (Device)device, error);
    free(engines);
    return ok;
}

static Engine *open_engine(const Engines *engines, Device device, Error *error) {
    if (device != DEVICE_GPU)
        return host_engine_open(device == DEVICE_REFERENCE ? &ref_kernels : cpu_kernels(isa_chosen()), error);
    gpu_claim_memory(engines->resources.budget);
    return gpu_engine_open(error);
}

static bool run_on_own(Engines *engines, Device device, const Work *work, EngineTimes *times, Error *error) {
    assert(pool_thread_number() < engines->threads);
    Engine **engine = &engines->of_thread[pool_thread_number()][device];
    if (!*engine) *engine = open_engine(engines, device, error);
    if (!*engine) return false;
    (*engine)->times = times;
    bool ok = (*engine)->run(*engine, work, error);
    if (device != DEVICE_GPU && pool_thread_is_extra(engines->resources.pool))
        host_engine_shrink(*engine, KEPT_BY_EXTRA_THREAD);
    return ok;
}

/* A band must not fail for want of memory that other threads, or the lane's empty slots, are only keeping for later. */
static bool run_alone_on_gpu(Engines *engines, const Work *work, EngineTimes *times, Error *error) {
    pthread_rwlock_wrlock(&engines->gpu_use);
    bool ok = close_all_for(engines, DEVICE_GPU, error) && lane_release_memory(engines->lane, error) &&
              run_on_own(engines, DEVICE_GPU, work, times, error);
    pthread_rwlock_unlock(&engines->gpu_use);
    return ok;
}

bool engines_run(Engines *engines, Device device, const Work *work, EngineTimes *times, Error *error) {
    assert(device != DEVICE_AUTO);
    if (device != DEVICE_GPU) return run_on_own(engines, device, work, times, error);
    pthread_rwlock_rdlock(&engines->gpu_use);
    bool ok = run_on_own(engines, DEVICE_GPU, work, times, error);
    pthread_rwlock_unlock(&engines->gpu_use);
    return ok || (gpu_lacked_memory(error) && run_alone_on_gpu(engines, work, times, error));
}
