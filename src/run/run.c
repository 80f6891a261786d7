#include "run/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/gpu.h"
#include "base/machine.h"
#include "job/process.h"
#include "job/read_ahead.h"
#include "run/auto_device.h"
#include "run/engines.h"
#include "run/routes.h"

/* A band and what is made of it stay in a core's L2 cache; the GPU wants more for each trip across the bus. */
enum { CPU_BAND_BYTES = 256 << 10, GPU_BAND_BYTES = 2 << 20 };

/* An extra thread is allowed for each so many. That is a wide margin for what a thread holds outside the budget, and
 * for the files that it has open. */
enum { BUDGET_FOR_EXTRA_THREAD = 8 << 20, DESCRIPTORS_FOR_A_THREAD = 6 };

struct Run {
    Dispatcher dispatcher; /* first, so that its functions can find the run */
    Lane *lane;
    Engines *engines;
    AutoDevice *automatic;
    pthread_mutex_t asking_for_gpu; /* held by the one extra thread that may be waiting for CUDA's start */
    atomic_bool was_asked_for_gpu;
    atomic_bool told_of_lane_failure;
};

static Run *run_of(Dispatcher *dispatcher) {
    return (Run *)dispatcher;
}

static int64_t band_bytes(Dispatcher *dispatcher, Device device) {
    bool for_gpu = device == DEVICE_AUTO ? auto_bands_suit_gpu(run_of(dispatcher)->automatic) : device == DEVICE_GPU;
    return for_gpu ? GPU_BAND_BYTES : CPU_BAND_BYTES;
}

/* A file must not fail for want of the memory that other files have in the lane. It cannot wait for that either, as the
 * threads that would empty the lane may all be waiting too, so such a band is computed by the CPU. */
static bool run_band_on_gpu(Run *run, const Work *work, EngineTimes *times, bool *on_gpu, Error *error) {
    run->was_asked_for_gpu = true;
    bool ok = engines_run(run->engines, DEVICE_GPU, work, times, error);
    if (!ok && gpu_lacked_memory(error) && lane_accounts_for_shortage(run->lane))
        return engines_run(run->engines, DEVICE_CPU, work, times, error);
    *on_gpu = true;
    return ok;
}

static bool run_band(Dispatcher *dispatcher, Device device, const Work *work, EngineTimes *times, bool *on_gpu,
                     Error *error) {
    Run *run = run_of(dispatcher);
    if (device == DEVICE_AUTO) return auto_run_band(run->automatic, work, on_gpu, error);
    if (device == DEVICE_GPU) return run_band_on_gpu(run, work, times, on_gpu, error);
    return engines_run(run->engines, device, work, times, error);
}

static void note_band(Dispatcher *dispatcher, double seconds, double pages) {
    auto_note_band(run_of(dispatcher)->automatic, seconds, pages);
}

static bool open_parts(Run *run, int threads, int64_t memory_bytes, Error *error) {
    Resources *resources = &run->dispatcher.resources;
    return (resources->pool = pool_open(threads, error)) && (resources->budget = budget_open(memory_bytes, error)) &&
           (run->lane = lane_open(*resources, route_suits_queue, error)) &&
           (run->engines = engines_open(*resources, run->lane, error)) &&
           (run->automatic = auto_open(*resources, run->engines, error));
}

/* The threads together may keep a quarter of the budget for their next files. */
static void keep_freed_memory(int64_t budget_bytes, int threads) {
    memory_keep_freed(budget_bytes / 4 / threads);
}

Run *run_open(int threads, int64_t memory_bytes, Error *error) {
    Run *run = allocate(sizeof *run, error);
    if (!run) return NULL;
    *run = (Run){.dispatcher = {.band_bytes = band_bytes, .run_band = run_band, .note_band = note_band},
                 .asking_for_gpu = PTHREAD_MUTEX_INITIALIZER};
    keep_freed_memory(memory_bytes, threads);
    if (open_parts(run, threads, memory_bytes, error)) return run;
    run_close(run, error);
    return NULL;
}

int run_allow_extra_threads(Run *run) {
    Resources resources = run->dispatcher.resources;
    /* Under such a limit, the run's own threads have all the room that there is for stacks. */
    if (address_space_is_limited()) return 0;
    int64_t by_descriptors = sysconf(_SC_OPEN_MAX) / DESCRIPTORS_FOR_A_THREAD - pool_size(resources.pool);
    int64_t by_memory = budget_size(resources.budget) / BUDGET_FOR_EXTRA_THREAD;
    int count = (int)clamp64(min64(by_descriptors, by_memory), 0, MOST_EXTRA_THREADS);
    pool_allow_extra_threads(resources.pool, count);
    return count;
}

bool run_close(Run *run, Error *error) {
    if (!run) return true;
    pool_close(run->dispatcher.resources.pool);
    auto_close(run->automatic);
    bool ok = engines_close(run->engines, error);
    ok &= lane_close(run->lane, error);
    budget_close(run->dispatcher.resources.budget);
    free(run);
    return ok;
}

void run_exit(Run *run, int status) {
    /* CUDA's exit handlers would wait for its start. */
    if (run && background_abandon(auto_background(run->automatic))) _exit(status);
    if (run && run->was_asked_for_gpu) {
        Run *volatile still_reachable = run; /* which a leak checker needs to see */
        (void)still_reachable;
        exit(status);
    }
    Error only_a_gpu_can_cause;
    run_close(run, &only_a_gpu_can_cause);
    exit(status);
}

Dispatcher *run_dispatcher(Run *run) {
    return &run->dispatcher;
}

bool run_start_device(Run *run, const Request *request, Error *error) {
    if (request->device != DEVICE_GPU || request->dry_run) return true;
    run->was_asked_for_gpu = true;
    return gpu_start(request->gpu, error) != NULL;
}

/* Under --device gpu, each file that the lane has left then tries the GPU's engine by itself, and fails if that does.
 */
static void report_lane_failure(Run *run, const Queue *queue, const Error *cause) {
    if (queue->request->device == DEVICE_AUTO) return background_give_up(auto_background(run->automatic), queue, cause);
    if (atomic_exchange(&run->told_of_lane_failure, true)) return;
    char message[sizeof cause->text + 64];
    snprintf(message, sizeof message, "%s; the CPU decodes and encodes the rest", cause->text);
    queue->warn(message);
}

static void work_in_lane(Run *run, Queue *queue, Job *begun) {
    Error error;
    if (!lane_work(run->lane, queue, begun, &error)) report_lane_failure(run, queue, &error);
}

/* Asking may wait for CUDA's start, which hundreds of threads would delay by looking at it again and again. */
static bool has_gpu_for_auto(Run *run) {
    if (!pool_thread_is_extra(run->dispatcher.resources.pool)) return auto_has_gpu(run->automatic);
    pthread_mutex_lock(&run->asking_for_gpu);
    bool has_gpu = auto_has_gpu(run->automatic);
    pthread_mutex_unlock(&run->asking_for_gpu);
    return has_gpu;
}

/* What every thread does. The lane returns only when the queue is empty or the GPU has failed. */
static void take_jobs(void *context) {
    Queue *queue = context;
    Run *run = run_of(queue->dispatcher);
    const Request *request = queue->request;
    Resources resources = run->dispatcher.resources;
    if (pool_thread_is_extra(resources.pool))
        keep_freed_memory(budget_size(resources.budget),
                          pool_size(resources.pool) + pool_extra_threads(resources.pool));
    if (request->device == DEVICE_GPU && !request->dry_run) work_in_lane(run, queue, NULL);
    for (;;) {
        if (request->device == DEVICE_AUTO && has_gpu_for_auto(run)) work_in_lane(run, queue, NULL);
        size_t index;
        Job job;
        if (!queue_take(queue, &index)) return;
        if (!job_begin(&job, queue, index)) continue;
        if (request->device != DEVICE_AUTO)
            job_run(&job);
        else if (!auto_run_job(run->automatic, &job))
            work_in_lane(run, queue, &job);
    }
}

static void empty_queue(Run *run, Queue *queue) {
    const Request *request = queue->request;
    if (request->device == DEVICE_AUTO) auto_begin_queue(run->automatic, queue);
    pool_share(run->dispatcher.resources.pool, take_jobs, queue, request->dry_run ? 0 : (int64_t)queue->total - 1);
    if (request->device == DEVICE_AUTO) auto_end_queue(run->automatic);
}

bool run_queue(Run *run, Queue *queue, Error *error) {
    ReadAhead *ahead = read_ahead_start(queue);
    bool has_device = run_start_device(run, queue->request, error);
    if (has_device) empty_queue(run, queue);
    read_ahead_stop(ahead);
    return has_device;
}

LaneTimes run_lane_times(Run *run) {
    return lane_times(run->lane);
}
