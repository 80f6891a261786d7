/* Each thread loops: it takes the next item under one lock, works on it under none, and waits under another for its
 * turn to put it. */
#include "base/ordered.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"

/* A thread waits for the signal that its item's index picks, so that a turn wakes few of them where hundreds wait. */
enum { TURN_SIGNALS = 32 };

typedef struct {
    Pool *pool;
    const Ordered *steps;
    void *context;
    pthread_t owner;
    void *owner_slot;
    int64_t items;
    atomic_bool ended;
    atomic_int queuing; /* threads that are taking, or waiting to */

    pthread_mutex_t take_lock;
    int64_t taken;

    pthread_mutex_t put_lock;
    pthread_cond_t turn_came[TURN_SIGNALS];
    int64_t turn; /* the index of the next item to be put */
    bool failed;
    Error *error;
} OrderedRun;

/* Takes, works on and puts one item. Returns false when there are no more. */
static bool process_item(OrderedRun *run, void *slot) {
    Error error;
    bool found = true;
    bool ok = true;
    run->queuing++;
    pthread_mutex_lock(&run->take_lock);
    int64_t index = run->taken;
    if (run->ended)
        found = false;
    else
        ok = run->steps->take(run->context, slot, index, &found, &error);
    if (!ok || !found) run->ended = true;
    /* An item that could not be taken still gets a turn, so that its error comes after the items before it. */
    if (!ok || found) run->taken++;
    pthread_mutex_unlock(&run->take_lock);
    int others_queuing = atomic_fetch_sub(&run->queuing, 1) - 1;
    if (ok && !found) return false;
    /* Threads join only as fast as items can be taken. More would just queue, each with cold buffers of its own. */
    if (!others_queuing && index + 2 < run->items) pool_invite(run->pool, 2);

    ok = ok && run->steps->work(run->context, slot, &error);

    pthread_mutex_lock(&run->put_lock);
    while (run->turn != index) pthread_cond_wait(&run->turn_came[index % TURN_SIGNALS], &run->put_lock);
    if (!run->failed && !(ok && run->steps->put(run->context, slot, &error))) {
        run->failed = true;
        run->ended = true;
        *run->error = error;
    }
    run->turn++;
    pthread_cond_broadcast(&run->turn_came[run->turn % TURN_SIGNALS]);
    pthread_mutex_unlock(&run->put_lock);
    return true;
}

static void process_items(void *context) {
    OrderedRun *run = context;
    const Ordered *steps = run->steps;
    bool owner = pthread_equal(run->owner, pthread_self());
    void *slot = owner ? run->owner_slot : calloc(1, steps->slot_size);
    if (!slot) return; /* the other threads do its part */
    if (owner || !steps->admit || steps->admit(run->context, slot)) {
        while (process_item(run, slot)) continue;
        steps->release(run->context, slot);
    }
    free(slot);
}

bool ordered_run(Pool *pool, const Ordered *steps, void *context, int64_t items, Error *error) {
    OrderedRun run = {.pool = pool,
                      .steps = steps,
                      .context = context,
                      .items = items,
                      .owner = pthread_self(),
                      .owner_slot = allocate_zeroed(1, steps->slot_size, error),
                      .take_lock = PTHREAD_MUTEX_INITIALIZER,
                      .put_lock = PTHREAD_MUTEX_INITIALIZER,
                      .error = error};
    if (!run.owner_slot) return false;
    for (int i = 0; i < TURN_SIGNALS; i++) run.turn_came[i] = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pool_share(pool, process_items, &run, items > 1);
    assert(run.turn == run.taken);
    return !run.failed;
}
