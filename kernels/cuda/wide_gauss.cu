/* The Gaussian that is summed by nodes, as kernels/math/gauss.h describes. Down and then across, one pass makes the
 * sums of the groups and another makes the runs. Lines lie between the two axes as in gauss.cu, but start at a run's
 * top. */
#include "kernels/cuda/gauss_lines.cuh"
#include "kernels/math/gauss.h"

static_assert(RUN == GAUSS_RUN);

DEVICE void add_weighted(float4 &sum, float tap, float4 value) {
    sum.x = filter_step(sum.x, tap, value.x);
    sum.y = filter_step(sum.y, tap, value.y);
    sum.z = filter_step(sum.z, tap, value.z);
    sum.w = filter_step(sum.w, tap, value.w);
}

template <int N> DEVICE void split_lanes(const float4 (&values)[RUN], float (&lanes)[RUN][N]) {
    UNROLL
    for (int j = 0; j < RUN; j++) {
        lanes[j][0] = values[j].x;
        lanes[j][1] = values[j].y;
        lanes[j][2] = values[j].z;
        if constexpr (N == 4) lanes[j][3] = values[j].w;
    }
}

/* Writes the sums of a group, `step` apart. */
template <class Inputs> DEVICE void sum_group(const KernelPass &pass, const Inputs &group, float4 *sums, size_t step) {
    const WideTaps *taps = (const WideTaps *)pass.task.stage.table.data;
    float4 inputs[RUN];
    UNROLL
    for (int i = 0; i < RUN; i++) inputs[i] = group.convert(group.load(i));
    ROLLED
    for (int b = 0; b < pass.groups.nodes; b++) {
        float4 sum = {};
        UNROLL
        for (int i = 0; i < RUN; i++) add_weighted(sum, __ldg(&taps->shares[b][i]), inputs[i]);
        sums[b * step] = sum;
    }
}

/* The floats of a row of `between` in shared memory. */
PORTABLE constexpr int row_length(int nodes) {
    return (nodes + 3) / 4 * 4;
}

/* A block's copy of the taps, in shared memory. The rows of `between` are padded, so that they can be loaded whole. */
struct alignas(16) RunTaps : WideTaps {
    static unsigned bytes(const Stage &stage) {
        int nodes = gauss_nodes(&stage);
        return sizeof(RunTaps) + whole_groups(stage.radius) * nodes * row_length(nodes) * sizeof(float);
    }

    /* The whole block calls this. */
    DEVICE const RunTaps &load(const KernelPass &pass) {
        constexpr int HEAD = sizeof(WideTaps) / sizeof(float);
        const float *table = (const float *)pass.task.stage.table.data;
        float *copy = dynamic_shared<float>();
        int nodes = pass.groups.nodes;
        int thread = threadIdx.y * blockDim.x + threadIdx.x;
        for (int i = thread; i < HEAD; i += BLOCK_THREADS) copy[i] = __ldg(&table[i]);
        for (int row = thread; row < whole_groups(pass.task.stage.radius) * nodes; row += BLOCK_THREADS)
            for (int a = 0; a < nodes; a++)
                copy[HEAD + row * row_length(nodes) + a] = __ldg(&table[HEAD + row * nodes + a]);
        __syncthreads();
        return *(const RunTaps *)copy;
    }
};

/* The sums of the groups along one thread's column or line. */
struct GroupSums {
    const float4 *first;
    uint32_t group_step, node_step;
};

/* Weighs the sums of a run's whole groups for each of its nodes. It is compiled for each number of those, so that the
 * loads of several groups can be in flight at once. */
template <int NODES = MIN_GAUSS_NODES>
DEVICE void weigh_groups(const KernelPass &pass, const RunTaps &taps, int run, GroupSums sums,
                         float4 (&node_sums)[MAX_GAUSS_NODES]) {
    if constexpr (NODES < MAX_GAUSS_NODES)
        if (pass.groups.nodes > NODES) return weigh_groups<NODES + 1>(pass, taps, run, sums, node_sums);
    struct alignas(16) Row {
        float at[row_length(NODES)];
    };
    constexpr int GROUPS_IN_FLIGHT = NODES <= 4 ? 12 / NODES : 1;
    const Row *between = (const Row *)(&taps + 1);
    int groups = whole_groups(pass.task.stage.radius);
    int first = run + 1 - pass.groups.first;
    int last = pass.groups.count - 1;
    auto address = [&](int group, int node) {
        return sums.first + (size_t)(uint32_t)clamp(first + group, 0, last) * sums.group_step +
               (size_t)node * sums.node_step;
    };
    /* Eight lanes share each cache line, so each prefetches for every eighth group. */
    for (int g = threadIdx.x % 8; g < groups; g += 8) {
        UNROLL
        for (int b = 0; b < NODES; b++) prefetch(address(g, b));
    }
    ROLLED
    for (int done = 0; done < groups; done += GROUPS_IN_FLIGHT) {
        float4 values[GROUPS_IN_FLIGHT][NODES];
        UNROLL
        for (int g = 0; g < GROUPS_IN_FLIGHT; g++) {
            UNROLL
            for (int b = 0; b < NODES; b++) values[g][b] = __ldg(address(done + g, b));
        }
        UNROLL
        for (int g = 0; g < GROUPS_IN_FLIGHT; g++) {
            if (done + g >= groups) break;
            UNROLL
            for (int b = 0; b < NODES; b++) {
                Row row = *between++;
                UNROLL
                for (int a = 0; a < NODES; a++) add_weighted(node_sums[a], row.at[a], values[g][b]);
            }
        }
    }
}

/* Gives each result of a run its part of the whole groups. */
DEVICE void take_groups(const KernelPass &pass, const RunTaps &taps, int run, GroupSums sums, float4 (&results)[RUN]) {
    float4 node_sums[MAX_GAUSS_NODES] = {};
    weigh_groups(pass, taps, run, sums, node_sums);
    UNROLL
    for (int a = 0; a < MAX_GAUSS_NODES; a++) {
        if (a >= MIN_GAUSS_NODES && a >= pass.groups.nodes) break;
        UNROLL
        for (int j = 0; j < RUN; j++) add_weighted(results[j], taps.shares[a][j], node_sums[a]);
    }
}

/* Adds the inputs before and after the whole groups. Those are counted from the start of the run's first window, and
 * each is loaded some steps before it is needed. */
template <class Inputs>
DEVICE void take_ends(const KernelPass &pass, const RunTaps &taps, const Inputs &inputs, float4 (&results)[RUN]) {
    constexpr int AHEAD = 4;
    int radius = pass.task.stage.radius;
    int after_groups = (whole_groups(radius) + 1) * RUN;
    decltype(inputs.load(0)) waiting[AHEAD] = {};
    auto exchange = [&](int later) {
        float4 input = inputs.convert(waiting[0]);
        advance(waiting) = inputs.load(later);
        return input;
    };
    UNROLL
    for (int i = 0; i < AHEAD; i++) waiting[i] = inputs.load(i);
    UNROLL
    for (int i = 0; i < RUN; i++) {
        float4 input = exchange(i + AHEAD < RUN ? i + AHEAD : after_groups + i + AHEAD - RUN);
        UNROLL
        for (int j = 0; j <= i; j++) add_weighted(results[j], taps.ends[i - j], input);
    }
#pragma unroll AHEAD
    for (int i = after_groups; i <= 2 * radius; i++) {
        float4 input = exchange(i + AHEAD);
        UNROLL
        for (int j = 0; j < RUN; j++) add_weighted(results[j], taps.ends[2 * radius - i + j], input);
    }
    UNROLL
    for (int i = 1; i < RUN; i++) {
        float4 input = exchange(2 * radius + i + AHEAD);
        UNROLL
        for (int j = i; j < RUN; j++) add_weighted(results[j], taps.ends[j - i], input);
    }
}

/* A thread's quad of the input, from some row down. */
template <class L> struct QuadColumn {
    Source source;
    int top;

    METHOD QuadColumn(const KernelPass &pass, int first_row)
        : source(pass.task.in, pass.task.stage.in, thread_column() * Quad<L>::PIXELS * L::BYTES), top(first_row) {}

    METHOD Quad<L> load(int i) const {
        return Quad<L>::load(source, top + i);
    }

    DEVICE float4 convert(const Quad<L> &quad) {
        constexpr int N = Quad<L>::SAMPLES;
        uint32_t samples[N];
        float values[N];
        quad.unpack(samples);
        filter_inputs<L>(samples, values);
        return make_float4(values[0], values[1], values[2], N == 4 ? values[N - 1] : 0);
    }
};

/* A line, from some column on. */
struct LinePart {
    const float4 *line;
    int left, last, runs;

    METHOD LinePart(const KernelPass &pass, int first_column)
        : left(first_column), last((int)pass.task.stage.in.width - 1), runs(runs_in(pass.task.stage.in)) {
        line = (const float4 *)pass.task.in.data + (size_t)strip_index(pass) * runs * RUN;
    }

    METHOD const float4 *address(int i) const {
        return line + line_place(max(min(left + i, last), 0), runs);
    }

    METHOD float4 load(int i) const {
        return __ldg(address(i));
    }

    DEVICE float4 convert(float4 values) {
        return values;
    }
};

template <class L> PORTABLE uint32_t quads_in(const Shape &shape) {
    return ((uint32_t)shape.width + Quad<L>::PIXELS - 1) / Quad<L>::PIXELS;
}

/* A row of this pass is a group, which has a row of quads for each node. */
template <class L> static __global__ __launch_bounds__(BLOCK_THREADS) void groups_down_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    Strip strip = thread_strip(pass);
    size_t quads = quads_in<L>(pass.task.stage.in);
    if (strip.empty() || (size_t)thread_column() >= quads) return;
    float4 *sums = (float4 *)pass.groups.sums + strip_index(pass) * pass.groups.nodes * quads + thread_column();
    sum_group(pass, QuadColumn<L>(pass, strip.top * RUN - pass.task.stage.radius), sums, quads);
}

template <class L>
static __global__ __launch_bounds__(BLOCK_THREADS, 4) void runs_down_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    const RunTaps &taps = RunTaps::load(pass);
    Strip strip = thread_strip(pass);
    uint32_t quads = quads_in<L>(pass.task.stage.in);
    if (strip.empty() || (uint32_t)thread_column() >= quads) return;
    int radius = pass.task.stage.radius;
    QuadColumn<L> column(pass, strip.top - radius);
    /* A warp's quads share a cache line, so each lane can prefetch the line of another row. */
    prefetch(column.source.row(column.top + threadIdx.x + (threadIdx.x < RUN ? 0 : 2 * radius - RUN)));
    float4 results[RUN] = {};
    GroupSums groups = {(const float4 *)pass.groups.sums + thread_column(), pass.groups.nodes * quads, quads};
    take_groups(pass, taps, strip.top / RUN, groups, results);
    take_ends(pass, taps, column, results);
    float sums[RUN][Quad<L>::SAMPLES];
    split_lanes(results, sums);
    store_lines<L>(pass, strip, thread_column() * Quad<L>::PIXELS, sums);
}

/* Each line has a row of groups for each node. */
DEVICE float4 *sums_of_line(const KernelPass &pass) {
    return (float4 *)pass.groups.sums + (size_t)strip_index(pass) * pass.groups.nodes * pass.groups.count;
}

static __global__ __launch_bounds__(BLOCK_THREADS) void groups_across_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    if (thread_strip(pass).empty() || thread_column() >= pass.groups.count) return;
    LinePart part(pass, (pass.groups.first + thread_column()) * RUN - pass.task.stage.radius);
    sum_group(pass, part, sums_of_line(pass) + thread_column(), pass.groups.count);
}

template <class L>
static __global__ __launch_bounds__(BLOCK_THREADS, 4) void runs_across_kernel(const KernelPass *table) {
    constexpr int C = L::CHANNELS;
    constexpr int ROWS = Quad<L>::PIXELS;
    const KernelPass &pass = table[blockIdx.z];
    const Stage &stage = pass.task.stage;
    const RunTaps &taps = RunTaps::load(pass);
    Rows wanted = pass.task.out.rows;
    int top = (int)pass.task.in.rows.top + strip_index(pass) * ROWS;
    int x = thread_column() * RUN;
    if (top + ROWS <= wanted.top || top >= wanted.bottom || x >= stage.in.width) return;
    LinePart part(pass, x - stage.radius);
    /* Eight lanes share each cache line of their 16 columns, so each prefetches two of the lines at either end. */
    for (int i = 0; i < 4; i++) prefetch(part.address(threadIdx.x % 8 * 2 + i % 2 + i / 2 * 2 * stage.radius));
    float4 results[RUN] = {};
    take_groups(pass, taps, thread_column(), {sums_of_line(pass), 1, (uint32_t)pass.groups.count}, results);
    take_ends(pass, taps, part, results);
    float sums[RUN][4];
    split_lanes(results, sums);
    Target target(pass, x * L::BYTES);
    UNROLL
    for (int row = 0; row < ROWS; row++) {
        uint32_t samples[RUN * C];
        UNROLL
        for (int j = 0; j < RUN; j++) filtered_pixel<L>(&sums[j][row * C], (float)stage.in.maxval, &samples[j * C]);
        if (top + row >= wanted.top && top + row < wanted.bottom)
            target.store(top + row, pack<typename L::Sample>(samples));
    }
}

/* The groups that these positions of an axis need. All that lie beyond one of its ends are alike, so one of them stands
 * for the rest. */
static GaussGroups groups_for(const Stage &stage, Rows positions, int64_t length) {
    int64_t first = max64(positions.top / RUN + 1, (stage.radius + 1) / RUN - 1);
    int64_t last =
        min64((positions.bottom - 1) / RUN + whole_groups(stage.radius), divide_up(length - 1 + stage.radius, RUN));
    return {nullptr, (int)first, (int)(last - first + 1), gauss_nodes(&stage)};
}

static KernelPass *add_runs_pass(StagePlan *plan, const StageTask &task, Kernel kernel, int64_t columns, int strip,
                                 const GaussGroups &groups) {
    PlannedPass *planned = add_column_pass(plan, task, kernel, columns, strip);
    planned->launch.shared_bytes = RunTaps::bytes(task.stage);
    planned->pass.groups = groups;
    return &planned->pass;
}

void plan_wide_gauss(StagePlan *plan, const StageTask &task) {
    by_layout(task.stage.in, [&](auto layout) {
        using L = decltype(layout);
        constexpr int LINE_ROWS = Quad<L>::PIXELS;
        const Shape &shape = task.stage.in;
        Rows rows = {task.out.rows.top / RUN * RUN, task.out.rows.bottom};
        int64_t quads = quads_in<L>(shape);
        int64_t line_count = divide_up(row_count(rows), LINE_ROWS);
        int runs = runs_in(shape);
        Band lines = {take_scratch(plan, line_count * runs * RUN * sizeof(float4)), 0, rows};
        GaussGroups down = groups_for(task.stage, rows, shape.height);
        GaussGroups across = groups_for(task.stage, {0, shape.width}, shape.width);
        int64_t sums = max64(down.count * quads, across.count * line_count) * down.nodes;
        down.sums = across.sums = take_scratch(plan, sums * sizeof(float4));

        StageTask part = task;
        part.out.rows = {down.first, down.first + down.count};
        add_column_pass(plan, part, groups_down_kernel<L>, quads, 1)->pass.groups = down;
        part.out = lines;
        add_runs_pass(plan, part, runs_down_kernel<L>, quads, RUN, down);
        part.in = lines;
        add_column_pass(plan, part, groups_across_kernel, across.count, LINE_ROWS)->pass.groups = across;
        /* The last pass also has a strip for each line, but writes only the rows that were asked for. */
        add_runs_pass(plan, part, runs_across_kernel<L>, runs, LINE_ROWS, across)->task.out = task.out;
    });
}
