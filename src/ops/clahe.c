/* Contrast-limited adaptive histogram equalization. A device counts the brightness in each tile, the host makes a curve
 * of each histogram, and the device blends the curves. The tiles, the clipping and the rounding follow OpenCV's rules,
 * so that a model that was trained on its results can be given ours. */
#include <math.h>
#include <string.h>

#include "kernels/cpu/isa.h"
#include "ops/op.h"
#include "ops/tile_curve.h"

enum { CLIP, TILES };

/* A tile has a count for every level, so 16 bits allow 32 tiles a side. */
enum { MAX_TILES = 256, MAX_COUNTS = 1 << 26 };

/* A band of the summary needs all the rows of a slice, so tall tiles are cut into slices of about this size. A slice is
 * also at least SLICE_OVER_COUNTS times as large as its counts, which keeps the summary small beside the image. */
enum { SLICE_BYTES = 2 << 20, SLICE_OVER_COUNTS = 16 };

ISA_TABLES(TileCurveLoops, tile_curve_loops);

static TileHistogram histogram_of(const Analysis *analysis, const Band *summary, int across, int down) {
    const Stage *counting = analysis->context;
    const uint8_t *row = band_row(summary, (int64_t)down * counting->block.slices);
    return (TileHistogram){.counts = (const TileCount *)(row + across * tile_counts_bytes(&counting->in)),
                           .slice_stride = summary->stride / sizeof(TileCount),
                           .slices = counting->block.slices,
                           .pixels = (int64_t)counting->block.width * counting->block.height,
                           .maxval = counting->in.maxval,
                           .clip = analysis->argument};
}

static void store_byte_curve(const Stage *counting, int across, int down, const uint16_t *curve, uint8_t *table) {
    int tiles = counting->block.per_side;
    for (int row = down; row <= down + 1; row++)
        for (int column = across; column <= across + 1; column++)
            for (int corner = 0; corner < CELL_CORNERS; corner++) {
                if (tile_beside(column, corner % 2, tiles) != across || tile_beside(row, corner / 2, tiles) != down)
                    continue;
                uint8_t *cell = table + cell_start(column, row, tiles) * CELL_CORNERS;
                for (size_t level = 0; level <= counting->in.maxval; level++)
                    cell[level * CELL_CORNERS + corner] = (uint8_t)curve[level];
            }
}

static bool conclude(const Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error) {
    const Stage *counting = analysis->context;
    const Shape *shape = &counting->in;
    int tiles = counting->block.per_side;
    Buffer memory = {0};
    void *working = buffer_scratch(&memory, analysis->working_bytes, error);
    if (!working) return false;
    const TileCurveLoops *loops = tile_curve_loops[isa_chosen()];
    bool is_wide = sample_bytes(shape) == 2;
    uint16_t byte_curve[CELL_LEVELS];
    /* The curves of wide samples fill their table up to its spare end. */
    size_t filled = is_wide ? curve_start(0, tiles, tiles, shape->maxval) * sizeof(uint16_t) : 0;
    memset((uint8_t *)finding->table + filled, 0, analysis->table_bytes - filled);
    for (int down = 0; down < tiles; down++)
        for (int across = 0; across < tiles; across++) {
            TileHistogram tile = histogram_of(analysis, &measurement->summary, across, down);
            uint16_t *curve =
                is_wide ? (uint16_t *)finding->table + curve_start(across, down, tiles, shape->maxval) : byte_curve;
            loops->make(&tile, working, curve);
            if (!is_wide) store_byte_curve(counting, across, down, curve, finding->table);
        }
    buffer_free(&memory);
    return true;
}

static const Stage *add_tile_counts(Chain *chain, int tiles) {
    Shape image = chain->out;
    chain_gray(chain, bt601_weights);
    Stage *stage = chain_add(chain, STAGE_TILE_COUNTS, chain->out);
    /* Unless the tiles divide both sides, each side is extended, even one that they do divide. */
    bool extended = image.width % tiles || image.height % tiles;
    stage->block.width = (int32_t)(image.width / tiles + extended);
    stage->block.height = (int32_t)(image.height / tiles + extended);
    stage->block.per_side = tiles;
    int64_t slice_bytes = max64(SLICE_BYTES, (int64_t)tile_counts_bytes(&image) * SLICE_OVER_COUNTS * tiles);
    int64_t slices = divide_up(stage->block.height * (int64_t)row_bytes(&image), slice_bytes);
    stage->block.slices = (int32_t)min64(slices, stage->block.height);
    complete_tile_counts(stage);
    chain->out = stage->out;
    return stage;
}

static bool lower(Chain *chain, const Value *values, Error *error) {
    int tiles = (int)values[TILES].number;
    Shape out = chain_shaded(chain);
    if ((int64_t)tiles * tiles * (out.maxval + 1) > MAX_COUNTS)
        return FAIL(error, "an image with %u levels can have at most --tiles %d", out.maxval + 1,
                    (int)sqrt((double)MAX_COUNTS / (out.maxval + 1)));
    Stage *counting = chain_table(chain, sizeof *counting, error);
    if (!counting) return false;
    int start = chain->count;
    *counting = *add_tile_counts(chain, tiles);
    Analysis curves = {.argument = values[CLIP].number,
                       .context = counting,
                       .table_bytes = equalize_table_bytes(&out, tiles),
                       .working_bytes = tile_curve_working_bytes(out.maxval),
                       .conclude = conclude};
    const Finding *found;
    if (!chain_analyse_summary(chain, start, curves, &found, error)) return false;
    Stage *stage = chain_add(chain, STAGE_EQUALIZE, out);
    stage->block = counting->block;
    stage->table.data = found ? found->table : NULL;
    stage->table.bytes = curves.table_bytes;
    return true;
}

const Op op_clahe = {
    .name = "clahe",
    .suffix = "-clahe",
    .summary = "raise the local contrast: equalize the histogram of each tile",
    .examples = "gpuimg clahe photo.png\n"
                "gpuimg clahe --clip 4 --tiles 4 frames/ -o clear/\n",
    .params =
        {
            [CLIP] = {"clip", 0, PARAM_REAL, "F", "the limit on the gain in contrast; 0 for none", "2", 0, 65536},
            [TILES] = {"tiles", 0, PARAM_WHOLE, "N", "how many tiles across, and down", "8", 1, MAX_TILES},
        },
    .lower = lower,
};
