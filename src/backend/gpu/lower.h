/* Turns one image's chain into passes. */
#pragma once

#include "backend/engine.h"
#include "kernels/cuda/pass.h"

/* A stage's input, its output, and a side input that is waiting for its reader. */
enum { SLOTS = 3 };

/* What a chain needs besides its input and output. */
typedef struct {
    size_t slots[SLOTS], scratch; /* bytes of device memory */
    size_t taps;                  /* bytes to upload */
    size_t passes;
} Needs;

Needs chain_needs(const Work *work);

/* A pass, which must wait for those of its image with a lower `order`. */
typedef struct {
    int order;
    PlannedPass planned;
} Step;

/* Where all that goes. Lowering moves the last three on. */
typedef struct {
    uint8_t *slots[SLOTS], *scratch;
    uint8_t *host_taps, *device_taps;
    Step *steps;
} Places;

void chain_lower(const Work *work, Places *places);
