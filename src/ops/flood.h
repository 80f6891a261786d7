/* Collects a connected set of places in a small grid, as runs along its rows. */
#pragma once

#include "kernels/portable.h"

/* The columns from `first` to `end` - 1 of a row. */
typedef struct {
    int32_t row, first, end;
} RowRun;

typedef struct {
    uint8_t *states; /* one for each place, row by row */
    int32_t columns, rows;
    RowRun *runs; /* has room for flood_most_runs */
    size_t count; /* of the runs that were collected last */
} Flood;

typedef enum { TOUCH_AT_SIDES, TOUCH_AT_CORNERS_TOO } Touch;

size_t flood_most_runs(int64_t columns, int64_t rows);

static inline uint8_t *flood_row(const Flood *flood, int64_t row) {
    return flood->states + row * flood->columns;
}

/* Finds the first place at or after `*start` whose state is `from`, and moves `*start` there. Collects the places of
 * that state that are connected to it, and gives them the state `to`. False if there is no such place. */
bool flood_next(Flood *flood, size_t *start, uint8_t from, uint8_t to, Touch touch);

/* Gives another state to the places that were collected last. */
void flood_set(const Flood *flood, uint8_t state);
