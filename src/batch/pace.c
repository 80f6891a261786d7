#include "batch/pace.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pool.h"
#include "batch/lane.h"
#include "batch/policy.h"

enum { SAMPLED_FILES = 12 };

/* The first look is after this long, and the next ones after a quarter more of the time so far. */
static const double FIRST_LOOK = 0.008;

/* Threads and memory are cold at first, so the first bands take about this much longer than their like will. */
static const double WARM_UP = 0.004;

typedef struct {
    double seconds, savings, pages;
} Sums;

static struct {
    pthread_mutex_t lock;
    Batch *_Atomic batch;
    double start, next_look;
    double all_pages;
    Sums recent;         /* halved at each look, so that the latest bands count most */
    size_t sample_after; /* the place in the queue at which the lane's share is due again */
    Outlook outlook;
} pace = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What a thread has not yet added, because another was looking at the queue. */
static _Thread_local Sums own;

void pace_watch(Batch *batch) {
    pace.start = clock_seconds(), pace.next_look = FIRST_LOOK;
    pace.all_pages = 0, pace.recent = (Sums){0};
    pace.sample_after = 0;
    pace.batch = batch;
}

void pace_note_saving(double seconds) {
    own.savings += seconds;
}

static bool will_be_skipped(const Batch *batch, size_t index) {
    char output[PATH_MAX];
    Error reported_later;
    if (!plan_includes(batch->plan, index) || plan_is_output(batch->plan, index)) return true;
    return batch->request->existing != EXISTING_REPLACE && batch->request->destination != TO_INPUT &&
           output_name(batch->request, plan_name(batch->plan, index), output, &reported_later) && !access(output, F_OK);
}

/* Looks at a few of the files in the queue. The golden ratio spreads them with no period that a folder could share. */
static void sample_queue(Batch *batch, Outlook *outlook) {
    size_t count = plan_count(batch->plan), first = (size_t)min64((int64_t)batch->next, (int64_t)count);
    int64_t samples = min64(SAMPLED_FILES, (int64_t)(count - first)), taken = 0;
    outlook->lane_largest = 0;
    for (int64_t i = 0; i < samples; i++) {
        size_t index = first + (size_t)(fmod((double)i * 0.618034, 1) * (double)(count - first));
        while (index + 1 < count && !plan_includes(batch->plan, index)) index++;
        Job job = {.batch = batch, .input = plan_name(batch->plan, index).path};
        int64_t bytes = will_be_skipped(batch, index) ? 0 : lane_appraise(&job);
        taken += bytes > 0;
        outlook->lane_largest = max64(outlook->lane_largest, bytes);
    }
    outlook->lane_share = samples ? (double)taken / (double)samples : 0;
    pace.sample_after = first + (count - first) / 4 + SAMPLED_FILES;
}

/* Once every file has had its page, what goes on is a stream, or a later pass, of a length that cannot be known. */
static double seconds_left(const Batch *batch, double elapsed) {
    double files = (double)batch->total - fmax(pace.all_pages, (double)batch->finished);
    if (files < 1e-6 || pace.recent.pages <= 0) return elapsed / 2;
    return files * pace.recent.seconds / pace.recent.pages / pool_size() * elapsed / (elapsed + WARM_UP);
}

static bool gpu_pays(Batch *batch, double elapsed) {
    Outlook *outlook = &pace.outlook;
    outlook->cpu_seconds = seconds_left(batch, elapsed);
    outlook->engine_share = pace.recent.savings / pace.recent.seconds;
    Outlook at_best = {outlook->cpu_seconds, outlook->engine_share, 1, 0};
    if (!policy_start_gpu(&at_best)) return false;
    if (batch->next >= pace.sample_after) sample_queue(batch, outlook);
    return policy_start_gpu(outlook);
}

bool pace_note_band(double seconds, double pages) {
    own.seconds += seconds, own.pages += pages;
    if (!pace.batch || pthread_mutex_trylock(&pace.lock)) return false;
    Sums *recent = &pace.recent;
    *recent = (Sums){recent->seconds + own.seconds, recent->savings + own.savings, recent->pages + own.pages};
    pace.all_pages += own.pages, own = (Sums){0};
    double elapsed = clock_seconds() - pace.start;
    bool start = false;
    if (pace.batch && elapsed > pace.next_look) {
        start = gpu_pays(pace.batch, elapsed);
        pace.next_look = 1.25 * elapsed;
        *recent = (Sums){recent->seconds / 2, recent->savings / 2, recent->pages / 2};
    }
    if (start) pace.batch = NULL;
    pthread_mutex_unlock(&pace.lock);
    return start;
}
