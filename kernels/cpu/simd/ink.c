/* STAGE_INK. The rules of a row of cells are spread out to one for each column, which then serve its eight rows. */
#include "kernels/cpu/simd/texture.h"

typedef uint16_t CellRow __attribute__((vector_size(CELL_SIDE * sizeof(uint16_t))));

typedef struct {
    PieceSums sums;
    /* Of the rows of cells above, here and below, interpolated across. They start half a cell before the piece. */
    _Alignas(CACHE_LINE) uint16_t levels[3][PIECE_PIXELS + STEP_PIXELS];
    _Alignas(CACHE_LINE) int16_t fine[PIECE_PIXELS], ridge[PIECE_PIXELS], gradient[PIECE_PIXELS], darkest[PIECE_PIXELS];
    _Alignas(CACHE_LINE) uint8_t result[PIECE_PIXELS];
} Piece;

INLINE void spread_weight(int16_t *columns, int8_t weight) {
    CellRow row = (CellRow){0} + (uint16_t)(weight * 256);
    memcpy(columns, &row, sizeof row);
}

/* Returns the sum of the levels that the piece's pixels are interpolated from. */
static uint32_t spread_rules(const Stage *stage, int64_t first_cell, int64_t cells, int64_t cell_row, Piece *piece) {
    const InkRule *rules = stage->table.data;
    int64_t across = divide_up(stage->in.width, CELL_SIDE);
    int64_t down = divide_up(stage->in.height, CELL_SIDE);
    CellRow sixteenths;
    for (int i = 0; i < CELL_SIDE; i++) sixteenths[i] = sixteenths_to_next_cell(CELL_SIDE / 2 + i);
    uint32_t sum = 0;
    for (int i = 0; i < 3; i++) {
        const InkRule *row = rules + clamp64(cell_row - 1 + i, 0, down - 1) * across;
        uint16_t level = row[max64(first_cell - 1, 0)].level;
        sum += level;
        for (int64_t x = 0; x <= cells; x++) {
            uint16_t next = row[min64(first_cell + x, across - 1)].level;
            /* This is level_between in each lane. */
            CellRow levels = (16 - sixteenths) * level + sixteenths * next;
            memcpy(&piece->levels[i][x * CELL_SIDE], &levels, sizeof levels);
            level = next;
            sum += level;
        }
    }
    for (int64_t x = 0; sum && x < cells; x++) {
        InkRule rule = rules[cell_row * across + first_cell + x];
        spread_weight(piece->fine + x * CELL_SIDE, rule.fine);
        spread_weight(piece->ridge + x * CELL_SIDE, rule.ridge);
        spread_weight(piece->gradient + x * CELL_SIDE, rule.gradient);
        spread_weight(piece->darkest + x * CELL_SIDE, rule.darkest);
    }
    return sum;
}

INLINE void decide_row(Piece *piece, int64_t count, int64_t y, int upper) {
    uint16_t sixteenths = sixteenths_to_next_cell(y);
    for (int64_t x = 0; x < round_up(count, STEP_PIXELS); x++) {
        int64_t at = x + CELL_SIDE / 2;
        uint16_t level = level_between(piece->levels[upper][at], piece->levels[upper + 1][at], sixteenths);
        piece->result[x] = ink_sample(piece_texture(&piece->sums, x), level, piece->fine[x], piece->ridge[x],
                                      piece->gradient[x], piece->darkest[x]);
    }
}

/* The rows lie in one row of cells. */
static void make_piece(const StageTask *task, int64_t left, Rows rows, Piece *piece) {
    int64_t count = min64(PIECE_PIXELS, task->stage.in.width - left);
    int64_t cell_row = rows.top / CELL_SIDE;
    bool may_have_ink = spread_rules(&task->stage, left / CELL_SIDE, divide_up(count, CELL_SIDE), cell_row, piece) > 0;
    if (!may_have_ink) memset(piece->result, 255, (size_t)count);
    for (int64_t y = rows.top; y < rows.bottom; y++) {
        if (may_have_ink) {
            sum_columns(task, left, count, y, &piece->sums);
            if (cell_before(y) < cell_row)
                decide_row(piece, count, y, 0);
            else
                decide_row(piece, count, y, 1);
        }
        uint8_t *out = band_row(&task->out, y) + left;
        for (int64_t x = 0; x < count; x += VECTOR_BYTES) store_within(out + x, load(piece->result + x), count - x);
    }
}

void run_ink(const StageTask *task, Scratch *scratch) {
    Piece *piece = scratch_take(scratch, sizeof *piece, 0);
    if (!piece) return;
    memset(piece, 0, sizeof *piece);
    for (int64_t top = task->out.rows.top; top < task->out.rows.bottom;) {
        Rows rows = {top, min64(round_up(top + 1, CELL_SIDE), task->out.rows.bottom)};
        for (int64_t left = 0; left < task->stage.in.width; left += PIECE_PIXELS) make_piece(task, left, rows, piece);
        top = rows.bottom;
    }
}
