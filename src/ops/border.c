/* The blocks that no region claims form marks, of which those that are larger than dust are the content. */
#include "ops/border.h"

#include <stdlib.h>
#include <string.h>

#include "ops/border_regions.h"

int border_block_side(const Shape *picture) {
    int64_t pixels = picture->width * picture->height;
    return pixels < 20000000 ? 16 : pixels < 320000000 ? 32 : 64;
}

size_t border_bytes(const Shape *picture) {
    return sizeof(Border) + (size_t)divide_up(picture->height, border_block_side(picture)) * sizeof(BlockRun);
}

size_t border_working_bytes(const Shape *picture) {
    int side = border_block_side(picture);
    return field_bytes(divide_up(picture->width, side), divide_up(picture->height, side));
}

/* Lessens the depths so that they leave a block whole. */
static void keep_block(const Shape *picture, int side, int x, int y, int *depths) {
    int own[SIDES] = {y * side, (int)max64(picture->height - (int64_t)(y + 1) * side, 0), x * side,
                      (int)max64(picture->width - (int64_t)(x + 1) * side, 0)};
    for (int i = 0; i < SIDES; i++)
        if (own[i] < depths[i]) depths[i] = own[i];
}

/* Print that is barely above the noise may go on unseen, so some blocks round it are kept too. */
static void keep_round_faint_print(const Shape *picture, int x, int y, Border *border) {
    enum { REACH = 3 };
    keep_block(picture, border->block, (int)max64(x - REACH, 0), (int)max64(y - REACH, 0), border->limits);
    keep_block(picture, border->block, x + REACH, y + REACH, border->limits);
}

typedef enum { MARK_DUST, MARK_FAINT, MARK_CLEAR } MarkKind;

/* Of the blocks that were collected last. A sheet is one large mark, and its first run settles that it is clear. */
static MarkKind kind_of_mark(const BlockField *field, const Flood *flood, int dust, int tolerance) {
    int64_t ink = 0;
    int contrast = 0;
    for (const RowRun *run = flood->runs; run < flood->runs + flood->count; run++) {
        for (int32_t block = run->row * field->stride + run->first; block < run->row * field->stride + run->end;
             block++) {
            ink += field->ink[block];
            contrast = (int)max64(contrast, contrast_of(field, block));
        }
        if (ink >= dust && contrast >= 2 * tolerance) return MARK_CLEAR;
    }
    return ink < dust ? MARK_DUST : MARK_FAINT;
}

static void find_print(BlockField *field, const Shape *picture, int tolerance, Border *border) {
    /* Its rows and columns count the blocks outside too. */
    Flood flood = {.states = field->state, .columns = field->stride, .rows = field->rows + 2, .runs = field->runs};
    for (size_t start = 0; flood_next(&flood, &start, UNCLAIMED, PRINT, TOUCH_AT_CORNERS_TOO);) {
        MarkKind kind = kind_of_mark(field, &flood, border->dust, tolerance);
        if (kind == MARK_DUST) flood_set(&flood, DUST);
        for (size_t i = 0; kind == MARK_FAINT && i < flood.count; i++) {
            RowRun run = flood.runs[i];
            keep_round_faint_print(picture, run.first - 1, run.row - 1, border);
            keep_round_faint_print(picture, run.end - 2, run.row - 1, border);
        }
    }
}

/* The plain inside of a sheet is no print, and nor is its edge. Paper that print encloses has the border's shade. */
static bool is_near_print(const BlockField *field, int x, int y, int tolerance) {
    int shade = field->shade[block_at(field, x, y)];
    bool near = false;
    for (int64_t v = max64(y - 3, 0); v <= min64(y + 3, field->rows - 1); v++)
        for (int64_t u = max64(x - 3, 0); u <= min64(x + 3, field->columns - 1); u++) {
            int32_t block = block_at(field, (int)u, (int)v);
            if (field->state[block] != PRINT) continue;
            bool is_plain = field->ink[block] == UINT8_MAX && range_of(field, block) <= 2 * tolerance;
            if (is_plain && abs(field->mean[block] - shade) > tolerance / 2) return false;
            near |= llabs(u - x) <= 2 && llabs(v - y) <= 2;
        }
    return near;
}

/* Whether a block on the outline of a mark is faint, and all beside it, as where a stroke fades away. */
static bool is_faint_outline(const BlockField *field, int32_t block, int tolerance) {
    if (field->ink[block] == UINT8_MAX) return false;
    for (int i = 0; i < 9; i++)
        if (contrast_of(field, block + (i / 3 - 1) * field->stride + i % 3 - 1) >= 3 * tolerance) return false;
    return true;
}

/* A small mark near print may be a dash beside a page number, or a full stop after a wide space. */
static bool is_small_print(const BlockField *field, int x, int y, const Border *border) {
    int32_t block = block_at(field, x, y);
    return field->state[block] == DUST && field->ink[block] >= max64(border->dust / 4, 12) &&
           is_near_print(field, x, y, border->shades[SIDE_TOP].tolerance);
}

/* The columns from the first block of print in a row to the last. */
static BlockRun print_in_row(const BlockField *field, int y) {
    const uint8_t *states = field->state + block_at(field, 0, y);
    const uint8_t *first = memchr(states, PRINT, (size_t)field->columns);
    if (!first) return (BlockRun){0};
    const uint8_t *last = memrchr(states, PRINT, (size_t)field->columns);
    return (BlockRun){(int32_t)(first - states), (int32_t)(last - states) + 1};
}

/* Lessens the limits for the print of a row that is too faint or small to outline, and adds that to its content. */
static void keep_slight_print(const BlockField *field, const Shape *picture, int y, Border *border) {
    int tolerance = border->shades[SIDE_TOP].tolerance;
    BlockRun *content = &border->content[y];
    for (int x = 0; x < field->columns; x++) {
        int32_t block = block_at(field, x, y);
        if (field->state[block] == PRINT) {
            if (is_faint_outline(field, block, tolerance) && is_near_print(field, x, y, tolerance))
                keep_round_faint_print(picture, x, y, border);
        } else if (is_small_print(field, x, y, border)) {
            keep_block(picture, border->block, x, y, border->limits);
            *content =
                (BlockRun){content->end ? (int32_t)min64(content->first, x) : x, (int32_t)max64(content->end, x + 1)};
        }
    }
}

static void measure_row(const BlockField *field, const Shape *picture, int y, Border *border) {
    BlockRun print = print_in_row(field, y);
    border->content[y] = print;
    if (print.end) {
        keep_block(picture, border->block, print.first, y, border->depths);
        keep_block(picture, border->block, print.end - 1, y, border->depths);
    }
    if (!border->is_dark_bed) keep_slight_print(field, picture, y, border);
}

/* A narrow strip along one side is the shadow or the bed beside a blank sheet. */
static bool is_only_a_shadow(const Shape *picture, const int *depths) {
    int64_t width = picture->width - depths[SIDE_LEFT] - depths[SIDE_RIGHT];
    int64_t height = picture->height - depths[SIDE_TOP] - depths[SIDE_BOTTOM];
    if (8 * width < picture->width && 2 * height > picture->height) return !depths[SIDE_LEFT] || !depths[SIDE_RIGHT];
    return 8 * height < picture->height && 2 * width > picture->width && (!depths[SIDE_TOP] || !depths[SIDE_BOTTOM]);
}

/* Whether a dark mark lies along the side at this place, with the border close behind it. */
static bool has_dark_strip(const BlockField *field, Side side, int along) {
    enum { SIDE_TO_WIDEST_STRIP = 16 };
    int32_t outermost = side_block(field, side, along, 0);
    if (field->state[outermost] != PRINT) return false;
    for (int depth = 1; depth * SIDE_TO_WIDEST_STRIP <= min64(field->columns, field->rows); depth++) {
        int32_t block = side_block(field, side, along, depth);
        if (field->state[block] >= FIRST_REGION) return 4 * field->low[outermost] < 3 * field->shade[block];
    }
    return false;
}

/* A bed that is too narrow for a region looks like print, and the paper like the border. */
static bool shows_narrow_bed(const BlockField *field) {
    enum { SIDE_TO_SHORTEST_STRIP = 4 };
    for (Side side = 0; side < SIDES; side++)
        for (int along = 0, run = 0; along < side_length(field, side); along++) {
            run = has_dark_strip(field, side, along) ? run + 1 : 0;
            if (run * SIDE_TO_SHORTEST_STRIP >= side_length(field, side)) return true;
        }
    return false;
}

static void find_content(BlockField *field, const Shape *picture, const BorderRegion *regions, Border *border) {
    const BorderRegion *largest = &regions[0];
    for (int i = 1; i < SIDES; i++)
        if (regions[i].size > largest->size) largest = &regions[i];
    border->found = largest->size > 0;
    if (!border->found) return;
    for (Side side = 0; side < SIDES; side++) {
        border->depths[side] = INT32_MAX;
        border->shades[side] = largest->shade;
        for (int i = 0; i < SIDES; i++)
            if (regions[i].sides >> side & 1) border->shades[side] = regions[i].shade;
    }
    int32_t sheet = field->columns * field->rows - largest->size;
    border->is_dark_bed = 3 * (int64_t)sheet > largest->size && field_paper_level(field) > 2 * largest->shade.lightest;
    if (border->is_dark_bed) border->dust *= 4;
    find_print(field, picture, largest->shade.tolerance, border);
    for (int y = 0; y < field->rows; y++) measure_row(field, picture, y, border);
    border->blank = border->depths[SIDE_TOP] == INT32_MAX || is_only_a_shadow(picture, border->depths);
}

/* On A4 at 300 dpi it is 54 pixels, and the smallest digits have 80. A thumbnail has no dust. */
static int dust_for(const Shape *picture) {
    int64_t pixels = picture->width * picture->height;
    return (int)clamp64(pixels / 160000, clamp64(pixels / 2000, 1, 10), LARGEST_DUST / 4);
}

static Border unknown_border(const BlockField *field, const Shape *picture) {
    Border border = {.block = field->side, .dust = dust_for(picture), .level = field->level};
    for (Side side = 0; side < SIDES; side++) border.limits[side] = INT32_MAX;
    return border;
}

bool border_find(const BlockGrid *grid, const Shape *picture, Border *border, Error *error) {
    BlockField field;
    bool ok = field_make(grid, picture, &field, error);
    if (ok) {
        BorderRegion regions[SIDES];
        border_regions_find(&field, regions);
        *border = unknown_border(&field, picture);
        find_content(&field, picture, regions, border);
        if (border->found && !border->blank && shows_narrow_bed(&field)) *border = unknown_border(&field, picture);
    }
    field_free(&field);
    return ok;
}
