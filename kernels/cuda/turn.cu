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

/* Copies the box, and returns where its first pixel is. */
template <class L> DEVICE const uint8_t *copy_box(const StageTask &task, const SourceBox &box, uint8_t *copy) {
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
    __syncthreads();
    return copy + skipped;
}

/* Makes the pixel that lies x and y steps from the first of the copy. */
template <class L> DEVICE void blend_at(const uint8_t *copy, uint32_t x, uint32_t y, uint32_t *samples) {
    using T = typename L::Sample;
    constexpr int PITCH = TurnTile<L>::PITCH;
    const uint8_t *first = copy + (y >> TURN_STEP_BITS) * PITCH + (x >> TURN_STEP_BITS) * L::BYTES;
    TurnCorners corners;
    UNROLL
    for (int i = 0; i < 4; i++) {
        UNROLL
        for (int c = 0; c < L::CHANNELS; c++)
            corners.at[i][c] = ((const T *)(first + i / 2 * PITCH + i % 2 * L::BYTES))[c];
    }
    turn_blend(&corners, L::CHANNELS, L::ALPHA, x % TURN_STEPS, y % TURN_STEPS, samples);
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
    const uint8_t *copy = copy_box<L>(pass.task, box, dynamic_shared<uint8_t>());

    int left = tile_left + threadIdx.x * THREAD_PIXELS;
    if (left >= width) return;
    /* A place in the box is small, so the low 32 bits of the terms give it. */
    uint32_t columns_x[THREAD_PIXELS];
    uint32_t columns_y[THREAD_PIXELS];
    UNROLL
    for (int i = 0; i < THREAD_PIXELS; i++) {
        TurnPlace term = turn_column_term(&turn, left + i);
        columns_x[i] = (uint32_t)(term.x - box.left * TURN_STEPS);
        columns_y[i] = (uint32_t)(term.y - box.top * TURN_STEPS);
    }
    Cursor out(pass.task.out, pass.task.stage.out, left * L::BYTES);
    bool bilevel = L::BYTES == 1 && pass.task.stage.out.bilevel;
    UNROLL
    for (int k = 0; k < Tile::THREAD_ROWS; k++) {
        int y = tile_top + threadIdx.y + k * Tile::THREADS_DOWN;
        if (y >= bottom) return;
        TurnPlace row = turn_row_term(&turn, y);
        uint32_t samples[THREAD_PIXELS * L::CHANNELS];
        UNROLL
        for (int i = 0; i < THREAD_PIXELS; i++)
            blend_at<L>(copy, columns_x[i] + (uint32_t)row.x, columns_y[i] + (uint32_t)row.y,
                        &samples[i * L::CHANNELS]);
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
