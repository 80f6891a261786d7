#include "run/auto_device.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/machine.h"
#include "run/estimator.h"
#include "run/routes.h"

/* The driver itself takes a good part of this. */
enum { LEAST_BUDGET_FOR_CUDA = 512 << 20 };

/* A thread tries the slower device again after this many bands. */
enum { RETRY_BANDS = 64 };

/* A file's pages are counted when it has taken this long, which is also enough to tell its pace. */
static const double LONG_FILE_SECONDS = 0.02;

/* What a thread last measured for one kind of pass. */
typedef struct {
    double cpu, gpu; /* seconds for each byte */
    unsigned gpu_bands, bands;
} Rates;

typedef struct {
    BandSums sums;               /* that the estimator has not taken yet */
    Rates rates[MAX_STAGES + 1]; /* the passes of one chain differ in their number of stages */
} ThreadState;

struct AutoDevice {
    Resources resources;
    Engines *engines;
    Queue *queue; /* or NULL */
    Estimator estimator;
    BackgroundStart start;
    atomic_bool bands_suit_gpu;
    ThreadState threads[];
};

AutoDevice *auto_open(Resources resources, Engines *engines, Error *error) {
    size_t most_threads = (size_t)pool_thread_numbers(resources.pool);
    AutoDevice *automatic = allocate_zeroed(1, sizeof *automatic + most_threads * sizeof(ThreadState), error);
    if (!automatic) return NULL;
    automatic->resources = resources;
    automatic->engines = engines;
    estimator_init(&automatic->estimator);
    return automatic;
}

void auto_close(AutoDevice *automatic) {
    if (automatic) background_join(&automatic->start);
    free(automatic);
}

BackgroundStart *auto_background(AutoDevice *automatic) {
    return &automatic->start;
}

/* CUDA reserves many gigabytes of addresses, and under a limit could take those that the CPU's threads need. */
static bool may_start_cuda(const AutoDevice *automatic) {
    return automatic->start.state == GPU_UNWANTED &&
           budget_size(automatic->resources.budget) >= LEAST_BUDGET_FOR_CUDA && !address_space_is_limited();
}

void auto_begin_queue(AutoDevice *automatic, Queue *queue) {
    automatic->queue = queue;
    if (!may_start_cuda(automatic)) return;
    EstimatorInputs inputs = {.queue = queue,
                              .entries = plan_entry_count(queue->plan),
                              .threads = pool_size(automatic->resources.pool),
                              .clock = clock_seconds,
                              .route_of_entry = route_of_entry};
    estimator_watch(&automatic->estimator, &inputs);
}

void auto_end_queue(AutoDevice *automatic) {
    estimator_stop(&automatic->estimator);
    background_report(&automatic->start, automatic->queue);
    automatic->queue = NULL;
}

bool auto_has_gpu(AutoDevice *automatic) {
    BackgroundStart *start = &automatic->start;
    if (start->handing_over) background_wait(start, automatic->queue);
    background_report(start, automatic->queue);
    return start->state == GPU_READY;
}

/* What is known of a job of many pages. */
typedef struct {
    AutoDevice *automatic;
    bool has_looked, has_route;
    Route route;
} LongJob;

/* The first page has gone by itself, so where the others go a page to a thread, their pace is told by the work. */
static FileProgress progress_of(const Job *job, int64_t pages_done, int threads, double elapsed) {
    const Timings *work = &job->timings;
    return (FileProgress){pages_done, threads > 1 ? (work->decode + work->compute + work->encode) / threads : elapsed};
}

static bool should_move_to_lane(void *context, const Job *job, int64_t pages_done, int threads) {
    LongJob *known = context;
    BackgroundStart *start = &known->automatic->start;
    double elapsed = clock_seconds() - job->start;
    if (elapsed < LONG_FILE_SECONDS || start->state == GPU_UNUSABLE) return false;
    FileProgress progress = progress_of(job, pages_done, threads, elapsed);
    if (!known->has_looked) known->has_route = route_of_job(job, &known->route);
    known->has_looked = true;
    if (!known->has_route) return false;
    Decision decision = estimator_note_file(&known->automatic->estimator, &known->route, progress);
    /* Nothing is known here of the other files, so only this one stands back while CUDA starts. */
    if (decision != DECISION_CPU) background_follow(start, DECISION_START, job->queue);
    if (decision == DECISION_HAND_OVER) {
        background_wait(start, NULL);
        return start->state == GPU_READY;
    }
    return start->state == GPU_READY && estimator_favours_restart(&known->route, progress);
}

bool auto_run_job(AutoDevice *automatic, Job *job) {
    LongJob known = {.automatic = automatic};
    PageWatch watch = {.should_stop = should_move_to_lane, .context = &known};
    job_run_watched(job, &watch);
    return !watch.has_stopped;
}

bool auto_bands_suit_gpu(const AutoDevice *automatic) {
    return automatic->bands_suit_gpu && automatic->start.state == GPU_READY;
}

void auto_note_band(AutoDevice *automatic, double seconds, double pages) {
    if (!automatic->queue) return;
    BandSums *sums = &automatic->threads[pool_thread_number()].sums;
    sums->seconds += seconds;
    sums->pages += pages;
    Decision decision = estimator_note_band(&automatic->estimator, sums, seconds);
    background_follow(&automatic->start, decision, automatic->queue);
    /* Starting takes twice as long on a core that is shared, so where the others work on, this thread gives up its own.
     */
    if (decision == DECISION_START) background_wait(&automatic->start, automatic->queue);
}

/* In and out. */
static int64_t bytes_moved(const Work *work) {
    Rows rows[MAX_STAGES + 1];
    chain_rows(work->stages, work->count, work->out.rows, rows);
    const Shape *in = work->count ? &work->stages->in : &work->shape;
    return row_count(rows[0]) * (int64_t)row_bytes(in) + row_count(work->out.rows) * (int64_t)row_bytes(&work->shape);
}

/* Some stages are so slow that the GPU should start before their first band has been timed. Returns the seconds that
 * those are expected to take of this band. */
static double foresee(AutoDevice *automatic, const Work *work) {
    double row_seconds = policy_slow_row_seconds(work->stages, work->count);
    Decision decision = estimator_note_page(&automatic->estimator, row_seconds * (double)work->shape.height);
    background_follow(&automatic->start, decision, automatic->queue);
    double seconds = row_seconds * (double)row_count(work->out.rows);
    if (seconds > CUDA_START_SECONDS / 2) background_wait(&automatic->start, NULL);
    return seconds;
}

static bool gpu_is_next(const AutoDevice *automatic, Rates *rates, int64_t bytes) {
    if (automatic->start.state != GPU_READY || policy_band_saving(rates->cpu * (double)bytes, bytes) <= 0) return false;
    /* The GPU's first band is slow, as it opens the engine and loads the kernels, so it gets a second. */
    if (rates->gpu_bands < 2) return true;
    bool try_slower = ++rates->bands % RETRY_BANDS == 0;
    return (rates->gpu < rates->cpu) != try_slower;
}

static bool run_on_gpu(AutoDevice *automatic, const Work *work, Rates *rates, int64_t bytes) {
    Error error;
    double start = clock_seconds();
    if (!engines_run(automatic->engines, DEVICE_GPU, work, NULL, &error)) {
        background_give_up(&automatic->start, automatic->queue, &error);
        return false;
    }
    rates->gpu = (clock_seconds() - start) / (double)bytes;
    rates->gpu_bands++;
    automatic->bands_suit_gpu = rates->gpu < rates->cpu;
    return true;
}

bool auto_run_band(AutoDevice *automatic, const Work *work, bool *on_gpu, Error *error) {
    if (!automatic->queue) return engines_run(automatic->engines, DEVICE_CPU, work, NULL, error);
    ThreadState *own = &automatic->threads[pool_thread_number()];
    Rates *rates = &own->rates[work->count];
    int64_t bytes = bytes_moved(work);
    double foreseen = foresee(automatic, work);
    if (!rates->cpu) rates->cpu = foreseen / (double)bytes;
    if (gpu_is_next(automatic, rates, bytes) && run_on_gpu(automatic, work, rates, bytes)) {
        *on_gpu = true;
        return true;
    }
    double start = clock_seconds();
    bool ok = engines_run(automatic->engines, DEVICE_CPU, work, NULL, error);
    double seconds = clock_seconds() - start;
    rates->cpu = seconds / (double)bytes;
    own->sums.savings += policy_band_saving(seconds, bytes);
    return ok;
}
