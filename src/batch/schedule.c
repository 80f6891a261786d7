#include "batch/schedule.h"

#include "backend/gpu.h"
#include "base/pool.h"
#include "batch/job.h"
#include "kernels/cpu/cpu.h"

/* A band and what is made of it stay in a core's L2 cache; the GPU wants more for each trip across the bus. */
enum { CPU_BAND_BYTES = 256 << 10, GPU_BAND_BYTES = 2 << 20 };

bool schedule_start(const Request *request, Error *error) {
    return request->device != DEVICE_GPU || request->dry_run || gpu_start(request->gpu, error);
}

static void run_jobs(void *batch) {
    Job job;
    for (size_t index; batch_take(batch, &index);)
        if (job_begin(&job, batch, index)) job_run(&job);
}

bool schedule_batch(Batch *batch, Error *error) {
    if (!schedule_start(batch->request, error)) return false;
    pool_share(run_jobs, batch, batch->request->dry_run ? 0 : (int64_t)batch->total - 1);
    return true;
}

int64_t schedule_band_bytes(Device device) {
    return device == DEVICE_GPU ? GPU_BAND_BYTES : CPU_BAND_BYTES;
}

static Engine *open_engine(Device device, Error *error) {
    if (device == DEVICE_GPU) return gpu_engine_open(error);
    return host_engine_open(device == DEVICE_REFERENCE ? &ref_kernels : cpu_kernels(isa_chosen()), error);
}

bool schedule_run(Device device, const Work *work, EngineTimes *times, bool *on_gpu, Error *error) {
    static _Thread_local Engine *engines[DEVICE_REFERENCE + 1];
    if (device == DEVICE_AUTO) device = DEVICE_CPU;
    if (!engines[device] && !(engines[device] = open_engine(device, error))) return false;
    *on_gpu |= device == DEVICE_GPU;
    engines[device]->times = times;
    return engines[device]->run(engines[device], work, error);
}
