/* Turns one image's chain into the passes of kernels. */
#pragma once

#include "backend/engine.h"
#include "kernels/cuda/pass.h"

/* A chain holds at most this many bands at once: a stage's input, its output, and a side input that a later stage
 * will read. */
enum { BAND_BUFFERS = 3 };

/* What a chain needs besides its input and output. */
typedef struct {
    size_t buffers[BAND_BUFFERS], scratch; /* bytes of device memory */
    size_t taps;                           /* bytes to upload */
    size_t passes;
    size_t large_tables, large_table_bytes;
} ChainNeeds;

ChainNeeds chain_needs(const Work *work);

/* A pass, which must run after those of its image with a lower `order`. */
typedef struct {
    int order;
    PlannedPass planned;
    bool is_cut_short; /* Its image goes on below its last blocks, so a taller grid would repeat another part's work. */
    double seconds;    /* as in watchdog.h */
} OrderedPass;

/* A table that is uploaded from where it lies, since gathering it with the others would take longer. */
typedef struct {
    const void *host;
    uint8_t *device;
    size_t bytes;
} LargeTable;

/* Where all that a chain needs is put. */
typedef struct {
    uint8_t *buffers[BAND_BUFFERS], *scratch; /* on the device */
    uint8_t *host_taps, *device_taps;         /* where taps are written, and where they will be after the upload */
    OrderedPass *passes;
    LargeTable *large_tables;
    uint8_t *device_large_tables;
} ChainMemory;

/* Writes the taps, the passes and the list of large tables, and moves their pointers in `memory` past them, ready for
 * the next chain. */
void chain_lower(const Work *work, ChainMemory *memory);
