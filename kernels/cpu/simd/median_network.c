/* Small medians by sorting networks. Each input row is sorted across once, each pair of rows is merged once, and two
 * output rows share the merge of the rows that their windows have in common. The compiler unrolls the networks and
 * drops the comparisons that no result depends on. */
#include "kernels/cpu/simd/strip.h"

enum { MAX_SIDE_LENGTH = 2 * NETWORK_RADIUS + 1, SHORT_ROWS = 4 };

INLINE void order(Bytes *a, Bytes *b, int size) {
    Bytes least = lesser(*a, *b, size);
    /* Intel's cores compare 64 bytes on one port only, and do three-way logic on two. */
    *b = VECTOR_BYTES == 64 ? *a ^ *b ^ least : greater(*a, *b, size);
    *a = least;
}

/* Batcher's odd-even merge of the first `left` values with the next `right`. Think of each run as padded to `half`, a
 * power of two: the first in front and the second behind, where no comparison would move the padding. */
INLINE void merge(Bytes *values, int left, int right, int size) {
    int levels = 32 - __builtin_clz((unsigned)(2 * (left > right ? left : right) - 1)), half = 1 << (levels - 1);
    UNROLLED for (int level = 0; level < levels; level++) {
        int gap = half >> level;
        UNROLLED for (int i = 0; i < left + right; i++) {
            bool compared = level == 0 ? i < left : (i + half - left) & gap;
            if (compared && i + gap < left + right) order(&values[i], &values[i + gap], size);
        }
    }
}

INLINE void merge_pair(Bytes *values, int count, int run, int pair, int size) {
    int rest = count - (2 * pair + 1) * run;
    if (rest > 0) merge(values + 2 * pair * run, run, rest < run ? rest : run, size);
}

INLINE void merge_pairs(Bytes *values, int count, int run, int size) {
    merge_pair(values, count, run, 0, size);
    merge_pair(values, count, run, 1, size);
    merge_pair(values, count, run, 2, size);
    merge_pair(values, count, run, 3, size);
}

/* Sorts `count` values that come in up to nine sorted runs of `run`. As loops, these take far longer to compile. */
INLINE void merge_runs(Bytes *values, int count, int run, int size) {
    merge_pairs(values, count, run, size);
    merge_pairs(values, count, 2 * run, size);
    merge_pair(values, count, 4 * run, 0, size);
    merge_pair(values, count, 8 * run, 0, size);
}

INLINE void copy_vectors(Bytes *to, const Bytes *from, int count) {
    UNROLLED for (int i = 0; i < count; i++) to[i] = from[i];
}

/* The median of side + 1 sorted values and `side` more: of all ways to take a majority from the low ends of both, the
 * one whose greatest value is least. */
INLINE Bytes median_of(const Bytes *middle, const Bytes *row, int side, int size) {
    Bytes median = middle[side];
    UNROLLED for (int i = 0; i < side; i++) median = lesser(median, greater(middle[i], row[side - 1 - i], size), size);
    return median;
}

/* One vector of each row of a strip. */
typedef struct {
    const Strip *strip;
    int64_t at;
    bool edge;
} Column;

INLINE void sort_row(Column column, int j, Bytes *sorted, int radius, int size) {
    int side = 2 * radius + 1;
    Bytes values[MAX_SIDE_LENGTH];
    if (__builtin_expect(column.edge, 0))
        load_across(column.strip, j, column.at, true, radius, values);
    else
        load_across(column.strip, j, column.at, false, radius, values);
    merge_runs(values, side, 1, size);
    copy_vectors(sorted + j * side, values, side);
}

/* Makes rows j and j + 1, given the values of their common rows in sorted runs of `run`. */
INLINE void make_two(Column column, int j, const Bytes *sorted, const Bytes *runs, int run, Bytes alpha, int radius,
                     int size) {
    int side = 2 * radius + 1;
    Bytes common[2 * NETWORK_RADIUS * MAX_SIDE_LENGTH];
    copy_vectors(common, runs, 2 * radius * side);
    merge_runs(common, 2 * radius * side, run, size);
    /* One more row can move the median no further than this. */
    const Bytes *middle = common + radius * side - radius - 1;
    UNROLLED for (int k = 0; k < 2; k++) {
        Bytes median = median_of(middle, sorted + (j + k * side) * side, side, size);
        store_result(column.strip, j + k, column.at, column.edge, radius, alpha, median);
    }
}

/* 3x3 fits in registers. */
INLINE void make_short_column(Column column, Bytes alpha, int size) {
    Bytes sorted[(SHORT_ROWS + 2) * 3];
    UNROLLED for (int j = 0; j < SHORT_ROWS + 2; j++) {
        sort_row(column, j, sorted, 1, size);
        if (j >= 3 && j % 2) make_two(column, j - 3, sorted, sorted + (j - 2) * 3, 3, alpha, 1, size);
    }
}

INLINE void make_tall_column(Column column, Bytes alpha, int radius, int size) {
    int side = 2 * radius + 1, inputs = MAX_STRIP_ROWS + side - 1;
    /* Each row's sorted values, and those of rows 1 and 2, 3 and 4, and so on. */
    Bytes sorted[MAX_STRIP_INPUTS * MAX_SIDE_LENGTH], pairs[MAX_STRIP_INPUTS * MAX_SIDE_LENGTH];
    for (int j = 0; j < inputs; j++) sort_row(column, j, sorted, radius, size);
    for (int j = 0; j < inputs - 2; j += 2) {
        Bytes values[2 * MAX_SIDE_LENGTH];
        copy_vectors(values, sorted + (j + 1) * side, 2 * side);
        merge(values, side, side, size);
        copy_vectors(pairs + j * side, values, 2 * side);
    }
    for (int j = 0; j < MAX_STRIP_ROWS; j += 2)
        make_two(column, j, sorted, pairs + j * side, 2 * side, alpha, radius, size);
}

INLINE void make_band(const StageTask *task, int radius, int size) {
    int rows = radius == 1 ? SHORT_ROWS : MAX_STRIP_ROWS;
    Bytes alpha = alpha_mask(&task->stage.in);
    for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y += rows) {
        Strip strip = strip_at(task, y, rows, radius);
        for (int64_t at = 0; at < strip.row_bytes; at += VECTOR_BYTES) {
            prefetch_next(&strip, at, rows, radius);
            bool edge = at_edge(&strip, at, radius);
            if (radius > 1)
                make_tall_column((Column){&strip, at, edge}, alpha, radius, size);
            else if (edge)
                make_short_column((Column){&strip, at, true}, alpha, size);
            else
                make_short_column((Column){&strip, at, false}, alpha, size);
        }
    }
}

void run_median_network(const StageTask *task, Scratch *scratch) {
    if (!scratch->base) return;
    switch (task->stage.radius) {
    case 1: BY_SIZE(&task->stage.in, make_band, task, 1); break;
    case 2: BY_SIZE(&task->stage.in, make_band, task, 2); break;
    case 3: BY_SIZE(&task->stage.in, make_band, task, 3); break;
    default: BY_SIZE(&task->stage.in, make_band, task, 4);
    }
}
