#include "ops/flood.h"

#include <string.h>

size_t flood_most_runs(int64_t columns, int64_t rows) {
    return (size_t)(divide_up(columns, 2) * rows);
}

static void set_run(const Flood *flood, RowRun run, uint8_t state) {
    memset(flood_row(flood, run.row) + run.first, state, (size_t)(run.end - run.first));
}

/* Collects the whole of each run of the state `from` that has a place in `part`. */
static void collect_runs(Flood *flood, RowRun part, uint8_t from, uint8_t to) {
    const uint8_t *states = flood_row(flood, part.row);
    while (part.first < part.end) {
        const uint8_t *found = memchr(states + part.first, from, (size_t)(part.end - part.first));
        if (!found) return;
        RowRun run = {part.row, (int32_t)(found - states), (int32_t)(found - states) + 1};
        while (run.first > 0 && states[run.first - 1] == from) run.first--;
        while (run.end < flood->columns && states[run.end] == from) run.end++;
        set_run(flood, run, to);
        flood->runs[flood->count++] = run;
        part.first = run.end;
    }
}

bool flood_next(Flood *flood, size_t *start, uint8_t from, uint8_t to, Touch touch) {
    size_t columns = (size_t)flood->columns;
    const uint8_t *found = memchr(flood->states + *start, from, columns * (size_t)flood->rows - *start);
    if (!found) return false;
    *start = (size_t)(found - flood->states);
    int32_t column = (int32_t)(*start % columns);
    flood->count = 0;
    collect_runs(flood, (RowRun){(int32_t)(*start / columns), column, column + 1}, from, to);
    int32_t reach = touch == TOUCH_AT_CORNERS_TOO;
    for (size_t i = 0; i < flood->count; i++) {
        RowRun run = flood->runs[i];
        int32_t first = (int32_t)max64(run.first - reach, 0);
        int32_t end = (int32_t)min64(run.end + reach, flood->columns);
        if (run.row > 0) collect_runs(flood, (RowRun){run.row - 1, first, end}, from, to);
        if (run.row + 1 < flood->rows) collect_runs(flood, (RowRun){run.row + 1, first, end}, from, to);
    }
    return true;
}

void flood_set(const Flood *flood, uint8_t state) {
    for (size_t i = 0; i < flood->count; i++) set_run(flood, flood->runs[i], state);
}
