/* The two stages of the threshold for documents that touch pixels. A thread takes one cell: it loads that with its halo
 * into registers, and works through it row by row. A warp's cells lie side by side, so its loads and stores are
 * contiguous. */
#include "kernels/cuda/plan.cuh"
#include "kernels/math/cells.h"

/* A thread holds a word on either side of its cell, which covers the halo. */
constexpr int HELD_ROWS = CELL_SIDE + 2 * TEXTURE_RADIUS;
constexpr int HELD_BYTES = CELL_SIDE + 8;

struct HeldCell {
    Words<HELD_BYTES> rows[HELD_ROWS];

    METHOD HeldCell(const KernelPass &pass, int left, int top) {
        const Source source(pass.task.in, pass.task.stage.in, left);
        bool inside = left > 0 && source.room >= CELL_SIDE + TEXTURE_RADIUS;
        UNROLL
        for (int i = 0; i < HELD_ROWS; i++) {
            const uint8_t *row = source.row(top - TEXTURE_RADIUS + i);
            rows[i] = inside ? load_inside(row) : load_at_edge(row, left, source.room);
        }
    }

    DEVICE Words<HELD_BYTES> load_inside(const uint8_t *row) {
        uint2 cell = __ldg((const uint2 *)row);
        return {{__ldg((const uint32_t *)row - 1), cell.x, cell.y, __ldg((const uint32_t *)row + 2)}};
    }

    static __device__ __noinline__ Words<HELD_BYTES> load_at_edge(const uint8_t *row, int left, int room) {
        uint32_t samples[HELD_BYTES];
        UNROLL
        for (int i = 0; i < HELD_BYTES; i++) samples[i] = __ldg(row + clamp(i - 4, -left, room - 1));
        return pack<uint8_t>(samples);
    }

    /* Both count from the cell's corner, and may reach into the halo. */
    METHOD int16_t sample(int x, int y) const {
        return (int16_t)rows[y + TEXTURE_RADIUS].sample<uint8_t>(x + 4);
    }

    METHOD void textures_of_row(int y, Texture (&textures)[CELL_SIDE]) const {
        int16_t near[HELD_ROWS], far[HELD_ROWS], slope[HELD_ROWS], lowest[HELD_ROWS];
        UNROLL
        for (int i = 0; i < HELD_ROWS; i++) {
            int x = i - TEXTURE_RADIUS;
            int outer = sample(x, y - 3) + sample(x, y - 2) + sample(x, y + 2) + sample(x, y + 3);
            ColumnSums sums = column_sums(sample(x, y - 1), sample(x, y), sample(x, y + 1), (int16_t)outer);
            near[i] = sums.near;
            far[i] = sums.far;
            slope[i] = sums.slope;
            lowest[i] = sums.lowest;
        }
        UNROLL
        for (int x = 0; x < CELL_SIDE; x++) {
            int at = x + TEXTURE_RADIUS;
            textures[x] = texture_at(sample(x, y), near + at, far + at, slope + at, lowest + at);
        }
    }
};

static __global__ __launch_bounds__(BLOCK_THREADS) void cells_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    int across = (int)pass.task.stage.out.width / CELL_MEASURES;
    int column = thread_column();
    Strip strip = thread_strip(pass);
    if (strip.empty() || column >= across) return;
    const HeldCell cell(pass, column * CELL_SIDE, strip.top * CELL_SIDE);
    CellTotals totals = {};
    UNROLL
    for (int y = 0; y < CELL_SIDE; y++) {
        Texture textures[CELL_SIDE];
        cell.textures_of_row(y, textures);
        UNROLL
        for (int x = 0; x < CELL_SIDE; x++) {
            CellTotals pixel = pixel_totals(cell.sample(x, y), textures[x]);
            UNROLL
            for (int kind = 0; kind < TOTAL_KINDS; kind++)
                totals.of[kind] = combine_totals(kind, totals.of[kind], pixel.of[kind]);
        }
    }
    uint8_t *out = band_row(&pass.task.out, strip.top) + column;
    UNROLL
    for (int measure = 0; measure < CELL_MEASURES; measure++)
        out[measure * across] = cell_measure((CellMeasure)measure, &totals);
}

void plan_cells(StagePlan *plan, const StageTask &task) {
    add_column_pass(plan, task, cells_kernel, task.stage.out.width / CELL_MEASURES, 1);
}

/* The levels of a cell's columns in the rows of cells above, here and below. Returns whether any is above 0. */
DEVICE bool spread_levels(const Stage &stage, int column, int cell_row, uint16_t (&levels)[3][CELL_SIDE]) {
    int across = (int)divide_up(stage.in.width, CELL_SIDE);
    int down = (int)divide_up(stage.in.height, CELL_SIDE);
    uint32_t any = 0;
    UNROLL
    for (int i = 0; i < 3; i++) {
        const InkRule *row = (const InkRule *)stage.table.data + (int64_t)clamp(cell_row - 1 + i, 0, down - 1) * across;
        uint16_t nearest[3];
        UNROLL
        for (int k = 0; k < 3; k++) {
            nearest[k] = __ldg(&row[clamp(column - 1 + k, 0, across - 1)].level);
            any |= nearest[k];
        }
        UNROLL
        for (int x = 0; x < CELL_SIDE; x++) {
            int64_t before = cell_before(x) + 1;
            levels[i][x] = level_between(nearest[before], nearest[before + 1], sixteenths_to_next_cell(x));
        }
    }
    return any != 0;
}

/* A band need not start or end where a row of cells does, so a thread stores only the rows that lie in it. */
static __global__ __launch_bounds__(BLOCK_THREADS) void ink_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    const Stage &stage = pass.task.stage;
    const Rows rows = pass.task.out.rows;
    int across = (int)divide_up(stage.in.width, CELL_SIDE);
    int column = thread_column();
    int cell_row = (int)(rows.top / CELL_SIDE) + strip_index(pass);
    int top = cell_row * CELL_SIDE;
    if (top >= rows.bottom || column >= across) return;
    const Cursor out(pass.task.out, stage.out, column * CELL_SIDE);
    auto store = [&](int y, const Words<CELL_SIDE> &words) {
        if (top + y >= rows.top && top + y < rows.bottom) Target::store_at(out.row(top + y), words);
    };

    uint16_t levels[3][CELL_SIDE];
    if (!spread_levels(stage, column, cell_row, levels)) {
        for (int y = 0; y < CELL_SIDE; y++) store(y, {{~0u, ~0u}});
        return;
    }
    const InkRule rule = ((const InkRule *)stage.table.data)[(int64_t)cell_row * across + column];
    const HeldCell cell(pass, column * CELL_SIDE, top);
    UNROLL
    for (int y = 0; y < CELL_SIDE; y++) {
        Texture textures[CELL_SIDE];
        cell.textures_of_row(y, textures);
        int64_t upper = cell_before(y) + 1;
        uint32_t samples[CELL_SIDE];
        UNROLL
        for (int x = 0; x < CELL_SIDE; x++) {
            uint16_t level = level_between(levels[upper][x], levels[upper + 1][x], sixteenths_to_next_cell(y));
            samples[x] = ink_sample(textures[x], level, (int16_t)(rule.fine * 256), (int16_t)(rule.ridge * 256),
                                    (int16_t)(rule.gradient * 256), (int16_t)(rule.darkest * 256));
        }
        store(y, pack<uint8_t>(samples));
    }
}

void plan_ink(StagePlan *plan, const StageTask &task) {
    PlannedPass *planned =
        add_column_pass(plan, task, ink_kernel, divide_up(task.stage.in.width, CELL_SIDE), CELL_SIDE);
    int64_t cell_rows = divide_up(task.out.rows.bottom, CELL_SIDE) - task.out.rows.top / CELL_SIDE;
    planned->blocks_y = (int)divide_up(cell_rows, planned->launch.threads_y);
}
