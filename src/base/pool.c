#include "base/pool.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"

/* A loop that is open to helpers. */
typedef struct Share {
    Pool *pool;
    void (*loop)(void *context);
    void *context;
    int64_t places;       /* for helpers that have yet to join */
    bool drained;         /* a thread has found no more work */
    int inside;           /* helpers in the loop */
    struct Share *parent; /* the loop that the sharing thread itself is in */
    struct Share *next;
} Share;

typedef struct {
    Pool *pool;
    pthread_t handle;
    bool running;
} Thread;

struct Pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Share *shares; /* the newest first */
    int size, started, idle;
    bool closing;
    Share *widened; /* the loop that the extra threads are in */
    int most_extra;
    atomic_int extra; /* that have been started for it */
    Thread threads[]; /* by their numbers; the first stands for the caller of pool_open */
};

static _Thread_local Share *current_share;
static _Thread_local int thread_number;

Pool *pool_open(int threads, Error *error) {
    assert(threads >= 1);
    Pool *pool = allocate_zeroed(1, sizeof *pool + (threads + MOST_EXTRA_THREADS) * sizeof(Thread), error);
    if (!pool) return NULL;
    *pool =
        (Pool){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .size = threads, .started = 1};
    return pool;
}

static void join_threads(const Thread *threads, int count) {
    for (int i = 0; i < count; i++)
        if (threads[i].running) pthread_join(threads[i].handle, NULL);
}

void pool_close(Pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    assert(!pool->shares);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    join_threads(pool->threads + 1, pool->started - 1);
    free(pool);
}

int pool_size(const Pool *pool) {
    return pool ? pool->size : 1;
}

int pool_thread_numbers(const Pool *pool) {
    return pool_size(pool) + MOST_EXTRA_THREADS;
}

int pool_thread_number(void) {
    return thread_number;
}

int pool_spare(Pool *pool) {
    if (!pool) return 0;
    pthread_mutex_lock(&pool->lock);
    int64_t spare = pool->idle + pool->size - pool->started;
    for (const Share *share = pool->shares; share; share = share->next) spare -= share->places;
    pthread_mutex_unlock(&pool->lock);
    return (int)max64(spare, 0);
}

static bool descends_from(const Share *share, const Share *ancestor) {
    while (share && share != ancestor) share = share->parent;
    return share == ancestor;
}

static void run_loop(Share *share) {
    Share *outer = current_share;
    current_share = share;
    share->loop(share->context);
    current_share = outer;
}

static void *thread_main(void *context);

/* With the lock held, which it releases while the thread is created. Returns whether that succeeded. */
static bool start_thread(Pool *pool, Thread *thread, void *(*function)(void *thread)) {
    thread->pool = pool;
    pthread_mutex_unlock(&pool->lock);
    bool running = pthread_create(&thread->handle, NULL, function, thread) == 0;
    pthread_mutex_lock(&pool->lock);
    thread->running = running;
    return running;
}

/* With the lock held: starts up to two threads for a share that wants more. Each does the same as it joins, so many
 * threads start in logarithmic time. If one cannot start, the others do its part. */
static void start_threads(Pool *pool, const Share *share) {
    for (int i = 0; i < 2 && share->places > pool->idle && pool->started < pool->size; i++) {
        Thread *thread = &pool->threads[pool->started++];
        pool->idle++;
        if (!start_thread(pool, thread, thread_main)) pool->idle--;
    }
}

/* With the lock held, for a helper that has found no more work. */
static void leave(Pool *pool, Share *share) {
    share->places = 0;
    share->drained = true;
    share->inside--;
    if (!share->inside) pthread_cond_broadcast(&pool->changed);
}

/* With the lock held: helps with one loop that was shared from within `within`, or sleeps until something changes. It
 * picks the oldest loop, because threads with a file each never wait for one another, as those on one image do. */
static void help_or_wait(Pool *pool, const Share *within) {
    Share *share = NULL;
    for (Share *open = pool->shares; open; open = open->next)
        if (open->places > 0 && descends_from(open, within)) share = open;
    if (!share) {
        pthread_cond_wait(&pool->changed, &pool->lock);
        return;
    }
    share->places--;
    share->inside++;
    if (!within) pool->idle--;
    start_threads(pool, share);

    pthread_mutex_unlock(&pool->lock);
    run_loop(share);
    pthread_mutex_lock(&pool->lock);

    if (!within) pool->idle++;
    leave(pool, share);
}

static void *thread_main(void *context) {
    Thread *thread = context;
    Pool *pool = thread->pool;
    thread_number = (int)(thread - pool->threads);
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) help_or_wait(pool, NULL);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void pool_allow_extra_threads(Pool *pool, int count) {
    pool->most_extra = (int)clamp64(count, 0, MOST_EXTRA_THREADS);
}

int pool_extra_threads(const Pool *pool) {
    return pool ? pool->extra : 0;
}

bool pool_thread_is_extra(const Pool *pool) {
    return thread_number >= pool_size(pool);
}

static void *extra_thread_main(void *context) {
    Thread *thread = context;
    Pool *pool = thread->pool;
    thread_number = (int)(thread - pool->threads);
    run_loop(pool->widened);
    pthread_mutex_lock(&pool->lock);
    leave(pool, pool->widened);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* With the lock held, from within the loop. If the thread cannot start, the others do its part. */
static void start_extra_thread(Pool *pool, Share *share) {
    if (!pool->extra) pool->widened = share;
    assert(pool->widened == share);
    Thread *thread = &pool->threads[pool->size + pool->extra++];
    share->inside++;
    if (!start_thread(pool, thread, extra_thread_main)) share->inside--;
}

void pool_widen(double for_each_thread) {
    Share *share = current_share;
    if (!share) return;
    while (share->parent) share = share->parent;
    Pool *pool = share->pool;
    int wanted = (int)fmin(for_each_thread * pool->size, pool->most_extra);
    pthread_mutex_lock(&pool->lock);
    while (!share->drained && pool->extra < wanted) start_extra_thread(pool, share);
    pthread_mutex_unlock(&pool->lock);
}

/* With the lock held, which those threads need no more. */
static void join_extra_threads(Pool *pool) {
    join_threads(pool->threads + pool->size, pool->extra);
    pool->extra = 0;
    pool->widened = NULL;
}

void pool_share(Pool *pool, void (*loop)(void *context), void *context, int64_t helpers) {
    if (helpers < 1 || !pool || pool->size + pool->most_extra == 1) {
        loop(context);
        return;
    }
    Share share = {.pool = pool, .loop = loop, .context = context, .places = helpers, .parent = current_share};
    pthread_mutex_lock(&pool->lock);
    share.next = pool->shares;
    pool->shares = &share;
    pthread_cond_broadcast(&pool->changed);
    start_threads(pool, &share);
    pthread_mutex_unlock(&pool->lock);

    run_loop(&share);

    pthread_mutex_lock(&pool->lock);
    share.places = 0;
    share.drained = true;
    while (share.inside) help_or_wait(pool, &share);
    if (pool->widened == &share) join_extra_threads(pool);
    Share **link = &pool->shares;
    while (*link != &share) link = &(*link)->next;
    *link = share.next;
    pthread_mutex_unlock(&pool->lock);
}

void pool_invite(Pool *pool, int helpers) {
    if (pool_size(pool) == 1) return;
    assert(current_share);
    pthread_mutex_lock(&pool->lock);
    if (!current_share->drained && current_share->places < helpers) {
        current_share->places = helpers;
        pthread_cond_broadcast(&pool->changed);
        start_threads(pool, current_share);
    }
    pthread_mutex_unlock(&pool->lock);
}

typedef struct {
    void (*step)(void *context, int64_t index);
    void *context;
    int64_t count;
    _Atomic int64_t next;
} CountedLoop;

static void take_steps(void *context) {
    CountedLoop *loop = context;
    for (int64_t i = loop->next++; i < loop->count; i = loop->next++) loop->step(loop->context, i);
}

void pool_for(Pool *pool, int64_t count, void (*step)(void *context, int64_t index), void *context) {
    CountedLoop loop = {step, context, count, 0};
    pool_share(pool, take_steps, &loop, count - 1);
}
