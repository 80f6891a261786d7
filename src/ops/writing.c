#include "ops/writing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kernels/cpu/cpu.h"
#include "ops/ranks.h"

enum {
    SAMPLES = 1024, /* of blocks, for a statistic */
    CLEAR_EDGE = STRONGEST_EDGE / 6,
    NO_EDGE = STRONGEST_EDGE / 32,
};

/* Noise alone stays below this. Even a dense page has bare paper in a quarter of its blocks. */
static int strokes_of_noise(const BlockGrid *grid) {
    uint16_t strokes[SAMPLES];
    for (int64_t i = 0; i < SAMPLES; i++)
        strokes[i] = block_row(grid, BLOCK_STROKES, (int)(i * grid->rows / SAMPLES))[i * 37 % grid->columns];
    return 2 * value_of_rank(strokes, SAMPLES, SAMPLES / 4);
}

/* The CPU's kernel for quarter turns does it many times faster than a plain loop. */
static bool rows_to_strips(int16_t *by_rows, const Writing *writing, Error *error) {
    Shape in = plain_shape(writing->strips, writing->rows, 1, UINT16_MAX);
    Shape out = plain_shape(writing->rows, writing->strips, 1, UINT16_MAX);
    StageTask task = {.stage = {.kind = STAGE_MOVE, .in = in, .out = out, .move = {.swap = true}},
                      .in = {(uint8_t *)by_rows, row_bytes(&in), all_rows(&in)},
                      .out = {(uint8_t *)writing->edges, row_bytes(&out), all_rows(&out)}};
    const HostKernels *kernels = cpu_kernels(isa_chosen());
    Buffer buffer = {0};
    void *scratch = buffer_scratch(&buffer, kernels->scratch(&task), error);
    bool ok = scratch != NULL;
    if (ok) kernels->run(&task, scratch);
    buffer_free(&buffer);
    return ok;
}

bool writing_find(const BlockGrid *grid, Writing *writing, Error *error) {
    size_t columns = (size_t)grid->columns;
    size_t rows = (size_t)grid->rows;
    *writing = (Writing){allocate(columns * rows * sizeof(int16_t), error),
                         grid->columns,
                         grid->rows,
                         grid->block_width,
                         grid->block_height,
                         strip_loops()};
    int16_t *by_rows = writing->edges ? allocate_zeroed(columns * rows, sizeof *by_rows, error) : NULL;
    if (!by_rows) return false;
    int noise = strokes_of_noise(grid);
    int largest = STRONGEST_EDGE;
    for (int row = 1; row + 1 < grid->rows; row++)
        largest = (int)max64(largest, writing->loops->find_edges(grid, row, noise, by_rows + (size_t)row * columns));
    writing->loops->scale_edges(by_rows, columns * rows, STRONGEST_EDGE * 65536 / largest);
    bool ok = rows_to_strips(by_rows, writing, error);
    free(by_rows);
    return ok;
}

bool writing_halve(const Writing *writing, Writing *half, Error *error) {
    *half = (Writing){
        NULL,          writing->strips / 2, writing->rows / 2, 2 * writing->block_width, 2 * writing->block_height,
        writing->loops};
    half->edges = allocate_zeroed((size_t)half->strips * (size_t)half->rows, sizeof *half->edges, error);
    if (!half->edges) return false;
    for (int strip = 0; strip < half->strips; strip++) {
        const int16_t *left = writing_strip(writing, 2 * strip);
        const int16_t *right = writing_strip(writing, 2 * strip + 1);
        int16_t *edges = half->edges + (size_t)strip * (size_t)half->rows;
        for (ptrdiff_t row = 1; row + 1 < half->rows; row++) {
            int sum = 0;
            for (ptrdiff_t i = -1; i <= 2; i++)
                sum += (left[2 * row + i] + right[2 * row + i]) * (i == 0 || i == 1 ? 2 : 1);
            edges[row] = (int16_t)clamp64(sum / 8, -STRONGEST_EDGE, STRONGEST_EDGE);
        }
    }
    return true;
}

typedef struct {
    size_t count;
    uint16_t means[SAMPLES];
    int columns[SAMPLES], rows[SAMPLES];
    uint16_t contrasts[SAMPLES];
    int64_t energy, dark_ink, light_ink; /* of all edges, and of those that lie on paper */
} PaperSamples;

static bool is_bare(const int16_t *edges, int row) {
    return abs(edges[row]) <= NO_EDGE && abs(edges[row - 1]) <= NO_EDGE && abs(edges[row + 1]) <= NO_EDGE;
}

/* Looks at the rows of a strip between two blocks, either of which may be bare or at the end of the strip. Ink lies on
 * paper if that is alike above and below it, and if it differs from that in only one direction. */
static void sample_between(const BlockGrid *grid, const int16_t *edges, int strip, int top, int bottom, size_t most,
                           PaperSamples *samples) {
    int64_t energy = 0;
    int64_t highs = 0;
    int64_t lows = 0;
    for (int row = top + 1; row < bottom; row++) {
        int64_t weight = (int64_t)edges[row] * edges[row];
        energy += weight;
        lows += weight * block_row(grid, BLOCK_LOW, row)[strip];
        highs += weight * block_row(grid, BLOCK_HIGH, row)[strip];
    }
    if (energy < (int64_t)CLEAR_EDGE * CLEAR_EDGE) return;
    int low = (int)(lows / energy);
    int high = (int)(highs / energy);
    int bare = top ? top : bottom;
    int above = block_row(grid, BLOCK_MEAN, bare)[strip];
    int below = block_row(grid, BLOCK_MEAN, bottom + 1 < grid->rows ? bottom : bare)[strip];
    int near = (high - low) / 3;
    samples->energy += energy;
    if (abs(above - below) > near) return;
    bool is_dark = abs(high - (above + below) / 2) <= near;
    bool is_light = abs(low - (above + below) / 2) <= near;
    if (is_dark) samples->dark_ink += energy;
    if (is_light) samples->light_ink += energy;
    if (!(is_dark || is_light) || samples->count == most) return;
    samples->means[samples->count] = (uint16_t)above;
    samples->contrasts[samples->count] = (uint16_t)(high - low);
    samples->columns[samples->count] = strip;
    samples->rows[samples->count++] = bare;
}

/* The share of blocks in the middle two thirds whose measure is near a level. */
static double share_near(const BlockGrid *grid, BlockMeasure measure, int level, int near) {
    int count = 0;
    for (int64_t i = 0; i < SAMPLES; i++) {
        int64_t row = grid->rows / 6 + i * (grid->rows * 2 / 3) / SAMPLES;
        int64_t column = grid->columns / 6 + i * 37 % SAMPLES * (grid->columns * 2 / 3) / SAMPLES;
        count += abs(block_row(grid, measure, (int)row)[column] - level) <= near;
    }
    return count / (double)SAMPLES;
}

bool writing_paper(const BlockGrid *grid, const Writing *writing, Paper *paper) {
    enum { STRIPS = 16 };
    PaperSamples samples = {0};
    int step = (int)divide_up(writing->strips, STRIPS);
    for (int strip = step / 2; strip < writing->strips; strip += step) {
        const int16_t *edges = writing_strip(writing, strip);
        size_t most = samples.count + SAMPLES / STRIPS;
        for (int top = 0, row = 1; row < writing->rows; row++) {
            if (row + 1 < writing->rows && !is_bare(edges, row)) continue;
            if (row > top + 1) sample_between(grid, edges, strip, top, row, most, &samples);
            top = row;
        }
    }
    if (!samples.count) return false;
    int level = value_of_rank(samples.means, samples.count, samples.count / 2);
    size_t typical = 0;
    while (samples.means[typical] != level) typical++;
    int contrast = value_of_rank(samples.contrasts, samples.count, samples.count * 3 / 4);
    BlockMeasure of_paper = samples.dark_ink >= samples.light_ink ? BLOCK_HIGH : BLOCK_LOW;
    *paper = (Paper){samples.columns[typical],
                     samples.rows[typical],
                     level,
                     (double)max64(samples.dark_ink, samples.light_ink) / (double)samples.energy,
                     share_near(grid, of_paper, level, contrast / 3),
                     contrast};
    return true;
}

static bool has_edge(const Writing *writing, int strip, int row) {
    return row >= 0 && row < writing->rows && abs(writing_strip(writing, strip)[row]) >= CLEAR_EDGE / 2;
}

/* The edges of a speck end within a few rows, while those of a line of writing go on. */
static bool starts_writing(const Writing *writing, int strip, int row, int direction) {
    enum { SPECK_ROWS = 4, LINE_ROWS = 24 };
    if (!has_edge(writing, strip, row)) return false;
    for (int distance = SPECK_ROWS; distance < LINE_ROWS; distance++)
        if (has_edge(writing, strip, row + direction * distance)) return true;
    return false;
}

Extent writing_extent(const Writing *writing, PixelBox page, double degrees) {
    Extent extent = extent_start(page, degrees);
    int width = writing->block_width;
    int height = writing->block_height;
    for (int strip = 0; strip < writing->strips; strip++) {
        int top = 0;
        int bottom = writing->rows - 1;
        while (top <= bottom && !starts_writing(writing, strip, top, 1)) top++;
        while (top <= bottom && !starts_writing(writing, strip, bottom, -1)) bottom--;
        if (top <= bottom)
            extent_add(&extent, (PixelBox){strip * width, (top - 1) * height, width, (bottom - top + 3) * height});
    }
    return extent;
}

static int block_range(const BlockGrid *grid, int column, int row) {
    return block_row(grid, BLOCK_HIGH, row)[column] - block_row(grid, BLOCK_LOW, row)[column];
}

Extent marks_extent(const BlockGrid *grid, const Paper *paper, PixelBox page, double degrees) {
    Extent extent = extent_start(page, degrees);
    int width = grid->block_width;
    int height = grid->block_height;
    int plain =
        (int)min64(2 * block_range(grid, paper->column, paper->row) + paper->contrast / 16, paper->contrast / 2);
    for (int row = 0; row < grid->rows; row++) {
        int left = 0;
        int right = grid->columns - 1;
        while (left <= right && block_range(grid, left, row) <= plain) left++;
        while (left <= right && block_range(grid, right, row) <= plain) right--;
        if (left <= right)
            extent_add(&extent, (PixelBox){left * width, row * height, (right - left + 1) * width, height});
    }
    return extent;
}
