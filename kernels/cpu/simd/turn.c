/* Bilinear rotation. A row of the result crosses the input in a straight line. So it has one run of pixels whose
 * sources are all inside, which vectors make; then a few on either side that blend with the background; and then
 * background. */
#include "kernels/math/turn.h"

#include "kernels/cpu/simd/background.h"

typedef struct {
    int64_t left, right; /* the columns from `left` to `right` - 1, or none if `right` is no greater */
} Columns;

/* Of some columns, those whose multiple of `slope`, rounded as a column term is, lies from `low` to `high` - 1. */
static Columns columns_between(Columns columns, int64_t slope, int64_t low, int64_t high) {
    const int64_t step = 1 << (TURN_FRACTION_BITS - TURN_STEP_BITS);
    int64_t least = low * step - step / 2;
    int64_t most = high * step - step / 2 - 1;
    if (!slope) return least <= 0 && most >= 0 ? columns : (Columns){0, 0};
    int64_t first = divide_up(max64(slope > 0 ? least : -most, 0), llabs(slope));
    int64_t end = divide_up(max64((slope > 0 ? most : -least) + 1, 0), llabs(slope));
    return (Columns){max64(columns.left, first), min64(columns.right, end)};
}

/* The columns of row y whose top left corners lie in these columns and rows of the input. */
static Columns columns_from(const Stage *stage, int64_t y, Columns across, Rows down) {
    const Turn *turn = &stage->turn;
    TurnPlace row = turn_row_term(turn, y);
    Columns found = {0, stage->out.width};
    found = columns_between(found, turn->cosine, across.left * TURN_STEPS - row.x, across.right * TURN_STEPS - row.x);
    found = columns_between(found, -turn->sine, down.top * TURN_STEPS - row.y, down.bottom * TURN_STEPS - row.y);
    return found.left < found.right ? found : (Columns){0, 0};
}

/* Calls function(arguments..., channels, size) with both as constants. */
#define BY_PIXEL(shape, function, ...)                                                                                 \
    ((shape)->channels == 1   ? BY_SIZE(shape, function, __VA_ARGS__, 1)                                               \
     : (shape)->channels == 2 ? BY_SIZE(shape, function, __VA_ARGS__, 2)                                               \
     : (shape)->channels == 3 ? BY_SIZE(shape, function, __VA_ARGS__, 3)                                               \
                              : BY_SIZE(shape, function, __VA_ARGS__, 4))

INLINE void turn_pixels(const StageTask *task, int64_t y, Columns columns, int channels, int size) {
    (void)size;
    for (int64_t x = columns.left; x < columns.right; x++) turn_pixel(task, x, y, channels);
}

static void turn_singly(const StageTask *task, int64_t y, Columns columns) {
    BY_PIXEL(&task->stage.in, turn_pixels, task, y, columns);
}

/* Makes all of a row but the columns that are `done`. */
static void complete_row(const StageTask *task, Background background, int64_t y, Columns done) {
    const Stage *stage = &task->stage;
    Columns touching = columns_from(stage, y, (Columns){-1, stage->in.width}, (Rows){-1, stage->in.height});
    if (done.left == done.right) done = (Columns){touching.left, touching.left};
    uint8_t *out = band_row(&task->out, y);
    fill_background(background, out, 0, touching.left);
    turn_singly(task, y, (Columns){touching.left, done.left});
    turn_singly(task, y, (Columns){done.right, touching.right});
    fill_background(background, out, touching.right, stage->out.width);
}

#ifdef X86
#include "kernels/cpu/simd/turn_shuffles.h"
#include "kernels/cpu/simd/turn_weighted.h"

/* The result is made in tiles, whose sources stay in the cache. */
enum {
    TILE_ROWS = 64,
    TILE_VECTORS = 32,     /* across, at the most */
    TILE_SOURCE_ROWS = 96, /* that a row of a tile crosses, roughly and at the most */
};

typedef struct {
    Rows rows;
    const Columns *inside; /* for each row, the columns that have all their sources in the band */
    int64_t left, vectors;
} TurnTile;

typedef struct {
    VectorTerms vectors[TILE_VECTORS];
    TurnPlace origin; /* is no greater than any term */
    /* By how much the least term of each piece exceeds that, and the term of each pixel if there is alpha. */
    uint32_t piece_x[TILE_VECTORS * PIECES], piece_y[TILE_VECTORS * PIECES];
    uint32_t pixel_x[TILE_VECTORS * WORDS / 2 + LANES], pixel_y[TILE_VECTORS * WORDS / 2 + LANES];
} TileTerms;

/* The terms rise or fall steadily, so the least of some columns is at one of their ends. */
INLINE TurnPlace least_term(const Turn *turn, int64_t left, int64_t columns) {
    return (TurnPlace){turn_column_term(turn, left + (turn->cosine < 0) * (columns - 1)).x,
                       turn_column_term(turn, left + (turn->sine > 0) * (columns - 1)).y};
}

/* Lists the least terms of `count` runs of `length` columns each, less the origin. */
INLINE void list_terms(Turn turn, int64_t left, int64_t count, int64_t length, TurnPlace origin, uint32_t *restrict x,
                       uint32_t *restrict y) {
    for (int64_t i = 0; i < count; i++) {
        TurnPlace least = least_term(&turn, left + i * length, length);
        x[i] = (uint32_t)(least.x - origin.x);
        y[i] = (uint32_t)(least.y - origin.y);
    }
}

INLINE void find_terms(const Turn *turn, const TurnPlan *plan, const TurnTile *tile, TileTerms *terms, int channels,
                       int size) {
    int64_t pixels = vector_pixels(channels, size);
    terms->origin = least_term(turn, tile->left, tile->vectors * pixels);
    for (int64_t i = 0; i < tile->vectors; i++) terms->vectors[i] = vector_terms(turn, plan, tile->left + i * pixels);
    list_terms(*turn, tile->left, round_up(tile->vectors * PIECES, LANES), piece_pixels(channels, size), terms->origin,
               terms->piece_x, terms->piece_y);
    if (channels % 2 == 0)
        list_terms(*turn, tile->left, tile->vectors * pixels, 1, terms->origin, terms->pixel_x, terms->pixel_y);
}

/* Makes a row's vectors from `first` to `end` - 1, or stops at one that alpha must weigh. Returns where it stopped. */
INLINE int64_t turn_unweighted(const Band *in, const TurnPlan *plan, const TileTerms *terms, TurnPlace row,
                               int64_t first, int64_t end, uint8_t *restrict out, int source_rows, int channels,
                               int size) {
    int bytes = channels * size;
    int64_t vector_bytes = vector_pixels(channels, size) * bytes;
    TurnPlace origin = {terms->origin.x + row.x, terms->origin.y + row.y};
    _Alignas(VECTOR_BYTES) int64_t offsets[TILE_VECTORS * PIECES];
    for (int64_t i = 0; i < round_up(end * PIECES, LANES); i++)
        offsets[i] = source_offset(in, origin, terms->piece_x[i], terms->piece_y[i], bytes);
    Band band = *in; /* the bytes that are written cannot alias this copy */
    for (int64_t i = first; i < end; i++) {
        SlotCorners corners = pick_corners(plan, &terms->vectors[i], row, &band, offsets + i * PIECES, source_rows);
        if (channels % 2 == 0 && !are_opaque(plan, &corners)) return i;
        store_slots(plan, blend_slots(corners, size), out + i * vector_bytes, channels, size);
    }
    return end;
}

/* Makes a row's vectors from `first` to `end` - 1. The commonest numbers of source rows are given as constants. */
INLINE void turn_run(const Band *in, const TurnPlan *plan, const TileTerms *terms, TurnPlace row, int64_t first,
                     int64_t end, uint8_t *out, int channels, int size) {
    int64_t done;
    if (piece_pixels(channels, size) == 1)
        done = turn_unweighted(in, plan, terms, row, first, end, out, 2, channels, size);
    else if (piece_pixels(channels, size) == 2 || plan->source_rows == FEWEST_SOURCE_ROWS)
        done = turn_unweighted(in, plan, terms, row, first, end, out, FEWEST_SOURCE_ROWS, channels, size);
    else
        done = turn_unweighted(in, plan, terms, row, first, end, out, plan->source_rows, channels, size);
    if (channels % 2) return;
    int64_t pixels = vector_pixels(channels, size);
    TurnPlace origin = {terms->origin.x + row.x, terms->origin.y + row.y};
    for (int64_t x = done * pixels; x < end * pixels; x += MOST_WEIGHTED_PIXELS) {
        turn_weighted(in, origin, terms->pixel_x + x, terms->pixel_y + x, min64(end * pixels - x, MOST_WEIGHTED_PIXELS),
                      out + x * channels * size, channels, size);
    }
}

/* The part of the input that surrounds the sources of a tile. */
typedef struct {
    Rows rows;
    int64_t first_byte, bytes;
} SourceBox;

static SourceBox source_box(const StageTask *task, Rows rows, int64_t left, int64_t width) {
    const Turn *turn = &task->stage.turn;
    TurnPlace low = least_term(turn, left, width);
    TurnPlace top = turn_row_term(turn, rows.top);
    TurnPlace bottom = turn_row_term(turn, rows.bottom - 1);
    TurnPlace reach = turn_column_term(turn, width);
    int64_t x = (low.x + min64(top.x, bottom.x)) >> TURN_STEP_BITS;
    int64_t y = (low.y + min64(top.y, bottom.y)) >> TURN_STEP_BITS;
    int64_t across = ((llabs(reach.x) + llabs(top.x - bottom.x)) >> TURN_STEP_BITS) + 2;
    int64_t down = ((llabs(reach.y) + llabs(top.y - bottom.y)) >> TURN_STEP_BITS) + 2;
    int64_t size = pixel_bytes(&task->stage.in);
    return (SourceBox){{max64(y, task->in.rows.top), min64(y + down, task->in.rows.bottom)}, x * size, across * size};
}

/* Makes those of a tile's vectors that are wholly inside. Meanwhile it may prefetch for the tile to its right. */
INLINE void turn_vectors(const StageTask *task, const TurnPlan *plan, const TurnTile *tile, bool prefetching,
                         int channels, int size) {
    const Turn *turn = &task->stage.turn;
    int64_t pixels = vector_pixels(channels, size);
    int64_t bytes = channels * size;
    int64_t width = tile->vectors * pixels;
    TileTerms terms;
    find_terms(turn, plan, tile, &terms, channels, size);
    SourceBox next = prefetching ? source_box(task, tile->rows, tile->left + width, width) : (SourceBox){0};
    int64_t share = prefetching ? divide_up(row_count(next.rows), row_count(tile->rows)) : 0;
    for (int64_t y = tile->rows.top; y < tile->rows.bottom; y++) {
        uint8_t *out = band_row(&task->out, y) + tile->left * bytes;
        for (int64_t i = 0; i < share && next.rows.top < next.rows.bottom; i++)
            prefetch_bytes(band_row(&task->in, next.rows.top++), next.first_byte, next.bytes + CACHE_LINE - 1);
        if (prefetching) prefetch_bytes(out, width * bytes, width * bytes);
        Columns inside = tile->inside[y - tile->rows.top];
        int64_t first = divide_up(max64(inside.left - tile->left, 0), pixels);
        int64_t end = clamp64(inside.right - tile->left, 0, width) / pixels;
        if (first < end) turn_run(&task->in, plan, &terms, turn_row_term(turn, y), first, end, out, channels, size);
    }
}

static void turn_tile(const StageTask *task, const TurnPlan *plan, const TurnTile *tile, bool prefetching) {
    BY_PIXEL(&task->stage.in, turn_vectors, task, plan, tile, prefetching);
}

static void turn_rows(const StageTask *task, const TurnPlan *plan, Background background, Rows rows) {
    const Stage *stage = &task->stage;
    int64_t pixels = vector_pixels(stage->in.channels, sample_bytes(&stage->in));
    Rows sources = {task->in.rows.top, task->in.rows.bottom - plan->source_rows + 1};
    Columns inside[TILE_ROWS];
    Columns all = {stage->out.width, 0};
    for (int64_t y = rows.top; y < rows.bottom; y++) {
        Columns run = columns_from(stage, y, (Columns){0, stage->in.width - 1}, sources);
        if (run.right - run.left < pixels)
            run = (Columns){0, 0};
        else
            all = (Columns){min64(all.left, run.left), max64(all.right, run.right)};
        inside[y - rows.top] = run;
    }
    int64_t rows_of_vector = (llabs(stage->turn.sine) * pixels >> TURN_FRACTION_BITS) + 1;
    int64_t vectors = clamp64(TILE_SOURCE_ROWS / rows_of_vector / 4 * 4, 4, TILE_VECTORS);
    for (int64_t left = all.left; left + pixels <= all.right; left += vectors * pixels)
        turn_tile(task, plan, &(TurnTile){rows, inside, left, min64(vectors, (all.right - left) / pixels)}, true);
    for (int64_t y = rows.top; y < rows.bottom; y++) {
        const Columns *run = &inside[y - rows.top];
        /* Where an end of the run is not that of a vector, one more vector overlaps the next. */
        if (run->left < run->right && (run->left - all.left) % pixels)
            turn_tile(task, plan, &(TurnTile){{y, y + 1}, run, run->left, 1}, false);
        if (run->left < run->right && (run->right - all.left) % pixels)
            turn_tile(task, plan, &(TurnTile){{y, y + 1}, run, run->right - pixels, 1}, false);
        complete_row(task, background, y, *run);
    }
}

static void turn_band(const StageTask *task, Background background) {
    TurnPlan plan = turn_plan(&task->stage);
    Rows rows = task->out.rows;
    int64_t height = divide_up(row_count(rows), divide_up(row_count(rows), TILE_ROWS));
    for (int64_t top = rows.top; top < rows.bottom; top += height)
        turn_rows(task, &plan, background, (Rows){top, min64(top + height, rows.bottom)});
}
#else
static void turn_band(const StageTask *task, Background background) {
    for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y++)
        complete_row(task, background, y, (Columns){0, 0});
}
#endif

void run_turn(const StageTask *task, Scratch *scratch) {
    /* A blend that is fully transparent is black. */
    static const uint32_t TRANSPARENT[MAX_CHANNELS] = {0};
    const Stage *stage = &task->stage;
    const uint32_t *colour = stage->turn.background;
    bool is_transparent = has_alpha(&stage->in) && !colour[stage->in.channels - 1];
    Background background = background_of(&stage->out, is_transparent ? TRANSPARENT : colour, scratch);
    if (scratch->base && row_count(task->out.rows)) turn_band(task, background);
}
