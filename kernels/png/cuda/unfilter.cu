/* Undoes the row filters of one image in each block of threads. A byte depends on those to its left and above, so the
 * threads move as a wavefront: each has a row, and works one piece behind the thread above. */
#include "kernels/png/cuda/block.cuh"
#include "kernels/png/filter.h"

constexpr int THREADS = 256;
constexpr int PIECE_BYTES = 24, PIECE_WORDS = PIECE_BYTES / 4; /* whole pixels of every size */
constexpr int MAX_STEP = 8;

struct __align__(8) Piece {
    uint32_t words[PIECE_WORDS];
};

/* A piece a byte at a time, after the last pixel of the piece before it. */
struct Unpacked {
    uint8_t bytes[MAX_STEP + PIECE_BYTES];
};

DEVICE Piece load_piece(const uint8_t *from) {
    uint32_t skew = (uintptr_t)from % 4;
    Piece piece;
#pragma unroll
    for (int i = 0; i < PIECE_WORDS; i++) piece.words[i] = word_at((const uint32_t *)(from - skew) + i, skew);
    return piece;
}

DEVICE void unpack_next(Unpacked &row, const Piece &piece, bool first) {
#pragma unroll
    for (int i = 0; i < MAX_STEP; i++) row.bytes[i] = first ? 0 : row.bytes[PIECE_BYTES + i];
#pragma unroll
    for (int i = 0; i < PIECE_BYTES; i++) row.bytes[MAX_STEP + i] = (uint8_t)byte_of(piece.words[i / 4], i % 4);
}

template <int STEP, PngFilter FILTER> DEVICE void add_predictions(Unpacked &row, const Unpacked &above) {
#pragma unroll
    for (int i = MAX_STEP; i < MAX_STEP + PIECE_BYTES; i++)
        row.bytes[i] += png_predict(FILTER, row.bytes[i - STEP], above.bytes[i], above.bytes[i - STEP]);
}

template <int STEP> DEVICE Piece unfilter_piece(int filter, Unpacked &row, const Unpacked &above) {
    if (filter == FILTER_PAETH)
        add_predictions<STEP, FILTER_PAETH>(row, above);
    else if (filter == FILTER_SUB)
        add_predictions<STEP, FILTER_SUB>(row, above);
    else if (filter == FILTER_UP)
        add_predictions<STEP, FILTER_UP>(row, above);
    else if (filter == FILTER_AVERAGE)
        add_predictions<STEP, FILTER_AVERAGE>(row, above);
    Piece piece = {};
#pragma unroll
    for (int i = 0; i < PIECE_BYTES; i++) piece.words[i / 4] |= (uint32_t)row.bytes[MAX_STEP + i] << 8 * (i % 4);
    return piece;
}

/* Four bits, the highest first, as four bytes of 0 or 255. The product puts a copy of each at the top of a byte. */
DEVICE uint32_t spread_bits(uint32_t four) {
    return (four * 0x80402010u >> 7 & 0x01010101) * 255;
}

DEVICE void store_piece(const PngImage &image, uint32_t y, uint32_t index, const Piece &piece) {
    uint2 *row = (uint2 *)band_row(&image.pixels, y);
    uint32_t room = (uint32_t)(image.pixels.stride / sizeof(uint2));
    if (image.header.depth == 1) {
#pragma unroll
        for (uint32_t i = 0, at = index * PIECE_BYTES; i < PIECE_BYTES; i++, at++) {
            uint32_t bits = byte_of(piece.words[i / 4], i % 4);
            if (at < room) row[at] = make_uint2(spread_bits(bits >> 4), spread_bits(bits & 15));
        }
        return;
    }
#pragma unroll
    for (uint32_t i = 0, at = index * PIECE_WORDS / 2; i < PIECE_WORDS; i += 2, at++) {
        uint2 pair = make_uint2(piece.words[i], piece.words[i + 1]);
        if (at < room)
            row[at] = image.header.depth == 16 ? make_uint2(swap_samples(pair.x), swap_samples(pair.y)) : pair;
    }
}

/* A thread goes on to the row THREADS further down after `period` steps, when the row above that has begun. The last
 * thread's pieces wait for the first in image.row. Returns whether this thread's rows named known filters. */
template <int STEP> DEVICE bool unfilter(const PngDecoding &image, Piece (*handed)[THREADS]) {
    uint32_t row_size = (uint32_t)png_row_bytes(&image.image.header), height = (uint32_t)image.image.header.height;
    int thread = threadIdx.x, pieces = (int)divide_up(row_size, PIECE_BYTES), period = max(pieces, THREADS);
    uint32_t steps = (height - 1) / THREADS * period + (height - 1) % THREADS + pieces, y = thread;
    Piece *waiting = (Piece *)image.row;
    Unpacked row = {}, above = {};
    int filter = FILTER_NONE, index = -thread;
    bool sound = true;
    for (uint32_t step = 0; step < steps; step++) {
        if (index >= 0 && index < pieces && y < height) {
            const uint8_t *stored = image.filtered + y * (row_size + 1);
            if (!index) filter = *stored, sound &= filter < FILTER_COUNT;
            unpack_next(row, load_piece(stored + 1 + index * PIECE_BYTES), !index);
            unpack_next(above, thread ? handed[step % 2][thread - 1] : y ? waiting[index] : Piece{}, !index);
            Piece piece = unfilter_piece<STEP>(filter, row, above);
            handed[(step + 1) % 2][thread] = piece;
            if (thread == THREADS - 1) waiting[index] = piece;
            store_piece(image.image, y, index, piece);
        }
        if (++index == period) index = 0, y += THREADS;
        __syncthreads();
    }
    return sound;
}

static __global__ __launch_bounds__(THREADS, 2) void unfilter_kernel(PngDecoding *images) {
    __shared__ Piece handed[2][THREADS];
    const PngDecoding image = images[blockIdx.x];
    if (image.verdict) return;
    bool sound;
    switch (png_filter_step(&image.image.header)) {
    case 1: sound = unfilter<1>(image, handed); break;
    case 2: sound = unfilter<2>(image, handed); break;
    case 3: sound = unfilter<3>(image, handed); break;
    case 4: sound = unfilter<4>(image, handed); break;
    case 6: sound = unfilter<6>(image, handed); break;
    default: sound = unfilter<MAX_STEP>(image, handed);
    }
    if (__syncthreads_or(!sound) && !threadIdx.x) images[blockIdx.x].verdict = VERDICT_FAULTY;
}

cudaError_t png_launch_unfilter(PngDecoding *images, uint32_t count, cudaStream_t stream) {
    return launch(unfilter_kernel, count, THREADS, 0, stream, images);
}
