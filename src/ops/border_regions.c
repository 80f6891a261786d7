/* From each side, a region grows over the blocks that are plain and about as bright as their neighbours, so it follows
 * shading but stops at an edge. If the regions differ, one is the paper, and only the others are border. */
#include "ops/border_regions.h"

#include <stdlib.h>

#include "ops/ranks.h"

/* The range that so many quarters of the blocks in a line do not exceed. */
static int quartile_range(const BlockField *field, Side side, int depth, size_t quarters) {
    int length = side_length(field, side);
    for (int i = 0; i < length; i++) {
        int32_t block = side_block(field, side, i, depth);
        field->values[i] = (uint16_t)(range_of(field, block));
    }
    return value_of_rank(field->values, (size_t)length, (size_t)(length - 1) * quarters / 4);
}

/* Faint writing that runs off a side has the range of coarse noise. But noise reaches as far above a block's mean as
 * below it, unless it is clipped at white. */
static bool has_faint_writing(const BlockField *field, Side side, int most_range) {
    int64_t below = 0;
    int64_t above = 0;
    for (int i = 0; i < side_length(field, side); i++) {
        int32_t block = side_block(field, side, i, 0);
        if (range_of(field, block) > most_range || field->high[block] > field->highest - 2 * field->level) continue;
        below += field->mean[block] - field->low[block];
        above += field->high[block] - field->mean[block] + field->level;
    }
    return 5 * below > 7 * above;
}

/* Sets a region's tolerances from its side, and returns a typical block there, or 0 if the side is not plain. */
static int32_t start_region(const BlockField *field, Side side, BorderRegion *region) {
    int noise = quartile_range(field, side, 0, 2);
    if (noise && (field->rows < 3 || field->columns < 3)) return 0;
    /* If the next blocks are much plainer, these hold the edge of a thin border. */
    if (noise > UINT16_MAX / 4 || noise > 2 * quartile_range(field, side, 1, 1) + 2 * field->level) return 0;
    int length = side_length(field, side);
    size_t plain = 0;
    for (int i = 0; i < length; i++) {
        int32_t block = side_block(field, side, i, 0);
        if (range_of(field, block) <= noise) field->values[plain++] = field->mean[block];
    }
    int mean = value_of_rank(field->values, plain, plain / 2);
    int32_t seed = 0;
    int exact = 0;
    for (int i = 0; i < length; i++) {
        int32_t block = side_block(field, side, i, 0);
        if (field->mean[block] == mean && range_of(field, block) <= noise) seed = block;
        exact += field->low[block] == mean && field->high[block] == mean;
    }
    int slack = 5 * exact >= 4 * length ? 0 : 2 * field->level;
    *region = (BorderRegion){.noise = noise,
                             .most_range = noise * 7 / 5 + slack,
                             .most_step = (int)max64(noise / 8, slack),
                             .shade = {mean, mean, noise * 4 / 5 + slack}};
    return has_faint_writing(field, side, region->most_range) ? 0 : seed;
}

/* A last block is filled up with copies of the edge, which magnifies dust there, so it counts for less. */
static int counted_length(const BlockField *field, int length) {
    return length == field->side ? length : (length + 1) / 2;
}

/* How many pixels of the block's greatest contrast would make its mean, or its strokes, differ so from the border's. */
static uint8_t ink_of(const BlockField *field, const BorderRegion *region, int32_t block) {
    int change = (int)max64(abs(field->mean[block] - field->shade[block]) - region->noise / 32,
                            (field->strokes[block] - region->noise / 8) / 2);
    int contrast = (int)max64(contrast_of(field, block) - region->noise / 4, max64(change, 1));
    int width = field->state[block + 1] == OUTSIDE ? counted_length(field, field->last_width) : field->side;
    int height =
        field->state[block + field->stride] == OUTSIDE ? counted_length(field, field->last_height) : field->side;
    return (uint8_t)clamp64((change * width * height + contrast / 2) / contrast, 0, UINT8_MAX);
}

static void grow_region(BlockField *field, int32_t seed, uint8_t state, BorderRegion *region) {
    enum { SPECK = 2 }; /* so many pixels in a block are noise, however dark */
    const int steps[] = {-1, 1, -field->stride, field->stride};
    field->state[seed] = state;
    field->queue[0] = seed;
    int32_t count = 1;
    for (int32_t next = 0; next < count; next++) {
        int32_t at = field->queue[next];
        uint16_t shade = field->shade[at];
        if (shade < region->shade.darkest) region->shade.darkest = shade;
        if (shade > region->shade.lightest) region->shade.lightest = shade;
        for (int i = 0; i < 4; i++) {
            int32_t block = at + steps[i];
            if (field->state[block] != UNCLAIMED) continue;
            bool plain =
                range_of(field, block) <= region->most_range && abs(field->mean[block] - shade) <= region->most_step;
            field->shade[block] = plain ? field->mean[block] : shade;
            if (!plain) field->ink[block] = ink_of(field, region, block);
            if (!plain && field->ink[block] > SPECK) {
                region->contacts++;
                continue;
            }
            field->state[block] = state;
            field->queue[count++] = block;
        }
    }
    region->size = count;
    if (!region->noise && region->shade.darkest == region->shade.lightest) region->shade.tolerance = 0;
}

/* Makes the blocks of a region unclaimed again. */
static void release_region(BlockField *field, BorderRegion *regions, int index) {
    for (int32_t i = 0; regions[index].size && i < field->count; i++)
        if (field->state[i] == FIRST_REGION + index) {
            field->state[i] = UNCLAIMED;
            field->ink[i] = UINT8_MAX;
        }
    regions[index] = (BorderRegion){0};
}

static bool covers(const BlockField *field, Side side, int state) {
    int covered = 0;
    for (int i = 0; i < side_length(field, side); i++) covered += field->state[side_block(field, side, i, 0)] == state;
    return 5 * covered >= 4 * side_length(field, side);
}

static void grow_regions(BlockField *field, BorderRegion *regions) {
    for (Side side = 0; side < SIDES; side++) {
        BorderRegion region;
        int32_t seed = start_region(field, side, &region);
        if (!seed || field->state[seed] != UNCLAIMED) continue;
        field->shade[seed] = field->mean[seed];
        grow_region(field, seed, (uint8_t)(FIRST_REGION + side), &region);
        for (Side other = 0; other < SIDES; other++)
            region.sides |= covers(field, other, FIRST_REGION + (int)side) << other;
        regions[side] = region;
        if (!region.sides) release_region(field, regions, (int)side);
    }
}

static int middle_shade(const BorderRegion *region) {
    return (region->shade.darkest + region->shade.lightest) / 2;
}

/* Where a bed shows on only some sides, the paper reaches the others. It is the region that holds the print, or else
 * the largest, and it is kept whole as it would be with a bed all round. */
static void release_paper(BlockField *field, BorderRegion *regions) {
    BorderRegion paper = {0};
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

/* A smooth part of a photograph, such as its sky, is no border: it is uneven, does not go all round, and meets no
 * paper. */
static void release_scenery(BlockField *field, BorderRegion *regions) {
    for (int i = 0; i < SIDES; i++) {
        const BorderRegion *region = &regions[i];
        bool even = region->shade.lightest - region->shade.darkest <= 2 * region->most_step;
        if (!even && region->sides != (1 << SIDES) - 1 && field_paper_level(field) < 0)
            release_region(field, regions, i);
    }
}

void border_regions_find(BlockField *field, BorderRegion regions[SIDES]) {
    for (Side side = 0; side < SIDES; side++) regions[side] = (BorderRegion){0};
    grow_regions(field, regions);
    release_paper(field, regions);
    release_scenery(field, regions);
}
