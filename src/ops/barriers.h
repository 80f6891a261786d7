/* The driver that takes chains past their barriers, on any device.
 *
 * It works in turns. In each, the device measures every image at its next barrier; then each op concludes, and the rest
 * of its chain is lowered from what it found. The CPU drives one image at a time, and the GPU's lane hundreds. */
#pragma once

#include "base/pool.h"
#include "ops/recipe.h"

/* An image on its way. A device's own struct starts with one. */
typedef struct DrivenImage {
    Chain *chain;
    Measurement measurement; /* set by the device in each turn; its memory must last until the next */
    /* The device sets this if it has left the summary in its own memory. The thread that is about to conclude calls it
     * to copy that to `host`. So many threads copy at once, and the host holds only one summary for each. */
    bool (*fetch_summary)(const struct DrivenImage *image, const Band *host, Error *error);
    bool failed; /* an op has refused the image, or could not be lowered for it */
    Error cause;
} DrivenImage;

/* The barrier that must be passed next, or NULL once the chain is final. In a round of shared findings, no barrier
 * after that round's step counts. */
const Barrier *chain_next_barrier(const Chain *chain);

/* For a barrier that wants a summary. */
Shape barrier_summary_shape(const Barrier *barrier);

/* The host's memory for a barrier's summary, its table, and the work of concluding. */
size_t barrier_host_bytes(const Barrier *barrier);

/* Runs each image's stages up to its next barrier, and measures it there, or marks it as failed. */
typedef bool MeasureImages(void *device, DrivenImage *const *images, size_t count, Error *error);

/* Fails only if `measure` does. An image that fails by itself is marked, and the others go on. The ops conclude on the
 * pool's threads, so with a pool the chains may not share findings. The array is left in another order. */
bool barriers_pass(DrivenImage **images, size_t count, MeasureImages *measure, void *device, Pool *pool, Error *error);
