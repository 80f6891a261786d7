#include "kernels/cpu/simd/sums.h"

Sums carve_sums(Scratch *scratch, const Shape *shape, bool squares, uint64_t terms, int64_t pixels, int64_t margin) {
    /* At least 2, which keeps divisors under 2^31. */
    uint64_t sample = max64(shape->maxval, 2), largest = squares || has_alpha(shape) ? sample * sample : sample;
    Sums sums = {shape, squares, terms <= UINT32_MAX / largest ? 4 : 8, NULL, NULL};
    sums.columns = carve(scratch, pixels * sums_pixel_bytes(&sums), margin * sums_pixel_bytes(&sums));
    sums.totals = carve(scratch, (pixels + 2 * margin) * sums_pixel_bytes(&sums), 0);
    /* The zeros come before the aligned totals. */
    if (scratch->base) sums.totals = memset(sums.totals - sums_pixel_bytes(&sums), 0, sums_pixel_bytes(&sums));
    return sums;
}

typedef enum { REPLACE, ADD, EXCHANGE } Update;

typedef struct {
    const uint8_t *entering, *leaving;
    int64_t samples;
    uint32_t weight;
} Change;

/* What sample c of the group at i adds to its column. */
INLINE uint32_t term(const uint8_t *row, int64_t i, int c, bool squares, int group, int size) {
    uint32_t sample = get(row, i + c, size), last = get(row, i + group - 1, size);
    uint32_t product = size == 1 ? (uint16_t)(sample * last) : sample * last;
    return squares || c < group - 1 ? product : sample;
}

INLINE void update_columns(uint8_t *restrict columns, Change change, Update update, int sum_size, bool squares,
                           int group, int size) {
    const uint8_t *restrict entering = change.entering, *restrict leaving = change.leaving;
    for (int64_t x = 0; x < change.samples / group; x++) {
        UNROLLED for (int c = 0; c < group; c++) {
            int64_t i = x * group;
            uint64_t added = term(entering, i, c, squares, group, size);
            added = update == EXCHANGE ? added - term(leaving, i, c, squares, group, size) : added * change.weight;
            put(columns, i + c, sum_size, update == REPLACE ? added : get(columns, i + c, sum_size) + added);
        }
    }
}

INLINE void update_sized(const Sums *sums, Change change, Update update, int sum_size) {
    if (sums->squares)
        BY_SIZE(sums->shape, update_columns, sums->columns, change, update, sum_size, true, 1);
    else
        BY_GROUP(sums->shape, update_columns, sums->columns, change, update, sum_size, false);
}

INLINE void update_sums(const Sums *sums, Change change, Update update) {
    if (sums->size == 4)
        update_sized(sums, change, update, 4);
    else
        update_sized(sums, change, update, 8);
}

void add_row(const Sums *sums, const uint8_t *row, int64_t pixels, uint32_t weight, bool fresh) {
    Change change = {row, NULL, pixels * sums->shape->channels, weight};
    if (fresh)
        update_sums(sums, change, REPLACE);
    else
        update_sums(sums, change, ADD);
}

void exchange_rows(const Sums *sums, const uint8_t *entering, const uint8_t *leaving, int64_t pixels) {
    update_sums(sums, (Change){entering, leaving, pixels * sums->shape->channels, 1}, EXCHANGE);
}

INLINE U32s add_lanes(U32s a, U32s b, int size) {
    return size == 4 ? a + b : (U32s)((U64s)a + (U64s)b);
}

/* Within a vector, adds each lane to those 1, 2, 4 and so on pixels later; then adds the last pixel of the vector
 * before. */
INLINE void running_totals(const uint8_t *columns, uint8_t *totals, int64_t pixels, int size, int pixel_bytes) {
    if (pixel_bytes > VECTOR_BYTES) {
        for (int64_t i = 0, step = pixel_bytes / size; i < pixels * step; i++)
            put(totals, i + step, size, get(totals, i, size) + get(columns, i, size));
        return;
    }
    uint32_t step = pixel_bytes / 4;
    U32s previous = {0}, last_pixel = lane_numbers() % step + (LANES - step);
    for (int64_t i = 0; i < pixels * pixel_bytes; i += VECTOR_BYTES) {
        U32s sum = (U32s)load(columns + i);
        UNROLLED for (int level = 0; level < 4; level++) {
            if (step << level < LANES) sum = add_lanes(sum, shift_lanes(sum, step << level), size);
        }
        previous = add_lanes(sum, permute(previous, last_pixel), size);
        store(totals + pixel_bytes + i, (Bytes)previous);
    }
}

void add_across(const Sums *sums, const Tile *tile) {
    int bytes = sums_pixel_bytes(sums);
    int64_t pixels = tile->before + tile->inside + tile->after;
    const uint8_t *columns = sums->columns - tile->before * bytes;
    pad_line(sums->columns, tile, bytes);
    if (sums->size == 4)
        BY_PIXEL(bytes, running_totals, columns, sums->totals, pixels, 4);
    else
        BY_PIXEL(bytes, running_totals, columns, sums->totals, pixels, 8);
}

/* divide_rounded, and weighted_mean for colour where there is alpha. */
INLINE void divide_totals(const uint8_t *restrict totals, int64_t span, uint64_t area, uint8_t *restrict out,
                          int64_t samples, int sum_size, int group, int size) {
    float inverse = 1.0f / (float)area;
    for (int64_t x = 0; x < samples / group; x++) {
        int64_t i = x * group;
        uint64_t last = total_between(totals, i + group - 1, span, sum_size);
        uint32_t mean = divide_sum(last, area, inverse, sum_size), shown = mean ? UINT32_MAX : 0;
        put(out, i + group - 1, size, mean);
        UNROLLED for (int c = 0; c < group - 1; c++) {
            /* The small addition only keeps a clear window from dividing by zero. */
            float share = 1.0f / (sum_as_float(last, sum_size) + 0x1p-24f);
            put(out, i + c, size,
                divide_sum(total_between(totals, i + c, span, sum_size), last, share, sum_size) & shown);
        }
    }
}

void store_means(const Sums *sums, const uint8_t *totals, int64_t span, uint64_t area, uint8_t *out, int64_t pixels) {
    int channels = sums->shape->channels;
    if (sums->size == 4)
        BY_GROUP(sums->shape, divide_totals, totals, span * channels, area, out, pixels * channels, 4);
    else
        BY_GROUP(sums->shape, divide_totals, totals, span * channels, area, out, pixels * channels, 8);
}
