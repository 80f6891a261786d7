#include "batch/pace.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pool.h"
#include "batch/lane.h"

enum { SAMPLED_FILES = 12 };

/* The first look is after this long, and the next ones after a quarter more of the time so far. */
static const double FIRST_LOOK = 0.008;

/* Threads and memory are cold at first, so the first bands take about this much longer than their like will. */
static const double WARM_UP = 0.006;

/* The share of a slow stage's time that the GPU saves. */
static const double SLOW_PAGE_SAVING = 0.9;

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

/* The other threads have begun bands like the one that has just ended, and those stay on the CPU. */
static Course look(Batch *batch, double elapsed, double band_seconds) {
    Outlook *outlook = &pace.outlook;
    outlook->cpu_seconds = seconds_left(batch, elapsed) - band_seconds;
    outlook->engine_share = pace.recent.savings / pace.recent.seconds;
    Outlook at_best = {outlook->cpu_seconds, outlook->engine_share, 1, 0};
    if (policy_course(&at_best) == COURSE_CPU) return COURSE_CPU;
    if (batch->next >= pace.sample_after) sample_queue(batch, outlook);
    return policy_course(outlook);
}

/* Watching ends with the first course that starts CUDA. */
static Course settle(Course course) {
    return course != COURSE_CPU && atomic_exchange(&pace.batch, NULL) ? course : COURSE_CPU;
}

Course pace_note_page(double seconds) {
    const Batch *batch = pace.batch;
    if (!batch) return COURSE_CPU;
    double threads = fmax((double)pool_size() / (double)batch->total, 1);
    return settle(policy_course(&(Outlook){.cpu_seconds = seconds / threads, .engine_share = SLOW_PAGE_SAVING}));
}

Course pace_note_band(double seconds, double pages) {
    Batch *batch = pace.batch;
    own.seconds += seconds, own.pages += pages;
    if (!batch || pthread_mutex_trylock(&pace.lock)) return COURSE_CPU;
    Sums *recent = &pace.recent;
    *recent = (Sums){recent->seconds + own.seconds, recent->savings + own.savings, recent->pages + own.pages};
    pace.all_pages += own.pages, own = (Sums){0};
    double elapsed = clock_seconds() - pace.start;
    Course course = COURSE_CPU;
    if (elapsed > pace.next_look) {
        course = settle(look(batch, elapsed, seconds));
        pace.next_look = 1.25 * elapsed;
        *recent = (Sums){recent->seconds / 2, recent->savings / 2, recent->pages / 2};
    }
    pthread_mutex_unlock(&pace.lock);
    return course;
}
