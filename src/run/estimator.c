#include "run/estimator.h"

#include <math.h>

#include "run/route_costs.h"

enum { SAMPLED_FILES = 12, FEWEST_SAMPLED_FILES = 2 };

/* On a busy disk each sample waits behind all the other reads, and CUDA's start would wait for them all. */
static const double MOST_SAMPLING_SECONDS = 0.03;

/* The first look is after this long, and each later one when the time so far has grown by this factor. */
static const double FIRST_LOOK = 0.008;
static const double LOOK_FACTOR = 1.25;

/* Threads and memory are cold at first, so the first bands take about this much longer than their like will. */
static const double WARM_UP = 0.006;

/* The share of a slow stage's time that the GPU saves. */
static const double SLOW_PAGE_SAVING = 0.9;

/* An allowance for a file's first batch: opening streams, loading kernels and allocating a block. */
static const double LANE_START_SECONDS = 0.01;

/* Its multiples spread over an interval with no period that the files of a folder could share. */
static const double GOLDEN_RATIO = 0.618034;

void estimator_init(Estimator *estimator) {
    *estimator = (Estimator){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void estimator_watch(Estimator *estimator, const EstimatorInputs *inputs) {
    estimator_init(estimator);
    estimator->inputs = *inputs;
    estimator->start = inputs->clock();
    estimator->next_look = FIRST_LOOK;
    estimator->watching = true;
}

void estimator_stop(Estimator *estimator) {
    estimator->watching = false;
}

/* Looks at a few of the files that are left. The next look is due when a quarter of them have gone. */
static void sample_queue(Estimator *estimator) {
    const EstimatorInputs *inputs = &estimator->inputs;
    Estimate *estimate = &estimator->estimate;
    double deadline = inputs->clock() + MOST_SAMPLING_SECONDS;
    size_t first = (size_t)min64((int64_t)inputs->queue->next, (int64_t)inputs->entries);
    size_t left = inputs->entries - first;
    int64_t samples = min64(SAMPLED_FILES, (int64_t)left);
    double pages = 0;
    double saved_pages = 0;
    double analysis = 0;
    estimate->lane_latency = 0;
    for (int64_t i = 0; i < samples; i++) {
        if (i >= FEWEST_SAMPLED_FILES && inputs->clock() > deadline) {
            samples = i;
            break;
        }
        size_t index = first + (size_t)(fmod((double)i * GOLDEN_RATIO, 1) * (double)left);
        Route route;
        pages++;
        if (!inputs->route_of_entry(inputs->queue, index, &route)) continue;
        pages += (double)route.later_pages;
        saved_pages += route_saving(&route) * (double)(1 + route.later_pages);
        analysis += route_analysis(&route) * (double)(1 + route.later_pages);
        estimate->lane_latency = fmax(estimate->lane_latency, route_latency(&route));
    }
    estimate->lane_share = samples ? saved_pages / pages : 0;
    estimator->analysis = samples ? analysis / pages : 0;
    estimator->file_pages = samples ? pages / (double)samples : 1;
    estimator->sample_after = first + left / 4 + SAMPLED_FILES;
}

/* The files that are still in the queue. With shards, only some of its entries are files of this run. */
static double files_waiting(const EstimatorInputs *inputs) {
    return fmax(1 - (double)inputs->queue->next / (double)inputs->entries, 0) * (double)inputs->queue->total;
}

/* Once every file has had its pages, what goes on is a stream, or a later pass, of a length that cannot be known. It is
 * then taken to last half as long again. */
static double seconds_left(const Estimator *estimator, double elapsed) {
    const Queue *queue = estimator->inputs.queue;
    const BandSums *recent = &estimator->recent;
    double each = fmax(estimator->file_pages, 1);
    double pages = (double)queue->total * each - fmax(estimator->all_pages, (double)queue->finished * each);
    pages = fmax(pages, files_waiting(&estimator->inputs) * each);
    if (pages < 1e-6 || recent->pages <= 0) return elapsed / 2;
    double for_each_page = recent->seconds / recent->pages * elapsed / (elapsed + WARM_UP);
    return pages * for_each_page / estimator->inputs.threads;
}

static bool has_read_more_pages_than_files(const Estimator *estimator) {
    return estimator->all_pages > (double)estimator->inputs.queue->total - files_waiting(&estimator->inputs) + 0.5;
}

/* Summaries are analysed between bands, so that time has not been measured, and no device saves any of it. */
static Estimate with_analysis(Estimate of_bands, double analysis) {
    return (Estimate){.cpu_seconds = of_bands.cpu_seconds * (1 + analysis),
                      .engine_share = of_bands.engine_share / (1 + analysis),
                      .lane_share = of_bands.lane_share / (1 + analysis),
                      .lane_latency = of_bands.lane_latency};
}

static Decision look(Estimator *estimator, double elapsed, double band_seconds) {
    Estimate *estimate = &estimator->estimate;
    /* The other threads have begun bands like the one that has just ended, and those stay on the CPU. */
    estimate->cpu_seconds = seconds_left(estimator, elapsed) - band_seconds;
    estimate->engine_share = estimator->recent.savings / estimator->recent.seconds;
    /* A job that is too short even for the best of routes is not worth opening any file for. Its length is in doubt if
     * files have many pages, until some have been counted. */
    Estimate at_best = {estimate->cpu_seconds, estimate->engine_share, BEST_LANE_SHARE, 0};
    bool must_count_pages = !estimator->file_pages && has_read_more_pages_than_files(estimator);
    if (!must_count_pages && policy_decide(&at_best) == DECISION_CPU) return DECISION_CPU;
    if (estimator->inputs.queue->next >= estimator->sample_after) {
        sample_queue(estimator);
        estimate->cpu_seconds = seconds_left(estimator, elapsed) - band_seconds;
    }
    Estimate whole = with_analysis(*estimate, estimator->analysis);
    return policy_decide(&whole);
}

/* Watching ends with the first decision that starts CUDA. */
static Decision only_first(Estimator *estimator, Decision decision) {
    return decision != DECISION_CPU && atomic_exchange(&estimator->watching, false) ? decision : DECISION_CPU;
}

Decision estimator_note_page(Estimator *estimator, double seconds) {
    if (!estimator->watching) return DECISION_CPU;
    double threads = fmax((double)estimator->inputs.threads / (double)estimator->inputs.queue->total, 1);
    Estimate estimate = {.cpu_seconds = seconds / threads, .engine_share = SLOW_PAGE_SAVING};
    return only_first(estimator, policy_decide(&estimate));
}

/* The lane starts again from the first page, so what the CPU has done is taken from the saving. A file that the CPU
 * must decode saves nothing, as that is done by one thread on either path, and the CPU's path shares out the rest. */
static Estimate estimate_file(const Route *route, FileProgress progress) {
    double for_each_page = progress.seconds / (double)progress.pages;
    double left = for_each_page * (double)max64(1 + route->later_pages - progress.pages, 0);
    double share = route->gpu_decodes ? route_saving(route) / (1 + route_analysis(route)) : 0;
    double latency = route_latency(route) + LANE_START_SECONDS + progress.seconds * (1 - share);
    return (Estimate){.cpu_seconds = left, .lane_share = share, .lane_latency = latency};
}

Decision estimator_note_file(Estimator *estimator, const Route *route, FileProgress progress) {
    if (!estimator->watching) return DECISION_CPU;
    /* What the CPU does while CUDA starts is lost too. */
    Estimate estimate = estimate_file(route, progress);
    estimate.lane_latency += CUDA_START_SECONDS * (1 - estimate.lane_share);
    return only_first(estimator, policy_decide(&estimate));
}

bool estimator_favours_restart(const Route *route, FileProgress progress) {
    Estimate estimate = estimate_file(route, progress);
    return estimate.cpu_seconds * estimate.lane_share > estimate.lane_latency;
}

Decision estimator_note_band(Estimator *estimator, BandSums *own, double seconds) {
    if (!estimator->watching || pthread_mutex_trylock(&estimator->lock)) return DECISION_CPU;
    BandSums *recent = &estimator->recent;
    *recent = (BandSums){recent->seconds + own->seconds, recent->savings + own->savings, recent->pages + own->pages};
    estimator->all_pages += own->pages;
    *own = (BandSums){0};
    double elapsed = estimator->inputs.clock() - estimator->start;
    Decision decision = DECISION_CPU;
    if (elapsed > estimator->next_look) {
        decision = only_first(estimator, look(estimator, elapsed, seconds));
        estimator->next_look = LOOK_FACTOR * elapsed;
        *recent = (BandSums){recent->seconds / 2, recent->savings / 2, recent->pages / 2};
    }
    pthread_mutex_unlock(&estimator->lock);
    return decision;
}
