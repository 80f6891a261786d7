/* A GPU that drives a display ends a launch that has run for some seconds, two at the least, and CUDA is of no use to
 * the process after that. These are the limits that keep launches short there. On any other GPU they are infinite.
 *
 * All times are estimates for one multiprocessor of an H100, and for the input that takes longest. */
#pragma once

#include "kernels/stage.h"

/* Sets the limits for a GPU that has a watchdog and so many multiprocessors. Tests give a fraction of one. */
void watchdog_set_limits(double processors);

/* The most that the blocks of one launch may take together. */
double watchdog_launch_seconds(void);

/* Of a codec's slowest kernel on one page. */
typedef struct {
    double longest_block, all_blocks;
} LaunchSeconds;

bool watchdog_allows(LaunchSeconds seconds);

/* What the blocks of a stage's slowest pass take together. Of the bands it looks only at the rows. */
double stage_launch_seconds(const StageTask *task);
