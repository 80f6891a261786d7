/* A new brightness for each pixel, from the curves of the four nearest tiles. The band is taken in spans of columns
 * that lie in one cell, so that a span's weights are worked out once and its curves stay in the cache. */
#include "kernels/math/equalize.h"

#include "kernels/cpu/simd/gray.h"

enum {
    SPAN_PIXELS = 2048,
    ROWS_AHEAD = 4,
    LEVELS_FOR_A_PIXEL = 6, /* joining the curves for so many levels costs what one pixel gains by it */
};

typedef struct {
    int64_t left, width;
    int cell;
    uint32_t *weights;       /* for each column */
    uint8_t *before, *after; /* the brightness of one row, unless the image is plain gray */
    /* For 16 bits: the curves of the cell's corners; and if `is_joined`, a copy with all four for each level in turn.
     */
    const uint16_t *curves[CELL_CORNERS];
    uint16_t *joined;
    bool is_joined;
    uint16_t *corners; /* what the curves give for each pixel of one row */
} Span;

/* For each lane, the 32 bits that start at that index of an array. This is a macro because the size of the array's
 * elements must be a constant even without optimisation. */
#if VECTOR_BYTES == 64
#define GATHER(array, indices, size) ((U32s)_mm512_i32gather_epi32((Native)(indices), array, size))
#elif VECTOR_BYTES == 32
#define GATHER(array, indices, size) ((U32s)_mm256_i32gather_epi32((const int *)(array), (Native)(indices), size))
#endif

#ifdef X86
/* Does equalized_byte in each lane. */
INLINE U32s equalize_lanes(const uint32_t *cell, U32s levels, U32s across_weights, uint32_t down_weight) {
    U32s corners = GATHER(cell, levels, sizeof *cell);
    /* The sums are exact, so it changes nothing to blend down first, where one multiply-add does two corners. */
    Native down = X86(set1_epi32)((int32_t)(down_weight << 16 | ((1u << weight_bits(1)) - down_weight)));
    U32s left = (U32s)X86(madd_epi16)((Native)(corners & 0x00FF00FF), down);
    U32s right = (U32s)X86(madd_epi16)((Native)((U16s)corners >> 8), down);
    int bits = weight_bits(1);
    return ((left << bits) + (right - left) * across_weights + (1u << (2 * bits - 1))) >> 2 * bits;
}
#endif

static void equalize_bytes(const Stage *stage, const Span *span, CellPlace down, const uint8_t *in, uint8_t *out) {
    const uint32_t *cell =
        (const uint32_t *)stage->table.data + cell_start(span->cell, down.cell, stage->block.per_side);
    const uint32_t *weights = span->weights;
    int64_t width = span->width;
#ifdef X86
    /* Whatever lies past the span is looked up too, which is safe since a cell has an entry for any byte. */
    for (int64_t x = 0; x < width; x += VECTOR_BYTES) {
        U32s parts[4];
        UNROLLED for (int k = 0; k < 4; k++) {
            int64_t at = x + k * LANES;
            parts[k] = equalize_lanes(cell, load_samples(in + at, 1), (U32s)load(weights + at), down.weight);
        }
        store_within(out + x, pack_samples(parts, 1), width - x);
    }
#else
    for (int64_t x = 0; x < width; x++) out[x] = (uint8_t)equalized_byte(cell[in[x]], weights[x], down.weight);
#endif
}

#ifdef X86
/* The blend_two of 16-bit samples, which lie side by side in each 64 bits from bit `shift` on. */
INLINE U64s blend_lanes_across(U64s corners, int shift, U64s weights) {
    U64s start = corners >> shift & 0xFFFF;
    U64s end = corners >> (shift + 16) & 0xFFFF;
    return (start << weight_bits(2)) + (U64s)X86(mul_epi32)((Native)(end - start), (Native)weights);
}

/* Does equalized_wide for LANES pixels, given the corners of each. */
INLINE U32s equalize_wide_lanes(const uint16_t *corners, const uint32_t *across_weights, uint32_t down_weight) {
    int bits = weight_bits(2);
    U64s halves[2];
    UNROLLED for (int k = 0; k < 2; k++) {
        U64s fours = (U64s)load(corners + k * LANES / 2 * CELL_CORNERS);
        U64s weights = load_lengthened(across_weights + k * LANES / 2);
        U64s top = blend_lanes_across(fours, 0, weights);
        U64s bottom = blend_lanes_across(fours, 32, weights);
        halves[k] = ((top << bits) + (bottom - top) * down_weight + ((uint64_t)1 << (2 * bits - 1))) >> 2 * bits;
    }
    return (U32s)order_packed(X86(packus_epi32)((Native)halves[0], (Native)halves[1]), 2);
}

/* The look-ups miss the first cache. In a loop of their own, many of them can wait at once. */
static void look_up_corners(const Span *span, const uint16_t *in, uint16_t *restrict corners) {
    if (span->is_joined) {
        for (int64_t x = 0; x < span->width; x++)
            memcpy(corners + x * CELL_CORNERS, span->joined + in[x] * CELL_CORNERS, CELL_CORNERS * sizeof *corners);
        return;
    }
    for (int64_t x = 0; x < span->width; x++) {
        UNROLLED for (int i = 0; i < CELL_CORNERS; i++) corners[x * CELL_CORNERS + i] = span->curves[i][in[x]];
    }
}

static void join_curves(const uint16_t *const *curves, size_t levels, uint16_t *restrict joined) {
    for (size_t level = 0; level < levels; level++) {
        UNROLLED for (int i = 0; i < CELL_CORNERS; i++) joined[level * CELL_CORNERS + i] = curves[i][level];
    }
}
#endif

/* Finds the curves for the span's rows from y on that lie in one cell. A pixel's four look-ups would each load a cache
 * line, so where there are enough pixels to repay it, the curves are joined for a single one. */
static void find_curves(const StageTask *task, Span *span, int64_t y) {
    const Stage *stage = &task->stage;
    int tiles = stage->block.per_side;
    uint64_t step = place_step(stage->block.height);
    int cell = cell_place(y, step, 2).cell;
    for (int i = 0; i < CELL_CORNERS; i++) {
        span->curves[i] =
            (const uint16_t *)stage->table.data + curve_start(tile_beside(span->cell, i % 2, tiles),
                                                              tile_beside(cell, i / 2, tiles), tiles, stage->in.maxval);
    }
#ifdef X86
    size_t levels = stage->in.maxval + 1;
    int64_t last = y + (int64_t)levels / LEVELS_FOR_A_PIXEL / span->width;
    span->is_joined = last < task->out.rows.bottom && cell_place(last, step, 2).cell == cell;
    if (span->is_joined) join_curves(span->curves, levels, span->joined);
#endif
}

static void equalize_wide(const Stage *stage, const Span *span, CellPlace down, const uint16_t *in, uint16_t *out) {
    const uint32_t *weights = span->weights;
    int64_t width = span->width;
#ifdef X86
    (void)stage;
    uint16_t *corners = span->corners;
    look_up_corners(span, in, corners);
    for (int64_t x = 0; x < width; x += 2 * LANES) {
        U32s parts[2];
        UNROLLED for (int k = 0; k < 2; k++) {
            int64_t at = x + k * LANES;
            parts[k] = equalize_wide_lanes(corners + at * CELL_CORNERS, weights + at, down.weight);
        }
        store_within(out + x, pack_samples(parts, 2), 2 * (width - x));
    }
#else
    for (int64_t x = 0; x < width; x++) {
        CellPlace across = {span->cell, weights[x]};
        out[x] =
            (uint16_t)equalized_wide(stage->table.data, stage->block.per_side, stage->in.maxval, across, down, in[x]);
    }
#endif
}

INLINE void equalize_line(const Stage *stage, const Span *span, CellPlace down, const uint8_t *in, uint8_t *out,
                          int size) {
    if (size == 1)
        equalize_bytes(stage, span, down, in, out);
    else
        equalize_wide(stage, span, down, (const uint16_t *)in, (uint16_t *)out);
}

INLINE void equalize_pixels(const Stage *stage, const Span *span, CellPlace down, const uint8_t *restrict in,
                            uint8_t *restrict out, int channels, int size) {
    static const Stage to_gray = {.kind = STAGE_GRAY,
                                  .weights = {BRIGHTNESS_OF_RED, BRIGHTNESS_OF_GREEN, BRIGHTNESS_OF_BLUE}};
    uint8_t *before = span->before;
    uint8_t *after = span->after;
    int64_t width = span->width;
    uint32_t maxval = stage->in.maxval;
    int64_t done = size == 1 && channels == 3 ? gray_vectors(&to_gray, in, before, width, channels) : 0;
    for (int64_t x = done; x < width; x++) {
        int64_t i = x * channels;
        uint32_t first = get(in, i, size);
        put(before, x, size, channels == 2 ? first : brightness(first, get(in, i + 1, size), get(in, i + 2, size)));
    }
    equalize_line(stage, span, down, before, after, size);
    for (int64_t x = 0; x < width; x++) {
        uint32_t old_level = get(before, x, size);
        uint32_t new_level = get(after, x, size);
        UNROLLED for (int c = 0; c < channels; c++) {
            bool is_alpha = channels % 2 == 0 && c == channels - 1;
            uint32_t sample = get(in, x * channels + c, size);
            put(out, x * channels + c, size,
                is_alpha ? sample : brightened_sample(sample, old_level, new_level, maxval));
        }
    }
}

INLINE void equalize_span(const StageTask *task, Span *span, int size) {
    const Stage *stage = &task->stage;
    int64_t pixel = pixel_bytes(&stage->in);
    uint64_t step = place_step(stage->block.height);
    int last_cell = 0;
    for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y++) {
        const uint8_t *in = band_row(&task->in, y) + span->left * pixel;
        uint8_t *out = band_row(&task->out, y) + span->left * pixel;
        prefetch_bytes(in, ROWS_AHEAD * (int64_t)task->in.stride, span->width * pixel);
        prefetch_bytes(out, ROWS_AHEAD * (int64_t)task->out.stride, span->width * pixel);
        CellPlace down = cell_place(y, step, size);
        if (size == 2 && (y == task->out.rows.top || down.cell != last_cell)) find_curves(task, span, y);
        last_cell = down.cell;
        switch (stage->in.channels) {
        case 1: equalize_line(stage, span, down, in, out, size); break;
        case 2: equalize_pixels(stage, span, down, in, out, 2, size); break;
        case 3: equalize_pixels(stage, span, down, in, out, 3, size); break;
        default: equalize_pixels(stage, span, down, in, out, 4, size);
        }
    }
}

/* Moves on to the columns that follow the span. */
static void next_span(const Stage *stage, Span *span) {
    int size = sample_bytes(&stage->in);
    uint64_t step = place_step(stage->block.width);
    span->left += span->width;
    span->cell = cell_place(span->left, step, size).cell;
    int64_t most = min64(SPAN_PIXELS, stage->in.width - span->left);
    int64_t width = 0;
    for (; width < most; width++) {
        CellPlace place = cell_place(span->left + width, step, size);
        if (place.cell != span->cell) break;
        span->weights[width] = place.weight;
    }
    span->width = width;
}

void run_equalize(const StageTask *task, Scratch *scratch) {
    const Shape *shape = &task->stage.in;
    Span span = {0};
    span.weights = scratch_take(scratch, SPAN_PIXELS * sizeof *span.weights, 0);
    span.before = scratch_take(scratch, SPAN_PIXELS * sizeof(uint16_t), 0);
    span.after = scratch_take(scratch, SPAN_PIXELS * sizeof(uint16_t), 0);
    if (sample_bytes(shape) == 2) {
        span.joined = scratch_take(scratch, (int64_t)((shape->maxval + 1) * sizeof(uint16_t[CELL_CORNERS])), 0);
        span.corners = scratch_take(scratch, SPAN_PIXELS * sizeof(uint16_t[CELL_CORNERS]), 0);
    }
    while (scratch->base && span.left + span.width < shape->width) {
        next_span(&task->stage, &span);
        BY_SIZE(shape, equalize_span, task, &span);
    }
}
