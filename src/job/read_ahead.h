/* Brings the files at the front of a queue into the page cache before their turn. So the disk stays busy while the
 * workers compute, or wait for CUDA to start. Nothing depends on it but speed, so it has no errors. */
#pragma once

#include "job/queue.h"

typedef struct ReadAhead ReadAhead;

/* NULL if nothing is to be read ahead. */
ReadAhead *read_ahead_start(const Queue *queue);

/* Takes NULL too. */
void read_ahead_stop(ReadAhead *ahead);
