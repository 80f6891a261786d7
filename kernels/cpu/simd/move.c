/* Crops, flips and quarter turns, with x86's shuffles. Those work within each piece of 16 bytes. A piece holds 16 bytes
 * of pixels, or 12 if a pixel has 3 or 6. Small images, and other processors, copy a pixel at a time. */
#include "kernels/cpu/move.h"

#include "kernels/cpu/simd/kernels.h"

#ifdef X86
enum { PIECE = 16, PIECES = VECTOR_BYTES / PIECE };

/* The bytes of a piece that hold pixels of this size. */
INLINE int used_bytes(int size) {
    return size % 3 ? PIECE : 12;
}

INLINE int piece_pixels(int size) {
    return used_bytes(size) / size;
}

INLINE U8s shuffle_pieces(U8s vector, U8s sources) {
    return (U8s)X86(shuffle_epi8)((Native)vector, (Native)sources);
}

/* Closes the gaps between pieces of 12 bytes, which leaves garbage in the vector's last quarter. */
INLINE U8s join_pieces(U8s vector, int size) {
    if (used_bytes(size) == PIECE) return vector;
    return (U8s)permute((U32s)vector, lane_numbers() + lane_numbers() / 3);
}

INLINE void mirror_rows(const StageTask *task, int size) {
    const Move *move = &task->stage.move;
    int64_t bytes = (int64_t)row_bytes(&task->stage.out);
    int64_t step = PIECES * used_bytes(size);
    int64_t next_in = move->upwards ? -(int64_t)task->in.stride : (int64_t)task->in.stride;
    U8s places = byte_numbers() % PIECE;
    U8s reversed_pixels = (uint8_t)(used_bytes(size) - size) - places + places % (uint8_t)size * 2;
    U32s reversed_pieces = (PIECES - 1 - lane_numbers() / 4) * (uint32_t)(used_bytes(size) / 4) + lane_numbers() % 4;
    for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y++) {
        const uint8_t *end = band_row(&task->in, move_source_y(move, 0, y)) + (int64_t)(move->x0 + 1) * size;
        uint8_t *out = band_row(&task->out, y);
        for (int64_t at = 0; at < bytes; at += step) {
            /* Memory is fastest when it is asked in one direction throughout. */
            prefetch(end, move->upwards ? next_in - at : next_in - bytes + at);
            U8s pieces = (U8s)permute((U32s)load(end - at - step), reversed_pieces);
            store_within(out + at, join_pieces(shuffle_pieces(pieces, reversed_pixels), size), bytes - at);
        }
    }
}

/* Loads the pieces of a vector from places that lie `gap` bytes apart. */
INLINE U8s load_pieces(const uint8_t *from, ptrdiff_t gap) {
    __m256i low = _mm256_loadu2_m128i((const __m128i *)(from + gap), (const __m128i *)from);
#if VECTOR_BYTES == 64
    __m256i high = _mm256_loadu2_m128i((const __m128i *)(from + 3 * gap), (const __m128i *)(from + 2 * gap));
    return (U8s)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
#else
    return (U8s)low;
#endif
}

/* Reads a piece from each of PIECES * piece_pixels rows, and writes a vector to each of piece_pixels rows, which have
 * `room` bytes. While they are transposed, pixels of 3 and 6 bytes lie in slots of 4 and 8. */
INLINE void transpose_block(const uint8_t *from, ptrdiff_t from_step, uint8_t *to, ptrdiff_t to_step, int64_t room,
                            int size) {
    const int count = piece_pixels(size);
    const int slot = PIECE / count;
    U8s places = byte_numbers() % PIECE;
    U8s into_slots = places - places / (uint8_t)slot * (uint8_t)(slot - size);
    U8s out_of_slots = places + places / (uint8_t)size * (uint8_t)(slot - size);
    U8s rows[PIECE], next[PIECE];
    UNROLLED for (int i = 0; i < count; i++) {
        rows[i] = load_pieces(from + i * from_step, count * from_step);
        if (slot != size) rows[i] = shuffle_pieces(rows[i], into_slots);
    }
    UNROLLED for (int round = 0; round < __builtin_ctz(count); round++) {
        UNROLLED for (int i = 0; i < count; i++) next[i] =
            interleave_slots(rows[i / 2], rows[(i + count) / 2], i % 2, slot);
        UNROLLED for (int i = 0; i < count; i++) rows[i] = next[i];
    }
    UNROLLED for (int i = 0; i < count; i++) {
        if (slot != size) rows[i] = join_pieces(shuffle_pieces(rows[i], out_of_slots), size);
        store_within(to + i * to_step, rows[i], room);
    }
}

/* Like prefetch, but into the first cache. */
INLINE void prefetch_nearest(const void *start, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)start + (uintptr_t)offset), 0, 3);
}

/* Prefetches `count` pixels of a row. It goes the way that the following bands will, since the processor carries on in
 * that direction by itself. The line more for large pixels, and the nearer cache for small ones, were measured best. */
INLINE void prefetch_towards(const void *start, int64_t offset, int64_t count, bool leftwards, int size) {
    int64_t bytes = count * size;
    int64_t misalignment = (int64_t)(((uintptr_t)start + (uintptr_t)offset) % CACHE_LINE);
    int64_t lines = (misalignment + bytes + CACHE_LINE - 1) / CACHE_LINE + (size > 2);
    int64_t step = leftwards ? -CACHE_LINE : CACHE_LINE;
    int64_t first = leftwards ? offset + bytes - 1 : offset;
    for (int64_t i = 0; i < lines; i++) {
        if (size == 1)
            prefetch_nearest(start, first + i * step);
        else
            prefetch(start, first + i * step);
    }
}

/* Goes down some rows for one block's columns at a time, and so along a few rows of the input. The last blocks overlap
 * those before them. The processor does not foresee jumps between rows, so the next rows are prefetched. */
INLINE void turn_rows(const StageTask *task, Rows rows, int size) {
    const Move *move = &task->stage.move;
    const int block_rows = piece_pixels(size);
    const int block_columns = PIECES * block_rows;
    /* The output is prefetched further ahead for large pixels, whose images are less often in a cache. */
    const int columns_ahead = 64;
    const int lines_ahead = size > 2 ? 5 : 2;
    int64_t width = task->stage.out.width;
    bool leftwards = move->leftwards;
    ptrdiff_t from_step = move->upwards ? -(ptrdiff_t)task->in.stride : (ptrdiff_t)task->in.stride;
    ptrdiff_t to_step = leftwards ? -(ptrdiff_t)task->out.stride : (ptrdiff_t)task->out.stride;
    /* The rows are made in the order of the input's columns, so that the input is read forwards. */
    int64_t first_row = leftwards ? rows.bottom - 1 : rows.top;
    int64_t count = row_count(rows);
    const uint8_t *in = band_row(&task->in, move->y0) + move_source_x(move, 0, first_row) * size;
    uint8_t *out = band_row(&task->out, first_row);
    for (int64_t left = 0; left < width; left += block_columns) {
        int64_t x = min64(left, width - block_columns);
        int prefetched = 0;
        for (int64_t done = 0; done < count; done += block_rows) {
            int64_t j = min64(done, count - block_rows);
            /* Each block prefetches its share of the next rows, so that loading overlaps with computing. */
            for (; prefetched * count < (j + block_rows) * block_columns; prefetched++)
                prefetch_towards(in, (x + columns_ahead + prefetched) * from_step, count, leftwards, size);
            uint8_t *to = out + j * to_step + x * size;
            UNROLLED for (int i = 0; i < block_rows; i++) prefetch_nearest(to, i * to_step + lines_ahead * CACHE_LINE);
            transpose_block(in + x * from_step + j * size, from_step, to, to_step, (width - x) * size, size);
        }
    }
}

/* Memory takes rows faster if few are written at a time. Pixels of 4 bytes or more fill the input's lines with few. */
INLINE void turn_band(const StageTask *task, int size) {
    enum { FEW_ROWS = 16 };
    Rows band = task->out.rows;
    int64_t parts = size >= 4 ? max64(row_count(band) / FEW_ROWS, 1) : 1;
    for (int64_t i = 0; i < parts; i++) {
        int64_t top = band.top + i * FEW_ROWS;
        turn_rows(task, (Rows){top, i + 1 < parts ? top + FEW_ROWS : band.bottom}, size);
    }
}

INLINE bool move_sized(const StageTask *task, int size) {
    if (!task->stage.move.swap) {
        mirror_rows(task, size);
        return true;
    }
    if (row_count(task->out.rows) < piece_pixels(size) || task->stage.out.width < PIECES * piece_pixels(size))
        return false;
    turn_band(task, size);
    return true;
}
#endif

/* Returns false if it has done nothing. */
static bool move_by_shuffles(const StageTask *task) {
    /* Rows that keep their direction are copied whole. */
    if (!task->stage.move.swap && !task->stage.move.leftwards) return false;
#ifdef X86
    switch (pixel_bytes(&task->stage.out)) {
    case 1: return move_sized(task, 1);
    case 2: return move_sized(task, 2);
    case 3: return move_sized(task, 3);
    case 4: return move_sized(task, 4);
    case 6: return move_sized(task, 6);
    case 8: return move_sized(task, 8);
    default: break;
    }
#endif
    return false;
}

void run_move(const StageTask *task, Scratch *scratch) {
    if (scratch->base && !move_by_shuffles(task))
        pixels_move_plainly(&task->stage.move, &task->stage.out, &task->in, &task->out);
}
