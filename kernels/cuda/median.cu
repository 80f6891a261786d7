/* Medians from 5x5 up that wide_median.cu does not take: smaller ones by sorting networks, and larger ones by a
 * histogram that slides down each column. */
#include "kernels/cuda/median.cuh"
#include "kernels/cuda/pairs.cuh"

/* Batcher's merge exchange for N values. The compiler drops the steps whose results are not used. */
template <int N> struct Network {
    int count = 0;
    /* Step i puts the values at low[i] and high[i] in order. There is room for the steps of N up to 128. */
    uint8_t low[N * 12] = {};
    uint8_t high[N * 12] = {};

    constexpr __host__ __device__ Network() {
        int half = 1;
        while (2 * half < N) half *= 2;
        for (int p = half; p; p /= 2) {
            add(p, p, 0);
            for (int q = half; q > p; q /= 2) add(q - p, p, p);
        }
    }

    constexpr __host__ __device__ void add(int distance, int bit, int wanted) {
        for (int i = 0; i + distance < N; i++) {
            if ((i & bit) != wanted) continue;
            low[count] = (uint8_t)i;
            high[count] = (uint8_t)(i + distance);
            count++;
        }
    }
};

/* Sorts the SIZE values from each of ROWS rows of a tile. */
template <int ROWS, int SIZE, int STRIDE> DEVICE void sort_rows(const uint32_t *tile, uint32_t (&values)[ROWS * SIZE]) {
    constexpr Network<ROWS * SIZE> NETWORK;
    UNROLL
    for (int i = 0; i < ROWS * SIZE; i++) values[i] = tile[i / SIZE * STRIDE + i % SIZE];
    UNROLL
    for (int i = 0; i < NETWORK.count; i++) {
        uint32_t a = values[NETWORK.low[i]];
        uint32_t b = values[NETWORK.high[i]];
        values[NETWORK.low[i]] = least(a, b);
        values[NETWORK.high[i]] = most(a, b);
    }
}

/* The median of two sorted lists together. Each way to take just over half of the values from their fronts has a
 * maximum, and the median is the least of those. */
template <int LONG, int SHORT> DEVICE uint32_t median_of(const uint32_t (&a)[LONG], const uint32_t (&b)[SHORT]) {
    constexpr int RANK = (LONG + SHORT) / 2;
    uint32_t median = a[RANK];
    UNROLL
    for (int i = 1; i <= SHORT; i++) median = least(median, most(a[RANK - i], b[i - 1]));
    return median;
}

/* A block makes TILE_WIDTH pixels of 2 * HALF rows, a channel at a time. A pair is two rows that are HALF apart. */
constexpr int TILE_WIDTH = 64;
constexpr int HALF = 16;

/* The depth is left to run time here, so that each long network is compiled once. */
DEVICE uint32_t load_sample(const Source &source, bool two_bytes, int y, int index) {
    return two_bytes ? __ldg((const uint16_t *)source.row(y) + index) : __ldg(source.row(y) + index);
}

DEVICE void store_sample(const Target &target, bool two_bytes, int y, int index, uint32_t value) {
    if (two_bytes)
        target.store_sample<uint16_t>(y, index, value);
    else
        target.store_sample<uint8_t>(y, index, value);
}

template <int R> static __global__ __launch_bounds__(TILE_WIDTH) void network_kernel(const KernelPass *table) {
    constexpr int SIZE = 2 * R + 1;
    constexpr int STRIDE = TILE_WIDTH + 2 * R;
    __shared__ uint32_t tile[(HALF + 2 * R) * STRIDE];
    const KernelPass &pass = table[blockIdx.z];
    const Shape shape = pass.task.stage.in;
    Strip strip = block_strip(pass);
    int left = blockIdx.x * TILE_WIDTH;
    int x = thread_column();
    int width = (int)shape.width;
    if (strip.empty() || left >= width) return;
    Source source(pass.task.in, shape, 0);
    Target target(pass, 0);
    bool two_bytes = sample_bytes(&shape) == 2;
    for (int c = 0; c < colour_channels(&shape); c++) {
        __syncthreads();
#pragma unroll 4
        for (int i = threadIdx.x; i < (int)COUNT_OF(tile); i += TILE_WIDTH) {
            int y = strip.top - R + i / STRIDE;
            int index = clamp(left - R + i % STRIDE, 0, width - 1) * shape.channels + c;
            tile[i] = load_sample(source, two_bytes, y, index) | load_sample(source, two_bytes, y + HALF, index) << 16;
        }
        __syncthreads();
        /* Two windows, one below the other, share all their rows but one. */
#pragma unroll 1
        for (int row = 0; x < width && row < min(HALF, strip.bottom - strip.top); row += 2) {
            uint32_t common[(SIZE - 1) * SIZE];
            uint32_t own[SIZE];
            sort_rows<SIZE - 1, SIZE, STRIDE>(&tile[(row + 1) * STRIDE + threadIdx.x], common);
            UNROLL
            for (int lower = 0; lower < 2; lower++) {
                sort_rows<1, SIZE, STRIDE>(&tile[(row + lower * SIZE) * STRIDE + threadIdx.x], own);
                uint32_t median = median_of(common, own);
                int y = strip.top + row + lower;
                int index = x * shape.channels + c;
                if (y < strip.bottom) store_sample(target, two_bytes, y, index, median & 0xFFFF);
                if (y + HALF < strip.bottom) store_sample(target, two_bytes, y + HALF, index, median >> 16);
            }
        }
    }
    /* Alpha is copied. */
    int alpha = (x + 1) * shape.channels - 1;
    for (int y = strip.top; has_alpha(&shape) && x < width && y < strip.bottom; y++)
        store_sample(target, two_bytes, y, alpha, load_sample(source, two_bytes, y, alpha));
}

/* One lane's counts of 256 values, two to a word, all in that lane's bank. MAX_MEDIAN_WINDOW^2 fits 16 bits. */
struct Histogram {
    static constexpr int WORDS = 128;
    uint32_t *words;
    int mark = 0;  /* where the last search ended */
    int below = 0; /* how many values lie before the mark */

    METHOD void clear() {
        for (int i = 0; i < WORDS; i++) words[i * WARP] = 0;
        mark = 0;
        below = 0;
    }

    /* An atomic addition is faster even where no other thread shares the count, as it does not wait for a load. */
    METHOD void add(int value, int change) {
        atomicAdd(&words[value / 2u * WARP], (uint32_t)change << value % 2u * 16);
        below += value < mark ? change : 0;
    }

    METHOD int count(int value) const {
        return words[value / 2u * WARP] >> value % 2u * 16 & 0xFFFF;
    }

    /* Brings the mark of a fresh histogram near a rank in strides, whose loads do not wait for each other. */
    METHOD void approach(int rank) {
        for (;; mark += 16) {
            uint32_t pair = 0;
            UNROLL
            for (int i = 0; i < 8; i++) pair += words[(mark / 2 + i) * WARP];
            int stride = (pair & 0xFFFF) + (pair >> 16);
            if (below + stride > rank) return;
            below += stride;
        }
    }

    /* The value of this rank. The median moves little from one row to the next, so the search starts at the mark. */
    METHOD int find(int rank) {
        while (below > rank) below -= count(--mark);
        for (;; mark++) {
            int here = count(mark);
            if (below + here > rank) return mark;
            below += here;
        }
    }
};

/* A thread walks down one column of samples. For two bytes, `coarse` counts the high ones, and `fine` the low ones of
 * the samples whose high byte is the median's. When that changes, they are counted again: by the whole warp, unless
 * many lanes need it at once. */
template <class T> static __global__ __launch_bounds__(WARP) void histogram_kernel(const KernelPass *table) {
    constexpr int SHIFT = 8 * (sizeof(T) - 1);
    constexpr int BATCH = 16;
    __shared__ uint32_t words[sizeof(T)][Histogram::WORDS * WARP];
    const KernelPass &pass = table[blockIdx.z];
    const Shape shape = pass.task.stage.in;
    Strip strip = block_strip(pass);
    int lane = threadIdx.x;
    int samples = (int)shape.width * shape.channels;
    int index = thread_column();
    if (strip.empty() || index - lane >= samples) return;
    Plane<T> plane(pass);
    Target target(pass, 0);
    int radius = pass.task.stage.radius;
    int size = 2 * radius + 1;
    int rank = size * size / 2;
    int x = index / shape.channels;
    int c = index % shape.channels;
    int high = -1;
    bool is_colour = index < samples && c < colour_channels(&shape);
    Histogram coarse = {&words[0][lane]};
    Histogram fine = {&words[sizeof(T) - 1][lane]};
    auto add_row = [&](int y, int change) {
#pragma unroll 1
        for (int u = -radius; u <= radius; u += BATCH) {
            int values[BATCH];
            UNROLL
            for (int i = 0; i < BATCH; i++) values[i] = plane.at(x + u + i, y, c);
            UNROLL
            for (int i = 0; i < BATCH; i++) {
                if (u + i > radius) break;
                coarse.add(values[i] >> SHIFT, change);
                if (SHIFT && values[i] >> SHIFT == high) fine.add(values[i] & 255, change);
            }
        }
    };
    /* Counts the low bytes in every `step`th column of a lane's window, from its column `first` on. */
    auto recount = [&](int owner, int owner_x, int owner_c, int owner_high, int y, int first, int step) {
        Histogram histogram = {&words[sizeof(T) - 1][owner]};
#pragma unroll 1
        for (int u = owner_x - radius + first; u <= owner_x + radius; u += step)
#pragma unroll 1
            for (int v = -radius; v <= radius; v += BATCH) {
                int values[BATCH];
                UNROLL
                for (int i = 0; i < BATCH; i++) values[i] = plane.at(u, y + v + i, owner_c);
                UNROLL
                for (int i = 0; i < BATCH; i++)
                    if (values[i] >> SHIFT == owner_high && v + i <= radius) histogram.add(values[i] & 255, 1);
            }
    };
    coarse.clear();
    for (int y = strip.top - radius; is_colour && y < strip.top + radius; y++) add_row(y, 1);
    for (int y = strip.top; y < strip.bottom; y++) {
        prefetch(plane.address(x, y + radius + ROWS_AHEAD, c));
        if (is_colour) add_row(y + radius, 1);
        int median = is_colour ? coarse.find(rank) : plane.at(x, y, c);
        if constexpr (SHIFT > 0) {
            bool high_changed = is_colour && median != high;
            if (high_changed) {
                high = median;
                fine.clear();
            }
            __syncwarp();
            uint32_t owners = __ballot_sync(ALL_LANES, high_changed);
            if (__popc(owners) * divide_up(size, WARP) >= size) {
                if (high_changed) recount(lane, x, c, high, y, 0, 1);
            } else {
                for (; owners; owners &= owners - 1) {
                    int owner = __ffs(owners) - 1;
                    auto from_owner = [&](int value) { return __shfl_sync(ALL_LANES, value, owner); };
                    int owner_x = from_owner(x);
                    int owner_c = from_owner(c);
                    int owner_high = from_owner(high);
                    recount(owner, owner_x, owner_c, owner_high, y, lane, WARP);
                }
            }
            __syncwarp();
            if (high_changed) fine.approach(rank - coarse.below);
            if (is_colour) median = high << SHIFT | fine.find(rank - coarse.below);
        }
        if (index < samples) target.store_sample<T>(y, index, median);
        if (is_colour) add_row(y - radius, -1);
    }
}

void plan_median(StagePlan *plan, const StageTask &task) {
    const Shape &shape = task.stage.in;
    int radius = task.stage.radius;
    if (wide_median_suits(task.stage)) {
        plan_wide_median(plan, task);
    } else if (radius <= 4) {
        Kernel kernel = radius == 2 ? network_kernel<2> : radius == 3 ? network_kernel<3> : network_kernel<4>;
        add_pass(plan, task, kernel, TILE_WIDTH, divide_up(shape.width, TILE_WIDTH), 2 * HALF);
    } else {
        Kernel kernel = by_depth(shape, [](auto sample) -> Kernel { return histogram_kernel<decltype(sample)>; });
        add_pass(plan, task, kernel, WARP, divide_up(shape.width * shape.channels, WARP), 32 + 2 * radius);
    }
}
