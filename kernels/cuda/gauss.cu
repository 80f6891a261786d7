/* A separable filter in one kernel. A block walks along RUN rows. At each step it filters a chunk of columns downwards
 * into a ring in shared memory, then filters across what the ring holds. Either way a thread makes RUN positions of
 * four lines at once, so that nearly every instruction is a multiply-add. */
#include "kernels/cuda/filter.cuh"

constexpr int RUN = 16;

/* sums[m] becomes the filter of positions m to m + count - 1, for an odd count. feed(j, values) gives the positions in
 * order; j is their number plus 1, modulo RUN. The window turns once in RUN taps, and so stays in its registers. */
template <int LINES, class Feed>
DEVICE void convolve(float (&sums)[RUN][LINES], const float *taps, int count, Feed feed) {
    float window[RUN][LINES];
    UNROLL
    for (int m = 0; m < RUN; m++) {
        feed((m + 1) % RUN, window[m]);
        UNROLL
        for (int v = 0; v < LINES; v++) sums[m][v] = filter_step(0, taps[0], window[m][v]);
    }
    if (count == 1) return;
    for (;; taps += RUN, count -= RUN) {
        UNROLL
        for (int k = 1; k <= RUN; k++) {
            feed(k % RUN, window[k - 1]);
            UNROLL
            for (int i = 0; i < RUN * LINES; i++) {
                int m = i / LINES, v = i % LINES;
                sums[m][v] = filter_step(sums[m][v], taps[k], window[(k + m) % RUN][v]);
            }
            if (k % 2 == 0 && count == k + 1) return;
        }
    }
}

/* The ring holds a float4 for each column of each of its lines. A line is one row of RGB(A), two of gray + alpha or
 * four of gray. Every RUN columns are followed by a spare one, so that a warp does not meet in a bank. */
struct Ring {
    int radius, columns, pitch;
    int turn = 0; /* where the current chunk starts */

    __host__ __device__ Ring(int radius, int chunk)
        : radius(radius), columns((chunk + lead() + radius + RUN) / RUN * RUN), pitch(columns / RUN * (RUN + 1)) {}

    /* How far the filtering downwards runs ahead of the output: the radius, in whole quads. */
    __host__ __device__ int lead() const {
        return (radius + 3) & ~3;
    }

    METHOD int wrap(unsigned column) const {
        return min(column, column - columns);
    }

    /* `x` counts from the chunk's start. The windows of a run start just after a multiple of RUN. */
    METHOD int place(int x) const {
        unsigned column = wrap(turn + x + radius + 1);
        return column + column / RUN;
    }
};

/* filtered_pixel(), with a short cut for opaque bytes. A Gaussian's taps are positive and add up to 1 so nearly that no
 * byte needs clamping; and adding 2^23 leaves a float's whole part in its low bits. */
template <class L> DEVICE void gauss_pixel(const float *sums, uint32_t maxval, uint32_t *samples) {
    if constexpr (L::ALPHA || sizeof(typename L::Sample) > 1) {
        filtered_pixel<L>(sums, maxval, samples);
    } else {
        UNROLL
        for (int c = 0; c < L::CHANNELS; c++) samples[c] = __float_as_uint(__fadd_rz(sums[c] + 0.5f, 1 << 23));
    }
}

template <class L> struct Gauss {
    static constexpr int C = L::CHANNELS, ROWS = Quad<L>::PIXELS, SAMPLES = Quad<L>::SAMPLES;
    static constexpr int CHUNK = BLOCK_THREADS * Quad<L>::PIXELS, LINES = RUN / ROWS;

    /* Opaque samples need no conversion: their bits are a denormal float, 2^-149 times their value. Scaling the taps
     * down and across undoes that, and changes no rounding, as it is by powers of two and the sums stay normal. */
    static constexpr float DOWN_SCALE = L::ALPHA ? 1 : 0x1p126f, ACROSS_SCALE = L::ALPHA ? 1 : 0x1p23f;

    const Pass &pass;
    Source input;
    Ring ring;
    float4 *lines;
    const float *down_taps, *across_taps;
    int width, top;

    static size_t shared_bytes(int radius) {
        return Ring(radius, CHUNK).pitch * LINES * sizeof(float4) + 2 * (2 * radius + 1) * sizeof(float);
    }

    /* Filters a chunk's worth of columns into the ring, but for those before `from`. */
    METHOD void down(int chunk, int from) const {
        constexpr int AHEAD = 4;
        int x = chunk + ring.lead() + threadIdx.x * Quad<L>::PIXELS, y = top - ring.radius;
        bool wanted = x >= from && x < width;
        float sums[RUN][SAMPLES];
        if (wanted) {
            Source source = input.moved(x * L::BYTES);

            Quad<L> queue[AHEAD];
            UNROLL
            for (int j = 1; j <= AHEAD; j++) queue[j % AHEAD] = Quad<L>::load(source, y++);
            convolve(sums, down_taps, 2 * ring.radius + 1, [&](int j, float(&values)[SAMPLES]) {
                UNROLL
                for (int v = 0; v < SAMPLES; v++) values[v] = __uint_as_float(queue[j % AHEAD].sample(v));
                if (L::ALPHA) queue[j % AHEAD].to_floats(values);
                queue[j % AHEAD] = Quad<L>::load(source, y++);
            });
        }
        __syncthreads();
        if (!wanted) return;
        UNROLL
        for (int p = 0; p < Quad<L>::PIXELS; p++) {
            float4 *column = lines + ring.place(x + p - chunk);
            UNROLL
            for (int line = 0; line < LINES; line++) {
                auto at = [&](int v) { return v < SAMPLES ? sums[line * ROWS + v / C][p * C + v % C] : 0; };
                column[line * ring.pitch] = make_float4(at(0), at(1), at(2), at(3));
            }
        }
    }

    /* Fills the columns outside the image that the windows of this chunk reach. */
    METHOD void replicate_edges(int chunk) const {
        int before = max(ring.radius - chunk, 0), after = clamp(chunk + CHUNK + ring.radius - width, 0, ring.radius);
        if (!before && !after) return;

#pragma unroll 1
        for (int i = threadIdx.x; i < (before + after) * LINES; i += BLOCK_THREADS) {
            int n = i / LINES, x = n < before ? -1 - n : width + n - before;
            float4 *line = lines + i % LINES * ring.pitch;
            line[ring.place(x - chunk)] = line[ring.place(clamp(x, 0, width - 1) - chunk)];
        }
        __syncthreads();
    }

    METHOD void across(int chunk, int bottom) const {
        int x = chunk + threadIdx.x % (CHUNK / RUN) * RUN, line = threadIdx.x / (CHUNK / RUN), y = top + line * ROWS;
        if (x >= width || y >= bottom) return;
        const float4 *start = lines + line * ring.pitch, *run = start + ring.place(x - chunk - ring.radius - 1);
        float sums[RUN][SAMPLES];
        convolve(sums, across_taps, 2 * ring.radius + 1, [&](int j, float(&values)[SAMPLES]) {
            if (!j) run = run + RUN + 1 == start + ring.pitch ? start : run + RUN + 1;
            float4 column = run[j];
            values[0] = column.x, values[1] = column.y, values[2] = column.z;
            if constexpr (SAMPLES == 4) values[3] = column.w;
        });
        Target target(pass, x * L::BYTES);
        uint32_t maxval = pass.task.stage.in.maxval;
        UNROLL
        for (int row = 0; row < ROWS; row++) {
            uint32_t samples[RUN * C];
            UNROLL
            for (int m = 0; m < RUN; m++) gauss_pixel<L>(&sums[m][row * C], maxval, &samples[m * C]);
            if (y + row < bottom) target.store(y + row, pack<typename L::Sample>(samples));
        }
    }

    METHOD void prefetch_chunk(int chunk) const {
        constexpr int LINE_BYTES = 128, PER_ROW = CHUNK * L::BYTES / LINE_BYTES;
        int byte = chunk * L::BYTES + threadIdx.x % PER_ROW * LINE_BYTES;
#pragma unroll 1
        for (int row = threadIdx.x / PER_ROW; byte < input.room && row < RUN + 2 * ring.radius;
             row += BLOCK_THREADS / PER_ROW)
            prefetch(input.row(top - ring.radius + row) + byte);
    }
};

template <class L> static __global__ __launch_bounds__(BLOCK_THREADS, 3) void gauss_kernel(const Pass *table) {
    constexpr int CHUNK = Gauss<L>::CHUNK;
    const Pass &pass = table[blockIdx.z];
    const Stage &stage = pass.task.stage;
    Strip strip = thread_strip(pass);
    int left = blockIdx.x * pass.tile, width = (int)stage.in.width, right = min(left + pass.tile, width);
    if (strip.empty() || left >= width) return;
    Ring ring(stage.radius, CHUNK);
    float4 *lines = dynamic_shared<float4>();
    float *taps = (float *)(lines + Gauss<L>::LINES * ring.pitch);
    int count = 2 * ring.radius + 1;
#pragma unroll 1
    for (int k = threadIdx.x; k < count; k += BLOCK_THREADS) {
        taps[k] = stage.taps[k] * Gauss<L>::DOWN_SCALE;
        taps[count + k] = stage.taps[k] * Gauss<L>::ACROSS_SCALE;
    }
    __syncthreads();
    Source input(pass.task.in, stage.in, 0);
    input.stop_at(strip.bottom - 1 + ring.radius);
    Gauss<L> gauss = {pass, input, ring, lines, taps, taps + count, width, strip.top};
    /* The step before the first chunk only fills the ring. */
    for (int chunk = left - CHUNK; chunk < right; chunk += CHUNK) {
        if (pass.ahead && chunk + CHUNK < right) gauss.prefetch_chunk(chunk + CHUNK + ring.lead());
        gauss.ring.turn = ring.wrap(gauss.ring.turn + CHUNK);
        gauss.down(chunk, max(left - ring.lead(), 0));
        if (chunk < left) continue;
        __syncthreads();
        gauss.replicate_edges(chunk);
        gauss.across(chunk, strip.bottom);
    }
}

/* A ring that fits is less than two chunks long, so one step fills it for the first. */
bool gauss_suits(const Stage &stage) {
    return by_layout(stage.in, [&](auto layout) { return Gauss<decltype(layout)>::shared_bytes(stage.radius); }) <=
           MAX_SHARED_BYTES;
}

void plan_gauss(StagePlan *plan, const StageTask &task) {
    by_layout(task.stage.in, [&](auto layout) {
        using G = Gauss<decltype(layout)>;
        PassKernel kernel = {gauss_kernel<decltype(layout)>, BLOCK_THREADS, 1,
                             (unsigned)G::shared_bytes(task.stage.radius)};
        int tile = TUNE("CHUNKS", 8) * G::CHUNK;
        return add_pass(plan, task, kernel, divide_up(task.stage.in.width, tile), RUN)->pass.tile = tile;
    });
}
