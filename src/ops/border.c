/* From each side, a region grows over the blocks that are plain and about as bright as their neighbours, so it follows
 * shading but stops at an edge. If the regions differ, one is the paper, and only the others are border. The blocks
 * that are left form marks, of which those that are larger than dust are the content. */
#include "ops/border.h"

#include <stdlib.h>

#include "base/memory.h"
#include "ops/ranks.h"

/* A block's state is one of these, or FIRST_REGION plus the side from which its region grew. */
enum { UNCLAIMED, OUTSIDE, DUST, PRINT, FIRST_REGION };

typedef struct {
    uint16_t low, mean, high, strokes;
    uint16_t shade; /* of the border in this block, or beside it */
    uint8_t ink;    /* about how many of its pixels differ from that, up to 255 */
    uint8_t state;
} Block;

/* Blocks in rows, with one that is OUTSIDE all round them, so that every other has eight neighbours. */
typedef struct {
    Block *blocks;
    int32_t *queue;   /* has room for them all */
    uint16_t *values; /* likewise */
    int columns, rows, stride;
    int side;                    /* of a block */
    int last_width, last_height; /* of the part of the last blocks that is in the picture */
    int highest;                 /* of all pixels */
    int level;                   /* as in Border */
} Field;

typedef struct {
    int noise;      /* the typical range of a block */
    int most_range; /* of a plain block */
    int most_step;  /* between the means of neighbours */
    BorderShade shade;
    int32_t size, contacts; /* its blocks, and how often they meet a mark */
    int sides;              /* a bit for each that it covers */
} Region;

int border_block_side(const Shape *picture) {
    int64_t pixels = picture->width * picture->height;
    return pixels < 20000000 ? 16 : pixels < 320000000 ? 32 : 64;
}

static int64_t field_blocks(const Shape *picture) {
    int side = border_block_side(picture);
    return (divide_up(picture->width, side) + 2) * (divide_up(picture->height, side) + 2);
}

size_t border_bytes(const Shape *picture) {
    return sizeof(Border) + (size_t)divide_up(picture->height, border_block_side(picture)) * sizeof(BlockRun);
}

size_t border_working_bytes(const Shape *picture) {
    return (size_t)field_blocks(picture) * (sizeof(Block) + sizeof(int32_t) + sizeof(uint16_t));
}

static void fill_field(Field *field, const BlockGrid *grid, const Shape *picture) {
    int lowest = UINT16_MAX;
    int highest = 0;
    for (int y = -1; y <= field->rows; y++) {
        Block *row = field->blocks + (ptrdiff_t)(y + 1) * field->stride + 1;
        bool inside = y >= 0 && y < field->rows;
        for (int x = -1; x <= field->columns; x += inside ? field->columns + 1 : 1) row[x] = (Block){.state = OUTSIDE};
        if (!inside) continue;
        const uint16_t *low = block_row(grid, BLOCK_LOW, y);
        const uint16_t *mean = block_row(grid, BLOCK_MEAN, y);
        const uint16_t *high = block_row(grid, BLOCK_HIGH, y);
        const uint16_t *strokes = block_row(grid, BLOCK_STROKES, y);
        for (int x = 0; x < field->columns; x++) {
            row[x] = (Block){low[x], mean[x], high[x], strokes[x], mean[x], UINT8_MAX, UNCLAIMED};
            if (low[x] < lowest) lowest = low[x];
            if (high[x] > highest) highest = high[x];
        }
    }
    field->highest = highest;
    /* A picture of 16 bits often uses only a small part of their range. */
    field->level = sample_bytes(picture) == 1 ? 256 : (highest - lowest) / 256 + 1;
}

static int side_length(const Field *field, Side side) {
    return side < SIDE_LEFT ? field->columns : field->rows;
}

/* The block at a place along a side, and so many blocks in from it. */
static int32_t side_block(const Field *field, Side side, int along, int depth) {
    int across = side < SIDE_LEFT ? field->rows : field->columns;
    depth = (int)min64(depth, across - 1);
    if (side == SIDE_BOTTOM || side == SIDE_RIGHT) depth = across - 1 - depth;
    return side < SIDE_LEFT ? (depth + 1) * field->stride + along + 1 : (along + 1) * field->stride + depth + 1;
}

/* The range that so many quarters of the blocks in a line do not exceed. */
static int quartile_range(const Field *field, Side side, int depth, size_t quarters) {
    int length = side_length(field, side);
    for (int i = 0; i < length; i++) {
        const Block *block = &field->blocks[side_block(field, side, i, depth)];
        field->values[i] = (uint16_t)(block->high - block->low);
    }
    return value_of_rank(field->values, (size_t)length, (size_t)(length - 1) * quarters / 4);
}

/* Faint writing that runs off a side has the range of coarse noise. But noise reaches as far above a block's mean as
 * below it, unless it is clipped at white. */
static bool has_faint_writing(const Field *field, Side side, int most_range) {
    int64_t below = 0;
    int64_t above = 0;
    for (int i = 0; i < side_length(field, side); i++) {
        const Block *block = &field->blocks[side_block(field, side, i, 0)];
        if (block->high - block->low > most_range || block->high > field->highest - 2 * field->level) continue;
        below += block->mean - block->low;
        above += block->high - block->mean + field->level;
    }
    return 5 * below > 7 * above;
}

/* Sets a region's tolerances from its side, and returns a typical block there, or 0 if the side is not plain. */
static int32_t start_region(const Field *field, Side side, Region *region) {
    int noise = quartile_range(field, side, 0, 2);
    if (noise && (field->rows < 3 || field->columns < 3)) return 0;
    /* If the next blocks are much plainer, these hold the edge of a thin border. */
    if (noise > UINT16_MAX / 4 || noise > 2 * quartile_range(field, side, 1, 1) + 2 * field->level) return 0;
    int length = side_length(field, side);
    size_t plain = 0;
    for (int i = 0; i < length; i++) {
        const Block *block = &field->blocks[side_block(field, side, i, 0)];
        if (block->high - block->low <= noise) field->values[plain++] = block->mean;
    }
    int mean = value_of_rank(field->values, plain, plain / 2);
    int32_t seed = 0;
    int exact = 0;
    for (int i = 0; i < length; i++) {
        int32_t at = side_block(field, side, i, 0);
        const Block *block = &field->blocks[at];
        if (block->mean == mean && block->high - block->low <= noise) seed = at;
        exact += block->low == mean && block->high == mean;
    }
    int slack = 5 * exact >= 4 * length ? 0 : 2 * field->level;
    *region = (Region){.noise = noise,
                       .most_range = noise * 7 / 5 + slack,
                       .most_step = (int)max64(noise / 8, slack),
                       .shade = {mean, mean, noise * 4 / 5 + slack}};
    return has_faint_writing(field, side, region->most_range) ? 0 : seed;
}

static int contrast_of(const Block *block) {
    return (int)max64(block->shade - block->low, block->high - block->shade);
}

/* A last block is filled up with copies of the edge, which magnifies dust there, so it counts for less. */
static int counted_length(const Field *field, int length) {
    return length == field->side ? length : (length + 1) / 2;
}

/* How many pixels of the block's greatest contrast would make its mean, or its strokes, differ so from the border's. */
static uint8_t ink_of(const Field *field, const Region *region, const Block *block) {
    int change =
        (int)max64(abs(block->mean - block->shade) - region->noise / 32, (block->strokes - region->noise / 8) / 2);
    int contrast = (int)max64(contrast_of(block) - region->noise / 4, max64(change, 1));
    int width = block[1].state == OUTSIDE ? counted_length(field, field->last_width) : field->side;
    int height = block[field->stride].state == OUTSIDE ? counted_length(field, field->last_height) : field->side;
    return (uint8_t)clamp64((change * width * height + contrast / 2) / contrast, 0, UINT8_MAX);
}

static void grow_region(Field *field, int32_t seed, uint8_t state, Region *region) {
    enum { SPECK = 2 }; /* so many pixels in a block are noise, however dark */
    const int steps[] = {-1, 1, -field->stride, field->stride};
    field->blocks[seed].state = state;
    field->queue[0] = seed;
    int32_t count = 1;
    for (int32_t next = 0; next < count; next++) {
        int32_t at = field->queue[next];
        uint16_t shade = field->blocks[at].shade;
        if (shade < region->shade.darkest) region->shade.darkest = shade;
        if (shade > region->shade.lightest) region->shade.lightest = shade;
        for (int i = 0; i < 4; i++) {
            Block *block = &field->blocks[at + steps[i]];
            if (block->state != UNCLAIMED) continue;
            bool plain =
                block->high - block->low <= region->most_range && abs(block->mean - shade) <= region->most_step;
            block->shade = plain ? block->mean : shade;
            if (!plain) block->ink = ink_of(field, region, block);
            if (!plain && block->ink > SPECK) {
                region->contacts++;
                continue;
            }
            block->state = state;
            field->queue[count++] = at + steps[i];
        }
    }
    region->size = count;
    if (!region->noise && region->shade.darkest == region->shade.lightest) region->shade.tolerance = 0;
}

/* Makes the blocks of a region unclaimed again. */
static void release_region(Field *field, Region *regions, int index) {
    for (int32_t i = 0; regions[index].size && i < (field->rows + 2) * field->stride; i++)
        if (field->blocks[i].state == FIRST_REGION + index) {
            field->blocks[i].state = UNCLAIMED;
            field->blocks[i].ink = UINT8_MAX;
        }
    regions[index] = (Region){0};
}

static bool covers(const Field *field, Side side, int state) {
    int covered = 0;
    for (int i = 0; i < side_length(field, side); i++)
        covered += field->blocks[side_block(field, side, i, 0)].state == state;
    return 5 * covered >= 4 * side_length(field, side);
}

static void find_regions(Field *field, Region *regions) {
    for (Side side = 0; side < SIDES; side++) {
        Region region;
        int32_t seed = start_region(field, side, &region);
        if (!seed || field->blocks[seed].state != UNCLAIMED) continue;
        field->blocks[seed].shade = field->blocks[seed].mean;
        grow_region(field, seed, (uint8_t)(FIRST_REGION + side), &region);
        for (Side other = 0; other < SIDES; other++)
            region.sides |= covers(field, other, FIRST_REGION + (int)side) << other;
        regions[side] = region;
        if (!region.sides) release_region(field, regions, (int)side);
    }
}

static int middle_shade(const Region *region) {
    return (region->shade.darkest + region->shade.lightest) / 2;
}

/* Where a bed shows on only some sides, the paper reaches the others. It is the region that holds the print, or else
 * the largest, and it is kept whole as it would be with a bed all round. */
static void release_paper(Field *field, Region *regions) {
    Region paper = {0};
    for (int i = 0; i < SIDES; i++)
        if (regions[i].size + (int64_t)8 * regions[i].contacts > paper.size + (int64_t)8 * paper.contacts)
            paper = regions[i];
    bool is_bed[SIDES];
    bool has_bed = false;
    for (int i = 0; i < SIDES; i++) {
        int shade = middle_shade(&regions[i]);
        is_bed[i] = regions[i].size &&
                    (shade < paper.shade.darkest - paper.most_step || shade > paper.shade.lightest + paper.most_step);
        has_bed |= is_bed[i];
    }
    for (int i = 0; has_bed && i < SIDES; i++)
        if (!is_bed[i]) release_region(field, regions, i);
}

/* The brightness of the paper, if most of the unclaimed blocks show some, and otherwise -1. */
static int paper_level(const Field *field) {
    size_t count = 0;
    for (int32_t i = 0; i < (field->rows + 2) * field->stride; i += 13)
        if (field->blocks[i].state == UNCLAIMED) field->values[count++] = field->blocks[i].high;
    if (!count) return -1;
    int median = value_of_rank(field->values, count, count / 2);
    size_t alike = 0;
    for (size_t i = 0; i < count; i++) alike += abs(field->values[i] - median) <= 16 * field->level;
    return 3 * alike >= 2 * count ? median : -1;
}

/* A smooth part of a photograph, such as its sky, is no border: it is uneven, does not go all round, and meets no
 * paper. */
static void release_scenery(Field *field, Region *regions) {
    for (int i = 0; i < SIDES; i++) {
        const Region *region = &regions[i];
        bool even = region->shade.lightest - region->shade.darkest <= 2 * region->most_step;
        if (!even && region->sides != (1 << SIDES) - 1 && paper_level(field) < 0) release_region(field, regions, i);
    }
}

/* Blocks that touch. They are the first `count` of the field's queue. */
typedef struct {
    int32_t count;
    int64_t ink;
    int contrast;
} Mark;

static Mark gather_mark(Field *field, int32_t start, uint8_t from, uint8_t to) {
    const int stride = field->stride;
    const int steps[] = {-1, 1, -stride - 1, -stride, -stride + 1, stride - 1, stride, stride + 1};
    Mark mark = {.count = 1};
    field->queue[0] = start;
    field->blocks[start].state = to;
    for (int32_t next = 0; next < mark.count; next++) {
        int32_t at = field->queue[next];
        mark.ink += field->blocks[at].ink;
        mark.contrast = (int)max64(mark.contrast, contrast_of(&field->blocks[at]));
        for (int i = 0; i < 8; i++) {
            if (field->blocks[at + steps[i]].state != from) continue;
            field->blocks[at + steps[i]].state = to;
            field->queue[mark.count++] = at + steps[i];
        }
    }
    return mark;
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

static void find_print(Field *field, const Shape *picture, int tolerance, Border *border) {
    for (int32_t start = 0; start < (field->rows + 2) * field->stride; start++) {
        if (field->blocks[start].state != UNCLAIMED) continue;
        Mark mark = gather_mark(field, start, UNCLAIMED, PRINT);
        if (mark.ink < border->dust) {
            gather_mark(field, start, PRINT, DUST);
            continue;
        }
        for (int32_t i = 0; mark.contrast < 2 * tolerance && i < mark.count; i++) {
            int x = field->queue[i] % field->stride - 1;
            int y = field->queue[i] / field->stride - 1;
            keep_round_faint_print(picture, x, y, border);
        }
    }
}

/* The plain inside of a sheet is no print, and nor is its edge. Paper that print encloses has the border's shade. */
static bool is_near_print(const Field *field, int x, int y, int tolerance) {
    int shade = field->blocks[(y + 1) * field->stride + x + 1].shade;
    bool near = false;
    for (int64_t v = max64(y - 3, 0); v <= min64(y + 3, field->rows - 1); v++)
        for (int64_t u = max64(x - 3, 0); u <= min64(x + 3, field->columns - 1); u++) {
            const Block *block = &field->blocks[(v + 1) * field->stride + u + 1];
            if (block->state != PRINT) continue;
            bool is_plain = block->ink == UINT8_MAX && block->high - block->low <= 2 * tolerance;
            if (is_plain && abs(block->mean - shade) > tolerance / 2) return false;
            near |= llabs(u - x) <= 2 && llabs(v - y) <= 2;
        }
    return near;
}

/* Whether a block on the outline of a mark is faint, and all beside it, as where a stroke fades away. */
static bool is_faint_outline(const Field *field, const Block *block, int tolerance) {
    if (block->ink == UINT8_MAX) return false;
    for (int i = 0; i < 9; i++)
        if (contrast_of(block + (ptrdiff_t)(i / 3 - 1) * field->stride + i % 3 - 1) >= 3 * tolerance) return false;
    return true;
}

/* A small mark near print may be a dash beside a page number, or a full stop after a wide space. */
static bool is_small_print(const Field *field, const Block *block, int x, int y, const Border *border) {
    return !border->is_dark_bed && block->state == DUST && block->ink >= max64(border->dust / 4, 12) &&
           is_near_print(field, x, y, border->shades[SIDE_TOP].tolerance);
}

static void measure_row(const Field *field, const Shape *picture, int y, Border *border) {
    const Block *row = field->blocks + (ptrdiff_t)(y + 1) * field->stride + 1;
    int tolerance = border->shades[SIDE_TOP].tolerance;
    BlockRun content = {0};
    for (int x = 0; x < field->columns; x++) {
        if (row[x].state == PRINT) {
            if (row[x - 1].state != PRINT || row[x + 1].state != PRINT)
                keep_block(picture, border->block, x, y, border->depths);
            if (!border->is_dark_bed && is_faint_outline(field, &row[x], tolerance) &&
                is_near_print(field, x, y, tolerance))
                keep_round_faint_print(picture, x, y, border);
        } else if (is_small_print(field, &row[x], x, y, border)) {
            keep_block(picture, border->block, x, y, border->limits);
        } else {
            continue;
        }
        content = (BlockRun){content.end ? content.first : x, x + 1};
    }
    border->content[y] = content;
}

/* A narrow strip along one side is the shadow or the bed beside a blank sheet. */
static bool is_only_a_shadow(const Shape *picture, const int *depths) {
    int64_t width = picture->width - depths[SIDE_LEFT] - depths[SIDE_RIGHT];
    int64_t height = picture->height - depths[SIDE_TOP] - depths[SIDE_BOTTOM];
    if (8 * width < picture->width && 2 * height > picture->height) return !depths[SIDE_LEFT] || !depths[SIDE_RIGHT];
    return 8 * height < picture->height && 2 * width > picture->width && (!depths[SIDE_TOP] || !depths[SIDE_BOTTOM]);
}

/* Whether a dark mark lies along the side at this place, with the border close behind it. */
static bool has_dark_strip(const Field *field, Side side, int along) {
    enum { SIDE_TO_WIDEST_STRIP = 16 };
    const Block *outermost = &field->blocks[side_block(field, side, along, 0)];
    if (outermost->state != PRINT) return false;
    for (int depth = 1; depth * SIDE_TO_WIDEST_STRIP <= min64(field->columns, field->rows); depth++) {
        const Block *block = &field->blocks[side_block(field, side, along, depth)];
        if (block->state >= FIRST_REGION) return 4 * outermost->low < 3 * block->shade;
    }
    return false;
}

/* A bed that is too narrow for a region looks like print, and the paper like the border. */
static bool shows_narrow_bed(const Field *field) {
    enum { SIDE_TO_SHORTEST_STRIP = 4 };
    for (Side side = 0; side < SIDES; side++)
        for (int along = 0, run = 0; along < side_length(field, side); along++) {
            run = has_dark_strip(field, side, along) ? run + 1 : 0;
            if (run * SIDE_TO_SHORTEST_STRIP >= side_length(field, side)) return true;
        }
    return false;
}

static void find_content(Field *field, const Shape *picture, const Region *regions, Border *border) {
    const Region *largest = &regions[0];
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
    border->is_dark_bed = 3 * (int64_t)sheet > largest->size && paper_level(field) > 2 * largest->shade.lightest;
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

static Border unknown_border(const Field *field, const Shape *picture) {
    Border border = {.block = field->side, .dust = dust_for(picture), .level = field->level};
    for (Side side = 0; side < SIDES; side++) border.limits[side] = INT32_MAX;
    return border;
}

bool border_find(const BlockGrid *grid, const Shape *picture, Border *border, Error *error) {
    if (field_blocks(picture) > INT32_MAX) return FAIL(error, "the image is too large to trim");
    size_t count = (size_t)field_blocks(picture);
    Field field = {.blocks = allocate(count * sizeof *field.blocks, error),
                   .queue = allocate(count * sizeof *field.queue, error),
                   .values = allocate(count * sizeof *field.values, error),
                   .columns = grid->columns,
                   .rows = grid->rows,
                   .stride = grid->columns + 2,
                   .side = grid->block_width,
                   .last_width = (int)((picture->width - 1) % grid->block_width + 1),
                   .last_height = (int)((picture->height - 1) % grid->block_height + 1)};
    bool ok = field.blocks && field.queue && field.values;
    if (ok) {
        fill_field(&field, grid, picture);
        *border = unknown_border(&field, picture);
        Region regions[SIDES] = {0};
        find_regions(&field, regions);
        release_paper(&field, regions);
        release_scenery(&field, regions);
        find_content(&field, picture, regions, border);
        if (border->found && !border->blank && shows_narrow_bed(&field)) *border = unknown_border(&field, picture);
    }
    free(field.blocks);
    free(field.queue);
    free(field.values);
    return ok;
}
