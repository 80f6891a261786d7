/* Large medians, one channel of one block at a time. Bytes use Perreault and Hebert's method, whose cost does not grow
 * with the window: a histogram of each column slides down, and their sum slides across. Wider samples are sorted and
 * split into 256 equal buckets; the same method finds the median's bucket, and a search of that finds the sample. */
#include "kernels/cpu/simd/tile.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Histograms have two levels of 16 bins, and each bin also counts those below it. A column has at most 255 samples,
 * and a window 255 * 255. */
enum { BINS = 16, BUCKETS = BINS * BINS };
typedef uint8_t ColumnBins __attribute__((vector_size(BINS)));
typedef uint16_t WindowBins __attribute__((vector_size(2 * BINS)));

typedef struct {
    uint16_t x, y;
} BlockPosition;

/* One channel of a rectangle of the image. */
typedef struct {
    int side;            /* of the window */
    int width, height;   /* with the margin that the windows reach */
    uint8_t *buckets;    /* of each sample; a byte is its own bucket */
    ColumnBins *columns; /* `width` of them for each coarse bin's fine ones, and then for the coarse ones */
    uint8_t *medians;    /* a row of buckets */
    uint16_t *ranks;     /* for each, how many of the window's samples in that bucket come before the median */
    uint16_t *samples;   /* these three are for wide samples only */
    BlockPosition *sorted, *spare;
} MedianBlock;

/* What one sample adds to a cumulative histogram: 1 in its own bin and in all those above. */
INLINE ColumnBins bins_from(size_t bin) {
    static const uint8_t step[2 * BINS] = {[BINS] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    ColumnBins ones;
    memcpy(&ones, step + BINS - bin, sizeof ones);
    return ones;
}

/* Adds row y to the columns' histograms, or with `leaving` takes it out. */
INLINE void count_row(const MedianBlock *block, int y, bool leaving) {
    const uint8_t *row = block->buckets + y * block->width;
    size_t width = (size_t)block->width;
    ColumnBins *fine = block->columns;
    ColumnBins *coarse = fine + BINS * width;
    for (size_t x = 0; x < width; x++) {
        size_t upper = row[x] / BINS;
        size_t lower = row[x] % BINS;
        coarse[x] += leaving ? -bins_from(upper) : bins_from(upper);
        fine[upper * width + x] += leaving ? -bins_from(lower) : bins_from(lower);
    }
}

INLINE void add_column(WindowBins *window, ColumnBins column, bool leaving) {
#ifdef X86
    WindowBins wide = (WindowBins)_mm256_cvtepu8_epi16((__m128i)column);
#else
    WindowBins wide = __builtin_convertvector(column, WindowBins);
#endif
    *window += leaving ? -wide : wide;
}

INLINE void sum_columns(WindowBins *window, const ColumnBins *columns, int count) {
    WindowBins sum = {0};
    for (int x = 0; x < count; x++) add_column(&sum, columns[x], false);
    *window = sum;
}

/* Returns the bin of the sample that has `rank` others before it, and takes those in lower bins off the rank. */
INLINE int find_bin(const WindowBins *window, uint16_t *rank) {
    uint16_t below[BINS + 1];
    below[0] = 0;
    memcpy(below + 1, window, sizeof *window);
#ifdef X86
    int bin = __builtin_popcount((unsigned)_mm256_movemask_epi8((__m256i)(*window <= *rank))) / 2;
#else
    int bin = 0;
    for (int step = BINS / 2; step; step /= 2) bin += below[bin + step] <= *rank ? step : 0;
#endif
    *rank -= below[bin];
    return bin;
}

/* Fills `medians` and `ranks` for one row. A fine histogram is brought up to date only when the median falls in it, and
 * `reached` says at which x that last happened. */
static void find_buckets(const MedianBlock *block) {
    int side = block->side;
    int width = block->width;
    int reached[BINS];
    const ColumnBins *all = block->columns;
    const ColumnBins *coarse_columns = all + BINS * width;
    uint8_t *restrict medians = block->medians;
    uint16_t *restrict ranks = block->ranks;
    WindowBins coarse;
    WindowBins fine[BINS] = {0};
    for (int bin = 0; bin < BINS; bin++) reached[bin] = -side;
    sum_columns(&coarse, coarse_columns, side - 1);
    for (int x = 0; x + side <= width; x++) {
        uint16_t rank = (uint16_t)(side * side / 2);
        add_column(&coarse, coarse_columns[x + side - 1], false);
        int bin = find_bin(&coarse, &rank);
        add_column(&coarse, coarse_columns[x], true);

        const ColumnBins *columns = all + bin * width;
        WindowBins window = fine[bin];
        /* Sliding costs two columns a step, so a histogram that is far behind is summed afresh. */
        if (2 * (x - reached[bin]) > side)
            sum_columns(&window, columns + x, side);
        else
            for (int u = reached[bin]; u < x; u++) {
                add_column(&window, columns[u + side], false);
                add_column(&window, columns[u], true);
            }
        fine[bin] = window;
        reached[bin] = x;
        medians[x] = (uint8_t)(bin * BINS + find_bin(&window, &rank));
        ranks[x] = rank;
    }
}

/* As find_bin, for a window whose counts fit in bytes. */
INLINE int find_byte_bin(ColumnBins window, uint8_t *rank) {
    uint8_t below[BINS + 1];
    below[0] = 0;
    memcpy(below + 1, &window, sizeof window);
#ifdef __x86_64__
    int bin = __builtin_ctz(~(unsigned)_mm_movemask_epi8((__m128i)(window <= *rank)));
#else
    int bin = 0;
    for (int step = BINS / 2; step; step /= 2) bin += below[bin + step] <= *rank ? step : 0;
#endif
    *rank -= below[bin];
    return bin;
}

INLINE ColumnBins sum_byte_columns(const ColumnBins *columns, int count) {
    enum { IN_VECTOR = VECTOR_BYTES / BINS };
    U8s sums = {0};
    UNROLLED for (int i = 0; i < count / IN_VECTOR; i++) sums += load(columns + i * IN_VECTOR);
    ColumnBins parts[IN_VECTOR];
    memcpy(parts, &sums, sizeof sums);
    ColumnBins sum = {0};
    UNROLLED for (int i = 0; i < IN_VECTOR; i++) sum += parts[i];
    UNROLLED for (int i = count - count % IN_VECTOR; i < count; i++) sum += columns[i];
    return sum;
}

/* As find_buckets, for a window of under 256 samples. Summing each fine histogram afresh then costs less than the
 * branches that would avoid it. */
INLINE void find_buckets_in_bytes(const MedianBlock *block, int side) {
    int64_t width = block->width;
    const ColumnBins *all = block->columns;
    const ColumnBins *coarse_columns = all + BINS * width;
    uint8_t *restrict medians = block->medians;
    uint16_t *restrict ranks = block->ranks;
    ColumnBins coarse = sum_byte_columns(coarse_columns, side - 1);
    for (int64_t x = 0; x + side <= width; x++) {
        uint8_t rank = (uint8_t)(side * side / 2);
        coarse += coarse_columns[x + side - 1];
        medians[x] = (uint8_t)find_byte_bin(coarse, &rank);
        ranks[x] = rank;
        coarse -= coarse_columns[x];
    }
    for (int64_t x = 0; x + side <= width; x++) {
        uint8_t rank = (uint8_t)ranks[x];
        ColumnBins fine = sum_byte_columns(all + medians[x] * width + x, side);
        medians[x] = (uint8_t)(medians[x] * BINS + find_byte_bin(fine, &rank));
        ranks[x] = rank;
    }
}

static void find_row_of_buckets(const MedianBlock *block) {
    switch (block->side) {
    case 11: find_buckets_in_bytes(block, 11); break;
    case 13: find_buckets_in_bytes(block, 13); break;
    case 15: find_buckets_in_bytes(block, 15); break;
    default: find_buckets(block);
    }
}

static int bucket_length(const MedianBlock *block) {
    return (int)divide_up(block->width * block->height, BUCKETS);
}

/* Sorts the positions by their samples, with a radix sort that takes the low byte first, and gives each its bucket. */
static void sort_into_buckets(const MedianBlock *block) {
    int width = block->width;
    int count = width * block->height;
    int length = bucket_length(block);
    const uint16_t *samples = block->samples;
    int starts[2][256 + 1] = {0};
    for (int i = 0; i < count; i++) {
        starts[0][samples[i] % 256 + 1]++;
        starts[1][samples[i] / 256 + 1]++;
    }
    for (int i = 0; i < 256; i++) {
        starts[0][i + 1] += starts[0][i];
        starts[1][i + 1] += starts[1][i];
    }
    for (int y = 0; y < block->height; y++)
        for (int x = 0; x < width; x++) {
            int low_byte = samples[y * width + x] % 256;
            block->spare[starts[0][low_byte]++] = (BlockPosition){x, y};
        }
    for (int i = 0; i < count; i++) {
        BlockPosition position = block->spare[i];
        int high_byte = samples[position.y * width + position.x] / 256;
        block->sorted[starts[1][high_byte]++] = position;
    }
    uint8_t *restrict buckets = block->buckets;
    int i = 0;
    for (int bucket = 0; i < count; bucket++)
        for (int end = (int)min64(i + length, count); i < end; i++)
            buckets[block->sorted[i].y * width + block->sorted[i].x] = (uint8_t)bucket;
}

/* The position of the set bit that has `rank` others below it. */
INLINE int find_bit(uint32_t bits, int rank) {
#ifdef X86
    return __builtin_ctz(_pdep_u32(1u << rank, bits));
#else
    for (; rank; rank--) bits &= bits - 1;
    return __builtin_ctz(bits);
#endif
}

/* Of the positions from `positions` on that lie in the window at `corner`, the one with `rank` others before it. */
INLINE BlockPosition find_position(const BlockPosition *positions, BlockPosition corner, int side, int rank) {
    uint32_t both;
    memcpy(&both, &corner, sizeof both);
    U16s corners = (U16s)((U32s){0} + both);
    U16s last = (U16s){0} + (uint16_t)(side - 1);
    for (;; positions += LANES) {
        U8s offsets = (U8s)((U16s)load(positions) - corners);
        uint32_t inside = equal_lanes((U32s)lesser(offsets, (U8s)last, 2), (U32s)offsets);
        if (rank < __builtin_popcount(inside)) return positions[find_bit(inside, rank)];
        rank -= __builtin_popcount(inside);
    }
}

INLINE void copy_samples(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count, int size) {
    if (to_step == 1 && from_step == 1)
        memcpy(to, from, (size_t)(count * size));
    else
        for (int64_t x = 0; x < count; x++) put(to, x * to_step, size, get(from, x * from_step, size));
}

INLINE void load_block(const StageTask *task, const MedianBlock *block, int64_t left, int64_t top, int channel,
                       int size) {
    const Shape *shape = &task->stage.in;
    int64_t channels = shape->channels;
    int64_t radius = task->stage.radius;
    int64_t width = block->width;
    Tile tile = window_tile(shape, left, width - 2 * radius, radius);
    for (int y = 0; y < block->height; y++) {
        const uint8_t *row = input_row(task, top - radius + y) + (tile.first * channels + channel) * size;
        uint8_t *line = (size == 1 ? block->buckets : (uint8_t *)block->samples) + (y * width + tile.before) * size;
        copy_samples(line, 1, row, channels, tile.inside, size);
        repeat_edges(line, &tile, size);
    }
}

INLINE void make_block(const StageTask *task, const MedianBlock *block, int64_t left, int64_t top, int channel,
                       int size) {
    int side = block->side;
    int width = block->width;
    int channels = task->stage.in.channels;
    int length = bucket_length(block);
    const uint8_t *medians = block->medians;
    load_block(task, block, left, top, channel, size);
    if (size == 2) sort_into_buckets(block);
    memset(block->columns, 0, (size_t)width * (BINS + 1) * sizeof *block->columns);
    for (int y = 0; y < side - 1; y++) count_row(block, y, false);
    for (int y = 0; y + side <= block->height; y++) {
        count_row(block, y + side - 1, false);
        find_row_of_buckets(block);
        count_row(block, y, true);
        uint8_t *restrict out = band_row(&task->out, top + y) + (left * channels + channel) * size;
        if (size == 1) copy_samples(out, channels, medians, 1, width - side + 1, size);
        for (int x = 0; size == 2 && x + side <= width; x++) {
            BlockPosition position =
                find_position(block->sorted + medians[x] * length, (BlockPosition){x, y}, side, block->ranks[x]);
            put(out, x * channels, size, block->samples[position.y * width + position.x]);
        }
    }
}

void run_median_histogram(const StageTask *task, Scratch *scratch) {
    const Shape *shape = &task->stage.in;
    assert(2 * task->stage.radius + 1 <= MAX_MEDIAN_WINDOW);
    Rows rows = task->out.rows;
    int margin = 2 * task->stage.radius;
    int wide = sample_bytes(shape) == 2;
    /* Large blocks spend less on their margins, and small ones have less in a bucket. */
    int max_side = wide ? 48 + 3 * margin / 2 : 256 + 4 * margin;
    int64_t width = min64(max_side, shape->width) + margin;
    int64_t count = width * (min64(max_side, row_count(rows)) + margin);
    MedianBlock block = {.side = margin + 1};
    block.buckets = scratch_take(scratch, count, 0);
    block.columns = scratch_take(scratch, width * (BINS + 1) * BINS, 0);
    block.medians = scratch_take(scratch, width, 0);
    block.ranks = scratch_take(scratch, width * 2, 0);
    block.samples = scratch_take(scratch, wide * count * 2, 0);
    block.sorted = scratch_take(scratch, wide * count * 4, 0);
    block.spare = scratch_take(scratch, wide * count * 4, 0);
    if (!scratch->base) return;

    for (int64_t y = rows.top; has_alpha(shape) && y < rows.bottom; y++)
        memcpy(band_row(&task->out, y), band_row(&task->in, y), row_bytes(shape));
    for (int64_t top = rows.top; top < rows.bottom; top += max_side)
        for (int64_t left = 0; left < shape->width; left += max_side) {
            block.width = (int)min64(max_side, shape->width - left) + margin;
            block.height = (int)min64(max_side, rows.bottom - top) + margin;
            for (int c = 0; c < colour_channels(shape); c++) BY_SIZE(shape, make_block, task, &block, left, top, c);
        }
}
