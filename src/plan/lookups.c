#include "plan/lookups.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/latency.h"
#include "base/pool.h"

static Pool *open_pool(const Plan *plan, Error *error) {
    Pool *pool = pool_open(1, error);
    if (pool) pool_allow_extra_threads(pool, plan->most_threads - 1);
    return pool;
}

bool lookups_share(const Plan *plan, void (*loop)(void *context), void *context, Error *error) {
    Pool *pool = open_pool(plan, error);
    if (!pool) return false;
    pool_share(pool, loop, context, MOST_EXTRA_THREADS);
    pool_close(pool);
    return true;
}

bool lookups_for(const Plan *plan, int64_t count, void (*step)(void *context, int64_t index), void *context,
                 Error *error) {
    Pool *pool = open_pool(plan, error);
    if (!pool) return false;
    pool_for(pool, count, step, context);
    pool_close(pool);
    return true;
}

bool lookup_real_path(const char *path, char real[PATH_MAX]) {
    double start = clock_seconds();
    bool ok = realpath(path, real) != NULL;
    latency_note(CALL_STAT, start);
    return ok;
}
