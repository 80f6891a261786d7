/* The two stages of the threshold for documents that touch pixels. */
#include "kernels/math/cells.h"

#include "kernels/ref/ref.h"

static int16_t sample_at(const StageTask *task, int64_t x, int64_t y) {
    return (int16_t)ref_input(task, x, y, 0);
}

static Texture texture_of(const StageTask *task, int64_t x, int64_t y) {
    enum { COLUMNS = 2 * TEXTURE_RADIUS + 1 };
    int16_t near[COLUMNS];
    int16_t far[COLUMNS];
    int16_t slope[COLUMNS];
    int16_t lowest[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) {
        int64_t u = x - TEXTURE_RADIUS + i;
        int outer = sample_at(task, u, y - 3) + sample_at(task, u, y - 2) + sample_at(task, u, y + 2) +
                    sample_at(task, u, y + 3);
        ColumnSums sums =
            column_sums(sample_at(task, u, y - 1), sample_at(task, u, y), sample_at(task, u, y + 1), (int16_t)outer);
        near[i] = sums.near;
        far[i] = sums.far;
        slope[i] = sums.slope;
        lowest[i] = sums.lowest;
    }
    return texture_at(sample_at(task, x, y), near + TEXTURE_RADIUS, far + TEXTURE_RADIUS, slope + TEXTURE_RADIUS,
                      lowest + TEXTURE_RADIUS);
}

void ref_cells_row(const StageTask *task, int64_t y, void *columns) {
    (void)columns;
    int64_t across = task->stage.out.width / CELL_MEASURES;
    for (int64_t x = 0; x < across; x++) {
        CellTotals totals = {0};
        for (int64_t v = y * CELL_SIDE; v < (y + 1) * CELL_SIDE; v++)
            for (int64_t u = x * CELL_SIDE; u < (x + 1) * CELL_SIDE; u++) {
                CellTotals pixel = pixel_totals(sample_at(task, u, v), texture_of(task, u, v));
                for (int kind = 0; kind < TOTAL_KINDS; kind++)
                    totals.of[kind] = combine_totals(kind, totals.of[kind], pixel.of[kind]);
            }
        for (CellMeasure measure = 0; measure < CELL_MEASURES; measure++)
            ref_output(task, measure * across + x, y, 0, cell_measure(measure, &totals));
    }
}

/* Cells beyond the edge have the rule of the nearest. */
static InkRule rule_at(const Stage *stage, int64_t x, int64_t y) {
    const InkRule *rules = stage->table.data;
    int64_t across = divide_up(stage->in.width, CELL_SIDE);
    int64_t down = divide_up(stage->in.height, CELL_SIDE);
    return rules[clamp64(y, 0, down - 1) * across + clamp64(x, 0, across - 1)];
}

static uint16_t level_along_row(const Stage *stage, int64_t x, int64_t cell_row) {
    int64_t left = cell_before(x);
    return level_between(rule_at(stage, left, cell_row).level, rule_at(stage, left + 1, cell_row).level,
                         sixteenths_to_next_cell(x));
}

void ref_ink_row(const StageTask *task, int64_t y, void *columns) {
    (void)columns;
    const Stage *stage = &task->stage;
    for (int64_t x = 0; x < stage->in.width; x++) {
        uint16_t level = level_between(level_along_row(stage, x, cell_before(y)),
                                       level_along_row(stage, x, cell_before(y) + 1), sixteenths_to_next_cell(y));
        InkRule rule = rule_at(stage, x / CELL_SIDE, y / CELL_SIDE);
        ref_output(task, x, y, 0,
                   ink_sample(texture_of(task, x, y), level, (int16_t)(rule.fine * 256), (int16_t)(rule.ridge * 256),
                              (int16_t)(rule.gradient * 256), (int16_t)(rule.darkest * 256)));
    }
}
