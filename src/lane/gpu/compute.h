/* Runs the chains of many images that are whole in device memory. It knows nothing of files. */
#pragma once

#include "backend/gpu/timed_stream.h"
#include "base/pool.h"
#include "ops/chain.h"

typedef struct {
    Chain *chain;
    Band in; /* all of chain->in; it may be overwritten */
    /* On entry, `data` has room for chain->out as it is forecast. On return, the band describes the true result, and
     * chain->out is its shape. */
    Band result;
    bool refused; /* set if this image has no result, and must be done by the CPU */
} ComputeItem;

/* The threads on which ops conclude. Any of them may call `download`, which returns when the copy is done. */
typedef struct {
    Pool *pool;
    bool (*download)(void *context, const Shape *shape, const Band *host, const Band *device, Error *error);
    void *context;
} AnalysisThreads;

/* The most that a chain takes from `scratch`. The host's memory that it needs is counted too, by HOST_WEIGHT, except
 * for large summaries, of which the host holds only one for each thread. */
size_t compute_cost(const Chain *chain);

/* Computes the items, none of which is refused yet, and waits for that. Fails only if the GPU or an allocation does.
 * Without `analysis` the caller's thread does all the work. */
bool compute_run(ComputeItem *const *items, size_t count, Arena scratch, TimedStream *stream,
                 const AnalysisThreads *analysis, Error *error);
