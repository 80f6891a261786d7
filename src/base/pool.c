#include "base/pool.h"

#include <pthread.h>
#include <stdatomic.h>

#include "kernels/portable.h"

typedef struct Share {
    void (*loop)(void *context);
    void *context;
    int64_t places;       /* for helpers that have yet to join */
    bool drained;         /* a thread has found no more work */
    int inside;           /* helpers in the loop */
    struct Share *parent; /* the loop that the sharer itself is in */
    struct Share *next;
} Share;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Share *shares;
    int size, started, idle;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 1, 1, 0};

static _Thread_local Share *current;

void pool_set_size(int threads) {
    pool.size = threads;
}

int pool_size(void) {
    return pool.size;
}

int pool_spare(void) {
    pthread_mutex_lock(&pool.lock);
    int64_t spare = pool.idle + pool.size - pool.started;
    for (const Share *share = pool.shares; share; share = share->next) spare -= share->places;
    pthread_mutex_unlock(&pool.lock);
    return (int)max64(spare, 0);
}

static bool descends_from(const Share *share, const Share *ancestor) {
    while (share && share != ancestor) share = share->parent;
    return share == ancestor;
}

static void enter(Share *share) {
    Share *outer = current;
    current = share;
    share->loop(share->context);
    current = outer;
}

static void *worker(void *unused);

/* Starts up to two threads for a share that wants more. Each does the same as it joins, so they start as a tree. */
static void recruit(const Share *share) {
    for (int i = 0; i < 2 && share->places > pool.idle && pool.started < pool.size; i++) {
        pthread_t thread;
        pool.started++, pool.idle++;
        pthread_mutex_unlock(&pool.lock);
        bool running = pthread_create(&thread, NULL, worker, NULL) == 0;
        if (running) pthread_detach(thread);
        pthread_mutex_lock(&pool.lock);
        if (!running) pool.idle--; /* the threads that there are do its part */
    }
}

/* With the lock held: helps with one loop that was shared from within `within`, or sleeps until something changes. */
static void help_or_wait(const Share *within) {
    /* The oldest, which is last: threads with a file each never wait for one another, as those on one image do. */
    Share *share = NULL;
    for (Share *open = pool.shares; open; open = open->next)
        if (open->places > 0 && descends_from(open, within)) share = open;
    if (!share) {
        pthread_cond_wait(&pool.changed, &pool.lock);
        return;
    }
    share->places--, share->inside++, pool.idle -= !within;
    recruit(share);
    pthread_mutex_unlock(&pool.lock);
    enter(share);
    pthread_mutex_lock(&pool.lock);
    share->places = 0, share->drained = true, pool.idle += !within;
    if (--share->inside == 0) pthread_cond_broadcast(&pool.changed);
}

static void *worker(void *unused) {
    pthread_mutex_lock(&pool.lock);
    for (;;) help_or_wait(NULL);
    return unused;
}

void pool_share(void (*loop)(void *context), void *context, int64_t helpers) {
    if (helpers < 1 || pool.size == 1) {
        loop(context);
        return;
    }
    Share share = {.loop = loop, .context = context, .places = helpers, .parent = current};
    pthread_mutex_lock(&pool.lock);
    share.next = pool.shares;
    pool.shares = &share;
    pthread_cond_broadcast(&pool.changed);
    recruit(&share);
    pthread_mutex_unlock(&pool.lock);

    enter(&share);

    pthread_mutex_lock(&pool.lock);
    share.places = 0, share.drained = true;
    while (share.inside) help_or_wait(&share);
    Share **link = &pool.shares;
    while (*link != &share) link = &(*link)->next;
    *link = share.next;
    pthread_mutex_unlock(&pool.lock);
}

void pool_invite(int helpers) {
    pthread_mutex_lock(&pool.lock);
    if (!current->drained && current->places < helpers) {
        current->places = helpers;
        pthread_cond_broadcast(&pool.changed);
        recruit(current);
    }
    pthread_mutex_unlock(&pool.lock);
}

typedef struct {
    void (*step)(void *context, int64_t index);
    void *context;
    int64_t count;
    _Atomic int64_t next;
} Steps;

static void take_steps(void *context) {
    Steps *steps = context;
    for (int64_t i; (i = steps->next++) < steps->count;) steps->step(steps->context, i);
}

void pool_for(int64_t count, void (*step)(void *context, int64_t index), void *context) {
    Steps steps = {step, context, count, 0};
    pool_share(take_steps, &steps, count - 1);
}
