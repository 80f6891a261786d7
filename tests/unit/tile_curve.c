/* CLAHE's curves are the same on every instruction set, and for sums of either size. */
#include "ops/tile_curve.h"

#include <string.h>

#include "kernels/cpu/isa.h"
#include "tests/unit/check.h"

enum { MOST_LEVELS = 65536, MOST_SLICES = 3 };

ISA_TABLES(TileCurveLoops, tile_curve_loops);

static TileCount counts[MOST_SLICES * MOST_LEVELS];
static uint64_t working[MOST_LEVELS];
static uint16_t expected[MOST_LEVELS], curve[MOST_LEVELS];

static TileHistogram random_tile(uint64_t *seed) {
    static const uint32_t MAXVALS[] = {1, 100, 255, 1000, 4095, 65534, 65535};
    TileHistogram tile = {.counts = counts,
                          .slice_stride = MOST_LEVELS,
                          .slices = (int)random_between(seed, 1, MOST_SLICES),
                          .maxval = MAXVALS[random_between(seed, 0, COUNT_OF(MAXVALS) - 1)],
                          .clip = (double)random_between(seed, 0, 8) / 2};
    memset(counts, 0, sizeof counts);
    int64_t most_at_once = (int64_t)1 << random_between(seed, 0, 20);
    for (int64_t left = random_between(seed, 0, 2000); left; left--) {
        int64_t pixels = random_between(seed, 1, most_at_once);
        int64_t slice = random_between(seed, 0, tile.slices - 1);
        counts[slice * MOST_LEVELS + random_between(seed, 0, tile.maxval)] += (TileCount)pixels;
        tile.pixels += pixels;
    }
    return tile;
}

static void test_random_tile(uint64_t *seed) {
    TileHistogram tile = random_tile(seed);
    TileHistogram huge = tile;
    huge.pixels = INT64_MAX;
    tile_curve_loops[ISA_BASE]->make(&huge, working, expected);
    for (Isa isa = ISA_BASE; isa < ISA_COUNT && isa <= isa_supported(); isa++) {
        tile_curve_loops[isa]->make(&tile, working, curve);
        CHECK(!memcmp(curve, expected, (tile.maxval + 1) * sizeof *curve), "%s, maxval %u", isa_name(isa), tile.maxval);
    }
}

static void test_more_pixels_than_32_bits_count(void) {
    static const TileCount HALVES[] = {1u << 31, 0, 0, 0, 1u << 31, 0, 0, 0, 0, 0, 0, 1u << 31};
    TileHistogram tile = {.counts = HALVES, .slice_stride = 4, .slices = 3, .pixels = (int64_t)3 << 31, .maxval = 3};
    tile_curve_loops[isa_supported()]->make(&tile, working, curve);
    CHECK(!memcmp(curve, (uint16_t[]){2, 2, 2, 3}, 4 * sizeof *curve), "it starts at %u", curve[0]);
}

int main(void) {
    uint64_t seed = (uint64_t)setting("SEED", 1);
    for (int64_t i = 0; i < setting("CASES", 200); i++) test_random_tile(&seed);
    test_more_pixels_than_32_bits_count();
    return 0;
}
