/* Bilinear rotation. A block makes a square tile of the result. It first copies the box that holds the tile's sources
 * into shared memory, with wide loads and with the background outside the image, so that the blending needs no test of
 * the edges and reads device memory in order at any angle. */
#include "kernels/cuda/plan.cuh"
#include "kernels/math/turn.h"

constexpr int TURN_THREADS = 128;
constexpr int THREAD_PIXELS = 4;
constexpr int CHUNK = ROW_ALIGNMENT;

template <class L> struct TurnTile {
    static constexpr int SIDE = L::BYTES <= 2 ? 64 : 32;
    static constexpr int THREADS_ACROSS = SIDE / THREAD_PIXELS;
    static constexpr int THREADS_DOWN = TURN_THREADS / THREADS_ACROSS;
    static constexpr int THREAD_ROWS = SIDE / THREADS_DOWN;
    /* The box is largest at 45 degrees. */
    static constexpr int BOX_SIDE = (SIDE - 1) * 1415 / 1000 + 4;
    /* Neighbouring rows start half of the banks apart, since a warp reads two or more. */
    static constexpr int PITCH = (BOX_SIDE * L::BYTES + 2 * CHUNK + 63) / 128 * 128 + 64;
};

/* The 16 bytes of input row y from `byte` on, which may lie partly or wholly outside the image. */
template <class L> static __device__ __noinline__ Words<CHUNK> source_chunk(const StageTask &task, int y, int byte) {
    using T = typename L::Sample;
    constexpr int SAMPLES = CHUNK / sizeof(T);
    int length = (int)task.stage.in.width * L::BYTES;
    bool starts_inside = y >= task.in.rows.top && y < task.in.rows.bottom && byte >= 0 && byte < length;
    Words<CHUNK> words = {};
    if (starts_inside) words = Source::load_at<CHUNK>(band_row(&task.in, y) + byte);
    if (starts_inside && byte + CHUNK <= length) return words;
    int first_channel = byte / (int)sizeof(T) % L::CHANNELS + L::CHANNELS;
    uint32_t samples[SAMPLES];
    UNROLL
    for (int i = 0; i < SAMPLES; i++) {
        bool inside = starts_inside && byte + i * (int)sizeof(T) < length;
        samples[i] = inside ? words.sample<T>(i) : task.stage.turn.background[(first_channel + i) % L::CHANNELS];
    }
    return pack<T>(samples);
}

/* The source pixels that a tile reads. */
struct SourceBox {
    int64_t left, top, right, bottom; /* all inclusive */
};

DEVICE SourceBox source_box(const Turn &turn, int left, int top, int side) {
    TurnPlace first_column = turn_column_term(&turn, left);
    TurnPlace last_column = turn_column_term(&turn, left + side - 1);
    TurnPlace first_row = turn_row_term(&turn, top);
    TurnPlace last_row = turn_row_term(&turn, top + side - 1);
    return {(min64(first_column.x, last_column.x) + min64(first_row.x, last_row.x)) >> TURN_STEP_BITS,
            (min64(first_column.y, last_column.y) + min64(first_row.y, last_row.y)) >> TURN_STEP_BITS,
            ((max64(first_column.x, last_column.x) + max64(first_row.x, last_row.x)) >> TURN_STEP_BITS) + 1,
            ((max64(first_column.y, last_column.y) + max64(first_row.y, last_row.y)) >> TURN_STEP_BITS) + 1};
}

/* Copies the box, and returns the offset of its first pixel in the copy. */
template <class L> DEVICE uint32_t copy_box(const StageTask &task, const SourceBox &box, uint8_t *copy) {
    using Tile = TurnTile<L>;
    /* A box that is far outside holds the same as one that is just outside, whose bytes can be counted in 32 bits. */
    int left = (int)clamp64(box.left, -Tile::BOX_SIDE, task.stage.in.width) * L::BYTES;
    int top = (int)clamp64(box.top, -Tile::BOX_SIDE, task.stage.in.height);
    int skipped = left & (CHUNK - 1);
    int chunks = (skipped + (int)(box.right - box.left + 1) * L::BYTES + CHUNK - 1) / CHUNK;
    int rows = (int)(box.bottom - box.top + 1);
    constexpr int ACROSS = 8;
    int thread = threadIdx.y * Tile::THREADS_ACROSS + threadIdx.x;
    auto copy_chunks = [&](auto load) {
        for (int chunk = thread % ACROSS; chunk < chunks; chunk += ACROSS) {
#pragma unroll 4
            for (int row = thread / ACROSS; row < rows; row += TURN_THREADS / ACROSS)
                Target::store_at(copy + row * Tile::PITCH + chunk * CHUNK,
                                 load(top + row, left - skipped + chunk * CHUNK));
        }
    };
    /* Nearly all boxes lie wholly inside the image, and their loop needs no test. */
    const Cursor input(task.in, task.stage.in, 0);
    if (box.left >= 0 && box.right < task.stage.in.width && top >= input.top &&
        top + rows - 1 <= input.top + input.last)
        copy_chunks([&](int y, int byte) { return Source::load_at<CHUNK>(input.row(y) + byte); });
    else
        copy_chunks([&](int y, int byte) { return source_chunk<L>(task, y, byte); });
    return skipped;
}

/* A place in the box is small enough for one word, whose bytes are the steps right, the column, the steps down and the
 * row. A term alone may overflow into the next byte or out of the word, but the sum of a place's terms is exact. */
static_assert(TURN_STEP_BITS == 8);

DEVICE uint32_t pack_place(TurnPlace place) {
    return (uint32_t)place.x + ((uint32_t)place.y << 16);
}

/* Makes the pixel at a packed place, which counts from the pixel at `origin` in the copy. */
template <class L> DEVICE void blend_at(const uint8_t *copy, uint32_t origin, uint32_t place, uint32_t *samples) {
    using T = typename L::Sample;
    constexpr uint32_t PITCH = TurnTile<L>::PITCH;
    /* One dot product gives the pixel's offset, if the pitch fits a byte. */
    constexpr uint32_t BYTE_OF_PITCH = PITCH <= UINT8_MAX ? PITCH : 0;
    uint32_t rest = origin + (place >> 24) * (PITCH - BYTE_OF_PITCH);
    const uint8_t *first = copy + __dp4a(place, L::BYTES << 8 | BYTE_OF_PITCH << 24, rest);
    TurnCorners corners;
    UNROLL
    for (int i = 0; i < 4; i++) {
        UNROLL
        for (int c = 0; c < L::CHANNELS; c++)
            corners.at[i][c] = ((const T *)(first + i / 2 * PITCH + i % 2 * L::BYTES))[c];
    }
    turn_blend(&corners, L::CHANNELS, L::ALPHA, place % TURN_STEPS, __byte_perm(place, 0, 0x4442), samples);
}

template <class L> static __global__ __launch_bounds__(TURN_THREADS) void turn_kernel(const KernelPass *table) {
    using Tile = TurnTile<L>;
    const KernelPass &pass = table[blockIdx.z];
    const Turn turn = pass.task.stage.turn;
    int width = (int)pass.task.stage.out.width;
    int bottom = (int)pass.task.out.rows.bottom;
    int tile_left = blockIdx.x * Tile::SIDE;
    int tile_top = (int)pass.task.out.rows.top + (pass.first_block_y + blockIdx.y) * Tile::SIDE;
    if (tile_left >= width || tile_top >= bottom) return;
    SourceBox box = source_box(turn, tile_left, tile_top, Tile::SIDE);
    uint8_t *copy = dynamic_shared<uint8_t>();
    uint32_t origin = copy_box<L>(pass.task, box, copy);
    /* A row's term takes 64-bit products, so one thread works it out for all. */
    __shared__ uint32_t rows[Tile::SIDE];
    int thread = threadIdx.y * Tile::THREADS_ACROSS + threadIdx.x;
    if (thread < Tile::SIDE) rows[thread] = pack_place(turn_row_term(&turn, tile_top + thread));
    __syncthreads();

    int left = tile_left + threadIdx.x * THREAD_PIXELS;
    if (left >= width) return;
    uint32_t corner = pack_place({box.left * TURN_STEPS, box.top * TURN_STEPS});
    uint32_t columns[THREAD_PIXELS];
    UNROLL
    for (int i = 0; i < THREAD_PIXELS; i++) columns[i] = pack_place(turn_column_term(&turn, left + i)) - corner;
    Cursor out(pass.task.out, pass.task.stage.out, left * L::BYTES);
    bool bilevel = L::BYTES == 1 && pass.task.stage.out.bilevel;
    UNROLL
    for (int k = 0; k < Tile::THREAD_ROWS; k++) {
        int row = threadIdx.y + k * Tile::THREADS_DOWN;
        int y = tile_top + row;
        if (y >= bottom) return;
        uint32_t samples[THREAD_PIXELS * L::CHANNELS];
        UNROLL
        for (int i = 0; i < THREAD_PIXELS; i++)
            blend_at<L>(copy, origin, columns[i] + rows[row], &samples[i * L::CHANNELS]);
        auto words = pack<typename L::Sample>(samples);
        if (bilevel) words.at[0] = threshold_bytes(words.at[0], headroom_over(TURN_BILEVEL_LEVEL));
        Target::store_at(out.row(y), words, out.room);
    }
}

void plan_turn(StagePlan *plan, const StageTask &task) {
    by_layout(task.stage.in, [&](auto layout) {
        using L = decltype(layout);
        using Tile = TurnTile<L>;
        dim3 block(Tile::THREADS_ACROSS, Tile::THREADS_DOWN);
        int64_t tiles = divide_up(task.stage.out.width, Tile::SIDE);
        PlannedPass *planned = add_pass(plan, task, turn_kernel<L>, block, tiles, Tile::THREAD_ROWS);
        planned->launch.shared_bytes = Tile::BOX_SIDE * Tile::PITCH;
    });
}
