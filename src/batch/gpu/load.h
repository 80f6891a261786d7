/* The parcels that the GPU works on together, with their memory and their stream. */
#pragma once

#include "batch/gpu/parcel.h"

typedef struct {
    Arena arena; /* holds only the parcels' chunks until it runs */
    Track track;
    Parcel *parcels;
    size_t count, cost;
} Load;

/* Decodes, computes and encodes, and waits for that. The parcels that are not refused by then come first in the list,
 * and their results lie end to end in its order. */
bool load_run(Load *load, Error *error);
