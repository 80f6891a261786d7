#include "base/latency.h"

#include <errno.h>
#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/pool.h"

/* A call that is answered from memory takes a few microseconds. */
static const double SLOW_SECONDS = 250e-6;

enum {
    SLOW_CALLS_IN_A_ROW = 4, /* fewer may be chance, as when the thread has lost its core */
    CALLS_FOR_A_FILE = 16,   /* about; each is taken to be as slow as the one that was timed */
};

/* A thread's latest calls of one kind, as far back as all were slow. */
typedef struct {
    int count;
    double least_seconds;
    double work_before; /* the thread's processor time at the first */
} SlowCalls;

static _Thread_local SlowCalls slow_calls[CALL_KINDS];

static double thread_processor_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* The quickest call stands for them all, since the others may also have waited for a core. Otherwise each thread that
 * is added would seem to call for more. */
static void note_slow_call(SlowCalls *calls, double seconds) {
    if (!calls->count) *calls = (SlowCalls){.least_seconds = seconds, .work_before = thread_processor_seconds()};
    calls->least_seconds = fmin(calls->least_seconds, seconds);
    if (++calls->count < SLOW_CALLS_IN_A_ROW) return;
    calls->count = 0;
    double work_for_a_file = (thread_processor_seconds() - calls->work_before) / (SLOW_CALLS_IN_A_ROW - 1);
    pool_widen(CALLS_FOR_A_FILE * calls->least_seconds / work_for_a_file);
}

void latency_note(CallKind kind, double start) {
    double seconds = clock_seconds() - start;
    int cause = errno;
    if (seconds < SLOW_SECONDS)
        slow_calls[kind].count = 0;
    else
        note_slow_call(&slow_calls[kind], seconds);
    errno = cause;
}
