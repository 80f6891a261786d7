/* The workers' staging buffers. Each has a CUDA stream of its own, and a transfer ends by waiting for that stream, so
 * no event has to order streams. */
#pragma once

#include "lane/gpu/state.h"

/* Opens one more, or finds that memory is short and makes do with those that there are. Returns false, and keeps the
 * lock throughout, if no more may be opened. */
bool transfers_open_staging(Lane *lane, bool for_cpu_codec);

/* Uploads items or writes their results, through a staging buffer that is idle. */
void transfers_run(Lane *lane, Direction direction, const ItemList *items);

/* For AnalysisThreads, whose context is the lane. It is called without the lock, and waits for a staging buffer. */
bool transfers_download_band(void *context, const Shape *shape, const Band *host, const Band *device, Error *error);
