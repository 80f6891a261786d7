/* STAGE_INK_RULES. There is a pass for each round of the survey, one that measures the ink, and one for the network. A
 * block takes a square tile of cells, and a thread a few rows of one of its columns.
 *
 * The planes are too small and too many for a launch each of the kernels for windows, so a round's share one here. */
#include "kernels/cuda/plan.cuh"
#include "kernels/math/one_lane.h"

/* This needs the definitions of one_lane.h. */
#include "kernels/math/network.h"

constexpr int TILE = WARP;
constexpr int STRIPS = BLOCK_THREADS / TILE;
constexpr int STRIP_ROWS = TILE / STRIPS;
constexpr int HELD_SIDE = TILE + WIDEST_SURVEY_WINDOW - 1;

struct Tile {
    PageSurvey survey;
    int left, top; /* of the block's cells */
    int bottom;    /* of the rows that the pass makes */

    METHOD explicit Tile(const KernelPass &pass)
        : survey(survey_in(&pass.task, pass.survey)), left(blockIdx.x * TILE),
          top((int)pass.task.out.rows.top + (pass.first_block_y + blockIdx.y) * TILE),
          bottom((int)pass.task.out.rows.bottom) {}

    /* It is empty if the grid was made for a larger image. */
    METHOD bool empty() const {
        return left >= survey.across || top >= bottom;
    }

    /* Whether the thread's column has a cell in this row of the tile. */
    METHOD bool has_cell(int row) const {
        return left + (int)threadIdx.x < survey.across && top + row < bottom;
    }

    METHOD CellRun cell(int row) const {
        return {&survey, left + (int)threadIdx.x, top + row, 1};
    }

    template <class Step> METHOD void for_own_cells(Step step) const {
        ROLLED
        for (int i = 0; i < STRIP_ROWS; i++)
            if (has_cell(threadIdx.y * STRIP_ROWS + i)) step(cell(threadIdx.y * STRIP_ROWS + i));
    }
};

DEVICE int thread_in_block() {
    return threadIdx.y * TILE + threadIdx.x;
}

/* For any window but a mean, a term has the sample in its lower half and its inverse in the upper. The greatest of each
 * half then gives both the maximum and the minimum. */
DEVICE uint32_t window_term(StageKind kind, uint32_t sample) {
    return kind == STAGE_BOX ? sample : sample | (255 - sample) << 16;
}

DEVICE uint32_t combine_terms(StageKind kind, uint32_t a, uint32_t b) {
    return kind == STAGE_BOX ? a + b : __vmaxu2(a, b);
}

DEVICE uint32_t window_sample(SurveyWindow window, uint32_t total) {
    if (window.kind == STAGE_BOX) return divide_rounded32(total, window.side * window.side);
    uint32_t highest = total & 255;
    uint32_t lowest = 255 - (total >> 16);
    return window.kind == STAGE_MAX ? highest : window.kind == STAGE_MIN ? lowest : highest - lowest;
}

struct WindowMemory {
    uint32_t terms[HELD_SIDE][HELD_SIDE]; /* of the tile with its halo */
    uint32_t across[HELD_SIDE][TILE];     /* each row's, combined across the window */
};

/* Up to STRIPS - 1 rows too many are loaded, so that a thread's loads need no test and are all in flight at once. */
DEVICE void load_terms(const Tile &tile, SurveyWindow window, WindowMemory &memory) {
    static_assert(HELD_SIDE % STRIPS == 0);
    int radius = window.side / 2;
    int held = TILE + 2 * radius;
    int size = plane_sample_bytes(window.from);
    Band plane = survey_plane(&tile.survey, window.from);
    ROLLED
    for (int column = threadIdx.x; column < held; column += TILE) {
        int x = clamp(tile.left - radius + column, 0, (int)tile.survey.across - 1);
        const uint8_t *top_sample = opaque(plane.data + x * size);
        UNROLL
        for (int first_row = 0; first_row < held; first_row += STRIPS) {
            int row = first_row + threadIdx.y;
            uint32_t y = clamp(tile.top - radius + row, 0, (int)tile.survey.down - 1);
            const uint8_t *place = top_sample + (uint64_t)y * (uint32_t)plane.stride;
            uint32_t sample = size == 1 ? __ldg(place) : __ldg((const uint16_t *)place);
            memory.terms[row][column] = window_term(window.kind, sample);
        }
    }
}

DEVICE void store_samples(const Tile &tile, SurveyWindow window, const uint32_t (&totals)[STRIP_ROWS]) {
    int first_row = threadIdx.y * STRIP_ROWS;
    if (!tile.has_cell(first_row)) return;
    uint8_t *place = opaque(run_samples(tile.cell(first_row), window.to));
    uint32_t stride = (uint32_t)survey_plane(&tile.survey, window.to).stride;
    int rows = tile.bottom - tile.top - first_row;
    UNROLL
    for (int k = 0; k < STRIP_ROWS; k++) {
        uint32_t sample = window_sample(window, totals[k]);
        if (k < rows && plane_sample_bytes(window.to) == 1) *place = (uint8_t)sample;
        if (k < rows && plane_sample_bytes(window.to) == 2) *(uint16_t *)place = (uint16_t)sample;
        place += stride;
    }
}

/* Each thread writes the samples of its own cells, so it may read those again without waiting for the others. */
DEVICE void run_window(const Tile &tile, SurveyWindow window, WindowMemory &memory) {
    load_terms(tile, window, memory);
    __syncthreads();
    ROLLED
    for (int row = threadIdx.y; row < TILE + window.side - 1; row += STRIPS) {
        uint32_t total = 0;
        UNROLL
        for (int i = 0; i < window.side; i++)
            total = combine_terms(window.kind, total, memory.terms[row][threadIdx.x + i]);
        memory.across[row][threadIdx.x] = total;
    }
    __syncthreads();
    uint32_t totals[STRIP_ROWS] = {};
    int first_row = threadIdx.y * STRIP_ROWS;
    UNROLL
    for (int k = 0; k < STRIP_ROWS; k++) {
        UNROLL
        for (int i = 0; i < window.side; i++)
            totals[k] = combine_terms(window.kind, totals[k], memory.across[first_row + k + i][threadIdx.x]);
    }
    store_samples(tile, window, totals);
}

DEVICE void run_round(const Tile &tile, SurveyRound round) {
    __shared__ WindowMemory memory;
    UNROLL
    for (int i = 0; i < SURVEY_WINDOWS; i++)
        if (survey_window(i).round == round) run_window(tile, survey_window(i), memory);
}

/* A block counts in shared memory, and then adds that to one of the page's histograms. */
struct BlockCounts {
    uint32_t of[256];

    METHOD void clear() {
        for (int i = thread_in_block(); i < 256; i += BLOCK_THREADS) of[i] = 0;
    }

    METHOD void add_to(uint64_t *totals) const {
        for (int i = thread_in_block(); i < 256; i += BLOCK_THREADS)
            if (of[i]) atomicAdd((Total *)&totals[i], of[i]);
    }
};

static __global__ __launch_bounds__(BLOCK_THREADS) void highest_kernel(const KernelPass *table) {
    const Tile tile(table[blockIdx.z]);
    if (tile.empty()) return;
    if (tile.left == 0 && tile.top == 0)
        for (unsigned i = thread_in_block(); i < sizeof(PageTotals) / sizeof(uint32_t); i += BLOCK_THREADS)
            ((uint32_t *)tile.survey.totals)[i] = 0;
    run_round(tile, ROUND_HIGHEST);
}

static __global__ __launch_bounds__(BLOCK_THREADS) void paper_kernel(const KernelPass *table) {
    __shared__ BlockCounts papers;
    const Tile tile(table[blockIdx.z]);
    if (tile.empty()) return;
    papers.clear();
    run_round(tile, ROUND_PAPER);
    bool has_gray = false;
    tile.for_own_cells([&](CellRun cell) {
        atomicAdd(&papers.of[*run_samples(cell, PLANE_PAPER)], 1);
        has_gray |= *run_samples(cell, CELL_GRAYNESS) != 0;
    });
    if (__syncthreads_or(has_gray) && thread_in_block() == 0) atomicOr(&tile.survey.totals->figures.has_gray, 1);
    papers.add_to(tile.survey.totals->papers);
}

DEVICE bool is_counted(CellRun cell, int paper_of_page) {
    int64_t rim = uncounted_rim(cell.survey);
    return min64(cell.x, cell.y) >= rim && cell.x < cell.survey->across - rim && cell.y < cell.survey->down - rim &&
           is_on_sheet(*run_samples(cell, PLANE_PAPER), *run_samples(cell, PLANE_PAPER_RANGE_3), paper_of_page);
}

/* Each block finds the page's paper for itself, which takes less time than another launch would. */
static __global__ __launch_bounds__(BLOCK_THREADS) void range_kernel(const KernelPass *table) {
    __shared__ BlockCounts steps;
    __shared__ BlockCounts depths;
    __shared__ int paper;
    const Tile tile(table[blockIdx.z]);
    if (tile.empty()) return;
    PageTotals *totals = tile.survey.totals;
    steps.clear();
    depths.clear();
    if (thread_in_block() == 0) paper = page_paper(totals->papers);
    run_round(tile, ROUND_RANGE);
    tile.for_own_cells([&](CellRun cell) {
        divide_by_paper(cell);
        if (!is_counted(cell, paper)) return;
        int step = *run_samples(cell, PLANE_STEP);
        atomicAdd(&steps.of[step], 1);
        atomicAdd(&depths.of[step], *run_samples(cell, PLANE_DEPTH));
    });
    __syncthreads();
    steps.add_to(totals->steps.counts);
    depths.add_to(totals->steps.depths);
}

/* One thread for each page. */
static __global__ __launch_bounds__(1) void measure_kernel(const KernelPass *table) {
    PageTotals *totals = (PageTotals *)table[blockIdx.z].survey;
    totals->figures.paper = (float)page_paper(totals->papers);
    measure_ink(&totals->steps, &totals->figures);
}

static __global__ __launch_bounds__(BLOCK_THREADS) void nearest_kernel(const KernelPass *table) {
    const Tile tile(table[blockIdx.z]);
    if (tile.empty()) return;
    run_round(tile, ROUND_NEAREST);
    tile.for_own_cells([](CellRun cell) { weigh_cells(cell); });
}

static __global__ __launch_bounds__(BLOCK_THREADS) void wider_kernel(const KernelPass *table) {
    const Tile tile(table[blockIdx.z]);
    if (!tile.empty()) run_round(tile, ROUND_WIDER);
}

/* The network is aligned, so that one load gives four weights. */
static __global__ __launch_bounds__(BLOCK_THREADS) void network_kernel(const KernelPass *table) {
    __shared__ struct alignas(16) : Network {
    } network;
    const KernelPass &pass = table[blockIdx.z];
    const Tile tile(pass);
    if (tile.empty()) return;
    for (unsigned i = thread_in_block(); i < sizeof(Network) / sizeof(float); i += BLOCK_THREADS)
        ((float *)&network)[i] = __ldg((const float *)pass.task.stage.table.data + i);
    __syncthreads();
    const Band result = pass.task.out;
    tile.for_own_cells([&](CellRun cell) { make_rules(&network, cell, begin_result(cell, &result)); });
}

void plan_ink_rules(StagePlan *plan, const StageTask &task) {
    void *survey = take_scratch(plan, survey_bytes(&task.stage.in));
    int64_t tiles_across = divide_up(task.stage.in.width / CELL_MEASURES, TILE);
    auto add_tiles = [&](const StageTask &part, Kernel kernel) {
        add_pass(plan, part, kernel, dim3(TILE, STRIPS), tiles_across, STRIP_ROWS)->pass.survey = survey;
    };
    /* The survey covers the page, whichever rows of the result are wanted. */
    StageTask whole = task;
    whole.out.rows = all_rows(&task.stage.out);
    add_tiles(whole, highest_kernel);
    add_tiles(whole, paper_kernel);
    add_tiles(whole, range_kernel);
    add_pass(plan, whole, measure_kernel, 1, 1, (int)task.stage.out.height)->pass.survey = survey;
    add_tiles(whole, nearest_kernel);
    add_tiles(whole, wider_kernel);
    add_tiles(task, network_kernel);
}
