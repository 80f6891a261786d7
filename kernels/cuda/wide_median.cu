/* Medians of middling windows, which are found a bit at a time from the highest, in a time that does not depend on the
 * picture. A block walks down a strip of one channel. Each thread keeps a summary of one column of the window's rows in
 * shared memory, and finds a median from the summaries of the columns from its own on. So the last threads make no
 * output.
 *
 * A Columns type is such a summary:
 *
 *   column()                 which column this thread has
 *   clear()                  empties all of them; the whole block calls it
 *   enter(sample)            adds a sample to this thread's column
 *   leave(sample)            takes out the oldest
 *   median(size)             of the window that starts at this thread's column */
#include "kernels/cuda/median.cuh"

/* For bytes: a binary tree over the values. A node has a byte for each column, which counts the samples in the lower
 * half of the node's range. Node 1 is the root, and the children of n are 2n and 2n + 1. WORDS words cover a window. */
template <int WORDS> struct CountTrees {
    using Sample = uint8_t;
    static constexpr int NODES = 256;
    /* The last thread's window ends within the node after its own. */
    uint32_t words[(NODES + 1) * WARP];

    /* A warp has every fourth column. So each lane has a bank to itself, whichever nodes the lanes visit. */
    DEVICE int column() {
        return threadIdx.x % WARP * 4 + threadIdx.x / WARP;
    }

    METHOD void clear() {
        for (int i = threadIdx.x; i < (int)COUNT_OF(words); i += BLOCK_THREADS) words[i] = 0;
    }

    /* Four threads share a word, and an atomic addition also does not wait for a load. */
    METHOD void count(uint32_t sample, uint32_t change) {
        uint32_t *own = &words[column() / 4];
        UNROLL
        for (int bit = 7; bit >= 0; bit--)
            if (!(sample >> bit & 1))
                atomicAdd(&own[((NODES + sample) >> (bit + 1)) * WARP], change << column() % 4 * 8);
    }

    METHOD void enter(uint32_t sample) {
        count(sample, 1);
    }

    METHOD void leave(uint32_t sample) {
        count(sample, ~0u);
    }

    METHOD uint32_t median(int size) const {
        /* These have a 1 in each byte that is a column of the window. */
        uint32_t picks[WORDS];
        UNROLL
        for (int w = 0; w < WORDS; w++) {
            int end = clamp(column() % 4 + size - 4 * w, 0, 4);
            picks[w] = end ? 0x01010101u >> 8 * (4 - end) : 0;
        }
        picks[0] &= ~0u << column() % 4 * 8;
        uint32_t rank = size * size / 2;
        uint32_t node = 1;
        UNROLL
        for (int level = 0; level < 8; level++) {
            const uint32_t *counts = &words[node * WARP + column() / 4];
            uint32_t lower = 0;
            UNROLL
            for (int w = 0; w < WORDS; w++) lower = __dp4a(counts[w], picks[w], lower);
            bool is_upper = rank >= lower;
            rank -= is_upper ? lower : 0;
            node = 2 * node + is_upper;
        }
        return node - NODES;
    }
};

/* For two bytes, whose tree would be too large: a word for each bit of a sample, which holds that bit of the column's
 * latest rows. A median is found by narrowing a mask of candidates in each of up to SIZE columns. */
template <int SIZE> struct BitPlanes {
    using Sample = uint16_t;
    static constexpr int BITS = 16;
    uint32_t planes[BITS][BLOCK_THREADS + SIZE];

    DEVICE int column() {
        return threadIdx.x;
    }

    METHOD void clear() {
        for (int i = threadIdx.x; i < BITS * (BLOCK_THREADS + SIZE); i += BLOCK_THREADS) planes[i % BITS][i / BITS] = 0;
    }

    METHOD void enter(uint32_t sample) {
        UNROLL
        for (int bit = 0; bit < BITS; bit++) planes[bit][column()] = planes[bit][column()] << 1 | (sample >> bit & 1);
    }

    /* The masks leave out the rows that have left the window. */
    METHOD void leave(uint32_t) {}

    METHOD uint32_t median(int size) const {
        uint32_t candidates[SIZE];
        UNROLL
        for (int i = 0; i < SIZE; i++) candidates[i] = i < size ? (1u << size) - 1 : 0;
        uint32_t rank = size * size / 2;
        uint32_t value = 0;
#pragma unroll 1
        for (int bit = BITS - 1; bit >= 0; bit--) {
            uint32_t zeros[SIZE];
            uint32_t lower = 0;
            UNROLL
            for (int i = 0; i < SIZE; i++) {
                zeros[i] = candidates[i] & ~planes[bit][column() + i];
                lower += __popc(zeros[i]);
            }
            bool is_upper = rank >= lower;
            rank -= is_upper ? lower : 0;
            value = 2 * value + is_upper;
            uint32_t flip = is_upper ? ~0u : 0;
            UNROLL
            for (int i = 0; i < SIZE; i++) candidates[i] &= zeros[i] ^ flip;
        }
        return value;
    }
};

/* Neighbouring blocks have the colour channels of one tile. */
template <class Columns>
static __global__ __launch_bounds__(BLOCK_THREADS) void columns_kernel(const KernelPass *table) {
    using T = typename Columns::Sample;
    __shared__ Columns columns;
    const KernelPass &pass = table[blockIdx.z];
    const Shape shape = pass.task.stage.in;
    Strip strip = block_strip(pass);
    int colours = colour_channels(&shape);
    int64_t left = (int64_t)(blockIdx.x / colours) * pass.tile;
    if (strip.empty() || left >= shape.width) return;
    int c = blockIdx.x % colours;
    int radius = pass.task.stage.radius;
    int x = (int)left + columns.column();
    bool has_output = columns.column() < pass.tile && x < shape.width;
    Plane<T> plane(pass);
    Target target(pass, 0);
    columns.clear();
    __syncthreads();
#pragma unroll 4
    for (int y = strip.top - radius; y < strip.top + radius; y++) columns.enter(plane.at(x - radius, y, c));
    uint32_t entering = plane.at(x - radius, strip.top + radius, c);
    for (int y = strip.top; y < strip.bottom; y++) {
        columns.enter(entering);
        entering = plane.at(x - radius, y + radius + 1, c);
        uint32_t leaving = plane.at(x - radius, y - radius, c);
        __syncthreads();
        if (has_output) target.store_sample<T>(y, x * shape.channels + c, columns.median(2 * radius + 1));
        if (has_output && has_alpha(&shape) && c == 0)
            target.store_sample<T>(y, x * shape.channels + colours, plane.at(x, y, colours));
        __syncthreads();
        columns.leave(leaving);
    }
}

/* Below these radii a sorting network is faster. Above them a window has more rows than a word has bits, or leaves too
 * few of a block's threads any output. */
bool wide_median_suits(const Stage &stage) {
    return sample_bytes(&stage.in) == 1 ? stage.radius >= 4 && stage.radius <= 30
                                        : stage.radius >= 5 && stage.radius <= 15;
}

/* A window may start in the last byte of a word. */
static Kernel kernel_for_bytes(int size) {
    int words = (int)divide_up(size + 3, 4);
    if (words <= 4) return columns_kernel<CountTrees<4>>;
    if (words <= 6) return columns_kernel<CountTrees<6>>;
    return words <= 9 ? columns_kernel<CountTrees<9>> : columns_kernel<CountTrees<16>>;
}

static Kernel kernel_for_two_bytes(int size) {
    if (size <= 15) return columns_kernel<BitPlanes<15>>;
    return size <= 23 ? columns_kernel<BitPlanes<23>> : columns_kernel<BitPlanes<31>>;
}

void plan_wide_median(StagePlan *plan, const StageTask &task) {
    const Shape &shape = task.stage.in;
    int radius = task.stage.radius;
    int size = 2 * radius + 1;
    int tile = BLOCK_THREADS - 2 * radius;
    Kernel kernel = sample_bytes(&shape) == 1 ? kernel_for_bytes(size) : kernel_for_two_bytes(size);
    int64_t blocks = divide_up(shape.width, tile) * colour_channels(&shape);
    add_pass(plan, task, kernel, BLOCK_THREADS, blocks, 32 + 2 * radius)->pass.tile = tile;
}
