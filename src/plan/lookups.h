/* What is asked of the file system about each of many names, before a run's own threads begin. */
#pragma once

#include "plan/plan.h"

/* Runs a loop as pool_share does. It stays on this thread unless its calls turn out slow (base/latency.h). */
bool lookups_share(const Plan *plan, void (*loop)(void *context), void *context, Error *error);

/* The same for pool_for. */
bool lookups_for(const Plan *plan, int64_t count, void (*step)(void *context, int64_t index), void *context,
                 Error *error);

/* Like realpath, for such loops: it takes note of how long it took. */
bool lookup_real_path(const char *path, char real[PATH_MAX]);
