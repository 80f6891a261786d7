/* Large medians, one channel of one block at a time. Bytes use Perreault and Hebert's method, whose cost does not grow
 * with the window: a histogram of each column slides down, and their sum slides across. Wider samples are sorted and
 * dealt into 256 equal buckets; the same method finds the median's bucket, and a search of that finds the sample. */
#include "kernels/cpu/simd/tile.h"

/* Histograms have two levels of 16 bins, and each bin also counts those below it. A column has at most 255 samples,
 * and a window 255 * 255. */
enum { BINS = 16, BUCKETS = BINS * BINS };
typedef uint8_t ColumnBins __attribute__((vector_size(BINS)));
typedef uint16_t WindowBins __attribute__((vector_size(2 * BINS)));

typedef struct {
    uint16_t x, y;
} Place;

typedef struct {
    int side;            /* of the window */
    int width, height;   /* with the margin that the windows reach */
    uint8_t *buckets;    /* of each sample; a byte is its own bucket */
    ColumnBins *columns; /* `width` of them for each coarse bin's fine ones, and then for the coarse ones */
    uint8_t *medians;    /* a row of buckets */
    uint16_t *ranks;     /* for each, how many of the window's samples in that bucket come before the median */
    uint16_t *samples;   /* these three are for wide samples only */
    Place *sorted, *spare;
} Block;

INLINE ColumnBins bins_from(size_t bin) {
    static const uint8_t step[2 * BINS] = {[BINS] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    ColumnBins ones;
    memcpy(&ones, step + BINS - bin, sizeof ones);
    return ones;
}

INLINE void count_row(const Block *block, int y, bool leaving) {
    const uint8_t *row = block->buckets + y * block->width;
    size_t width = (size_t)block->width;
    ColumnBins *fine = block->columns, *coarse = fine + BINS * width;
    for (size_t x = 0; x < width; x++) {
        size_t upper = row[x] / BINS, lower = row[x] % BINS;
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

/* Fine histograms are brought up to date only when the median is in them. */
static void find_buckets(const Block *block) {
    int side = block->side, width = block->width, reached[BINS];
    const ColumnBins *all = block->columns, *coarse_columns = all + BINS * width;
    uint8_t *restrict medians = block->medians;
    uint16_t *restrict ranks = block->ranks;
    WindowBins coarse, fine[BINS] = {0};
    for (int bin = 0; bin < BINS; bin++) reached[bin] = -side;
    sum_columns(&coarse, coarse_columns, side - 1);
    for (int x = 0; x + side <= width; x++) {
        uint16_t rank = (uint16_t)(side * side / 2);
        add_column(&coarse, coarse_columns[x + side - 1], false);
        int bin = find_bin(&coarse, &rank);
        add_column(&coarse, coarse_columns[x], true);

        const ColumnBins *columns = all + bin * width;
        WindowBins window = fine[bin];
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

static int bucket_length(const Block *block) {
    return (int)divide_up(block->width * block->height, BUCKETS);
}

/* A radix sort of the places by their samples, low byte first. */
static void deal_into_buckets(const Block *block) {
    int width = block->width, count = width * block->height, length = bucket_length(block);
    const uint16_t *samples = block->samples;
    int starts[2][256 + 1] = {0};
    for (int i = 0; i < count; i++) starts[0][samples[i] % 256 + 1]++, starts[1][samples[i] / 256 + 1]++;
    for (int i = 0; i < 256; i++) starts[0][i + 1] += starts[0][i], starts[1][i + 1] += starts[1][i];
    for (int y = 0; y < block->height; y++)
        for (int x = 0; x < width; x++) block->spare[starts[0][samples[y * width + x] % 256]++] = (Place){x, y};
    for (int i = 0; i < count; i++) {
        Place place = block->spare[i];
        block->sorted[starts[1][samples[place.y * width + place.x] / 256]++] = place;
    }
    uint8_t *restrict buckets = block->buckets;
    for (int bucket = 0, i = 0; i < count; bucket++)
        for (int end = (int)min64(i + length, count); i < end; i++)
            buckets[block->sorted[i].y * width + block->sorted[i].x] = (uint8_t)bucket;
}

/* The position of the set bit that has `rank` others below it. */
INLINE int find_bit(uint32_t bits, int rank) {
#ifdef X86
    return __builtin_ctz(_pdep_u32(1u << rank, bits));
#else
    while (rank--) bits &= bits - 1;
    return __builtin_ctz(bits);
#endif
}

/* Of the places from `places` on that lie in the window at `corner`, the one with `rank` others before it. */
INLINE Place find_place(const Place *places, Place corner, int side, int rank) {
    uint32_t both;
    memcpy(&both, &corner, sizeof both);
    U16s corners = (U16s)((U32s){0} + both), last = (U16s){0} + (uint16_t)(side - 1);
    for (;; places += LANES) {
        Bytes offsets = (Bytes)((U16s)load(places) - corners);
        uint32_t inside = equal_lanes((U32s)lesser(offsets, (Bytes)last, 2), (U32s)offsets);
        if (rank < __builtin_popcount(inside)) return places[find_bit(inside, rank)];
        rank -= __builtin_popcount(inside);
    }
}

INLINE void load_block(const StageTask *task, const Block *block, int64_t left, int64_t top, int channel, int size) {
    const Shape *shape = &task->stage.in;
    int64_t channels = shape->channels, radius = task->stage.radius, width = block->width;
    Tile tile = window_tile(shape, left, width - 2 * radius, radius);
    for (int y = 0; y < block->height; y++) {
        const uint8_t *row = input_row(task, top - radius + y) + (tile.first * channels + channel) * size;
        uint8_t *line = (size == 1 ? block->buckets : (uint8_t *)block->samples) + (y * width + tile.before) * size;
        for (int64_t x = 0; x < tile.inside; x++) put(line, x, size, get(row, x * channels, size));
        repeat_edges(line, &tile, size);
    }
}

INLINE void make_block(const StageTask *task, const Block *block, int64_t left, int64_t top, int channel, int size) {
    int side = block->side, width = block->width, channels = task->stage.in.channels, length = bucket_length(block);
    const uint8_t *medians = block->medians;
    load_block(task, block, left, top, channel, size);
    if (size == 2) deal_into_buckets(block);
    memset(block->columns, 0, (size_t)width * (BINS + 1) * sizeof *block->columns);
    for (int y = 0; y < side - 1; y++) count_row(block, y, false);
    for (int y = 0; y + side <= block->height; y++) {
        count_row(block, y + side - 1, false);
        find_buckets(block);
        count_row(block, y, true);
        uint8_t *restrict out = band_row(&task->out, top + y) + (left * channels + channel) * size;
        for (int x = 0; x + side <= width; x++) {
            uint32_t median = medians[x];
            if (size == 2) {
                Place place = find_place(block->sorted + median * length, (Place){x, y}, side, block->ranks[x]);
                median = block->samples[place.y * width + place.x];
            }
            put(out, x * channels, size, median);
        }
    }
}

void run_median_histogram(const StageTask *task, Scratch *scratch) {
    const Shape *shape = &task->stage.in;
    Rows rows = task->out.rows;
    int margin = 2 * task->stage.radius, wide = sample_bytes(shape) == 2;
    /* Large blocks spend less on their margins, and small ones have less in a bucket. */
    int most = wide ? 48 + 3 * margin / 2 : 256 + 4 * margin;
    int64_t width = min64(most, shape->width) + margin, count = width * (min64(most, row_count(rows)) + margin);
    Block block = {.side = margin + 1};
    block.buckets = carve(scratch, count, 0);
    block.columns = carve(scratch, width * (BINS + 1) * BINS, 0);
    block.medians = carve(scratch, width, 0);
    block.ranks = carve(scratch, width * 2, 0);
    block.samples = carve(scratch, wide * count * 2, 0);
    block.sorted = carve(scratch, wide * count * 4, 0);
    block.spare = carve(scratch, wide * count * 4, 0);
    if (!scratch->base) return;

    for (int64_t y = rows.top; has_alpha(shape) && y < rows.bottom; y++)
        memcpy(band_row(&task->out, y), band_row(&task->in, y), row_bytes(shape));
    for (int64_t top = rows.top; top < rows.bottom; top += most)
        for (int64_t left = 0; left < shape->width; left += most) {
            block.width = (int)min64(most, shape->width - left) + margin;
            block.height = (int)min64(most, rows.bottom - top) + margin;
            for (int c = 0; c < colour_channels(shape); c++) BY_SIZE(shape, make_block, task, &block, left, top, c);
        }
}
