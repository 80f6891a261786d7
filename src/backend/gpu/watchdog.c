#include "backend/gpu/watchdog.h"

#include <math.h>
#include <stdatomic.h>

/* A small GPU's multiprocessor has as little as a third of the clock of an H100's. */
static const double SLOWDOWN = 3;

/* At worst the longest block starts when the others end, so their sum stays under the shortest timeout. */
static const double LAUNCH_SECONDS = 0.5;
static const double BLOCK_SECONDS = 1;

/* `auto` looks at files while CUDA starts, so these are read while they are set. */
static _Atomic double launch_limit = INFINITY;
static _Atomic double block_limit = INFINITY;

void watchdog_set_limits(double processors) {
    launch_limit = LAUNCH_SECONDS / SLOWDOWN * processors;
    block_limit = BLOCK_SECONDS / SLOWDOWN;
}

double watchdog_launch_seconds(void) {
    return launch_limit;
}

bool watchdog_allows(LaunchSeconds seconds) {
    return seconds.longest_block <= block_limit && seconds.all_blocks <= launch_limit;
}

/* The rates are those of the slowest kernels that have been measured, on random pixels. The first covers a Gaussian of
 * sigma 100 that is summed tap by tap. A median of two-byte samples may count its whole window again for each. */
static double nanoseconds_a_byte(const Stage *stage) {
    double rate = 8;
    double side = 2 * stage->radius + 1;
    if (stage->kind == STAGE_MEDIAN) rate += sample_bytes(&stage->in) == 1 ? side / 4 : side * (3 + side / 15);
    if (stage->kind == STAGE_SELECT) rate += (double)stage->table.bytes / sizeof(PixelBox) / 100;
    return rate;
}

double stage_launch_seconds(const StageTask *task) {
    int64_t bytes_in = row_count(task->in.rows) * (int64_t)row_bytes(&task->stage.in);
    int64_t bytes_out = row_count(task->out.rows) * (int64_t)row_bytes(&task->stage.out);
    return (double)max64(bytes_in, bytes_out) * nanoseconds_a_byte(&task->stage) * 1e-9;
}
