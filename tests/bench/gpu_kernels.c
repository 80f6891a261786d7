/* gpu_kernels [TEXT...]: times the GPU's kernels on random pixels, beside NPP and the floor, which is a device copy
 * that reads and writes as many bytes. Prints Markdown, for all rows or those whose names hold one of the texts. SIDE
 * sets the image's size. */
#include "tests/bench/gpu_kernels.h"

#include "backend/gpu/chains.h"
#include "kernels/math/equalize.h"
#include "kernels/math/objects.h"
#include "ops/turning.h"
#include "tests/unit/gpu/need_gpu.h"

/* A row that is no single kind of stage. */
enum { EDGE_CHAIN = STAGE_KINDS, HISTOGRAM, CROP, MIRROR, UPSIDE_DOWN, QUARTER_TURN };

typedef struct {
    const char *name;
    int kind;
    int radius; /* or the hundredths that a resize divides by, or the degrees of a turn */
    int channels;
    double target; /* times the floor; 0 for none */
} Row;

static const Row rows[] = {
    {"threshold", STAGE_THRESHOLD, 0, 1, 1.1},
    {"grayscale", STAGE_GRAY, 0, 3, 1.1},
    {"blur 3x3", STAGE_BOX, 1, 1, 1.2},
    {"blur 3x3, RGB", STAGE_BOX, 1, 3, 1.3},
    {"blur 5x5", STAGE_BOX, 2, 1, 1.5},
    {"blur 15x15", STAGE_BOX, 7, 1, 3},
    {"blur 51x51", STAGE_BOX, 25, 1, 3},
    {"gradient 5x5", STAGE_RANGE, 2, 1, 1.5},
    {"gradient 15x15", STAGE_RANGE, 7, 1, 4},
    {"Gaussian, sigma 1", STAGE_GAUSS, 3, 1, 2},
    {"Gaussian, sigma 2", STAGE_GAUSS, 6, 1, 3},
    {"Gaussian, sigma 8", STAGE_GAUSS, 24, 1, 8},
    {"median 3x3", STAGE_MEDIAN, 1, 1, 2},
    {"median 5x5", STAGE_MEDIAN, 2, 1, 12},
    {"median 9x9", STAGE_MEDIAN, 4, 1, 100},
    {"local mean 31x31", STAGE_LOCAL_MEAN, 15, 1, 6},
    {"Sauvola 31x31", STAGE_SAUVOLA, 15, 1, 6},
    {"resize RGB to 1/4, area", STAGE_AREA, 400, 3, 1.2},
    {"grayscale + blur + gradient + threshold", EDGE_CHAIN, 0, 3, 3},
    {"crop", CROP, 0, 1, 1.3},
    {"pad", STAGE_PAD, 0, 1, 1.3},
    {"flip, horizontal", MIRROR, 0, 1, 1.3},
    {"flip, vertical", UPSIDE_DOWN, 0, 1, 1.3},
    {"rotate by 90", QUARTER_TURN, 0, 1, 1.3},
    {"rotate by 3", STAGE_TURN, 3, 1, 3},
    {"CLAHE, 8x8 tiles", STAGE_EQUALIZE, 0, 1, 4},
    {"label the objects of a random mask", STAGE_OBJECTS, 0, 1, 15},
    {"Gaussian, sigma 10", STAGE_GAUSS, 30, 1, 12},
    {"Gaussian, sigma 11", STAGE_GAUSS, 33, 1, 12},
    {"Gaussian, sigma 30", STAGE_GAUSS, 90, 1, 12},
    {"Gaussian, sigma 100", STAGE_GAUSS, 300, 1, 12},
    {"median 11x11", STAGE_MEDIAN, 5, 1, 60},
    {"median 21x21", STAGE_MEDIAN, 10, 1, 60},
    {"median 31x31", STAGE_MEDIAN, 15, 1, 60},
    {"resize RGB to 1/1.46, area", STAGE_AREA, 146, 3, 1.5},
    {"resize RGB to 1/2.3, area", STAGE_AREA, 230, 3, 1.5},
    {"resize RGB to 1/5, area", STAGE_AREA, 500, 3, 1.5},
    {"resize RGB to 1/13.7, area", STAGE_AREA, 1370, 3, 1.5},
    {"resize RGB to 1/4, Lanczos", STAGE_RESAMPLE, 400, 3, 4},
    {"rotate by 45", STAGE_TURN, 45, 1, 0},
    {"blur 15x15, RGB", STAGE_BOX, 7, 3, 0},
    {"blur 255x255", STAGE_BOX, 127, 1, 0},
    {"blur 1023x1023", STAGE_BOX, 511, 1, 0},
    {"erode 3x3", STAGE_MIN, 1, 1, 0},
    {"erode 15x15", STAGE_MIN, 7, 1, 0},
    {"erode 63x63", STAGE_MIN, 31, 1, 0},
    {"erode 255x255", STAGE_MIN, 127, 1, 0},
    {"erode 1023x1023", STAGE_MIN, 511, 1, 0},
    {"gradient 1023x1023", STAGE_RANGE, 511, 1, 0},
    {"Sauvola 1023x1023", STAGE_SAUVOLA, 511, 1, 0},
    {"Gaussian, sigma 2, RGB", STAGE_GAUSS, 6, 3, 0},
    {"Gaussian, sigma 3", STAGE_GAUSS, 9, 1, 0},
    {"sobel", STAGE_SOBEL, 1, 1, 0},
    {"resize RGB to 1/1.46, Lanczos", STAGE_RESAMPLE, 146, 3, 0},
    {"resize RGB to 1/13.7, Lanczos", STAGE_RESAMPLE, 1370, 3, 0},
    {"histogram", HISTOGRAM, 0, 1, 0},
    {"describe a page's cells", STAGE_CELLS, 0, 1, 0},
    {"describe a page's cells, and make their rules", STAGE_INK_RULES, 0, 1, 0},
};

typedef enum { PLAIN, ODD, RGBA, DEEP, VARIANTS } Variant;

static Error error;
static Arena arena;
static uint8_t *noise;
static cudaStream_t stream;
static cudaEvent_t started, ended;
static int64_t side;

#define CUDA(call) MUST(cuda_ok(call, &error))

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The median microseconds of up to 21 runs, or 0 if `queue` refuses. Each timed run follows one that is not, so that
 * the GPU is warm and does not wait for the host. */
static double median_time(bool (*queue)(const void *what), const void *what) {
    float times[21];
    float spent = 0;
    size_t count = 0;
    while (count < COUNT_OF(times) && spent < 50) {
        if (!queue(what)) return 0;
        CUDA(cudaEventRecord(started, stream));
        CHECK(queue(what), "a run failed");
        CUDA(cudaEventRecord(ended, stream));
        CUDA(cudaEventSynchronize(ended));
        CUDA(cudaEventElapsedTime(&times[count], started, ended));
        spent += times[count];
        count++;
    }
    qsort(times, count, sizeof *times, compare_floats);
    return times[count / 2] * 1e3;
}

static bool queue_ours(const void *list) {
    MUST(chains_launch(list, stream, &error));
    return true;
}

static bool queue_copy(const void *bytes) {
    CUDA(cudaMemcpyAsync(arena.base, noise, *(const size_t *)bytes, cudaMemcpyDeviceToDevice, stream));
    return true;
}

typedef struct {
    NppJob job;
    int route;
} NppAttempt;

static bool queue_npp(const void *what) {
    const NppAttempt *route = what;
    return npp_run(&route->job, route->route);
}

static double fastest_npp(const Work *work) {
    NppAttempt route = {{{.stage = work->stages[0], .in = work->in, .out = work->out}, arena.base + arena.used, stream},
                        0};
    double best = 0;
    CHECK(npp_prepare(&route.job), "NPP did not start");
    for (; route.route < NPP_ROUTES; route.route++) {
        double time = median_time(queue_npp, &route);
        if (time && (!best || time < best)) best = time;
    }
    return best;
}

/* Adds what the command line would put before the stage: flattening, and then graying. */
static Stage *add_fitted(TestChain *chain, StageKind kind, int radius) {
    static const uint32_t weights[] = {19595, 38470, 7471};
    for (int i = 0; i < 2; i++) {
        Shape shape = test_chain_result(chain);
        if (!kind_accepts(kind, &shape)) add_stage(chain, has_alpha(&shape) ? STAGE_FLATTEN : STAGE_GRAY, 0);
    }
    Stage *stage = add_stage(chain, kind, radius);
    for (Stage *each = chain->stages; each <= stage; each++)
        if (each->kind == STAGE_GRAY) memcpy(each->weights, weights, sizeof weights);
    if (kind == STAGE_THRESHOLD) stage->level = stage->in.maxval / 2;
    if (kind == STAGE_SAUVOLA) stage->sensitivity = 0.2;
    return stage;
}

/* As the op does it at the default side. The curves are all black, which takes no less time. */
static void add_clahe_part(TestChain *chain, StageKind kind) {
    enum { TILES = 8, SLICES = 16 };
    Stage *stage = add_fitted(chain, kind, 0);
    stage->block.per_side = TILES;
    stage->block.width = (int32_t)divide_up(stage->in.width, TILES);
    stage->block.height = (int32_t)divide_up(stage->in.height, TILES);
    if (kind == STAGE_EQUALIZE) {
        stage->table.bytes = equalize_table_bytes(&stage->in, TILES);
        stage->table.data = add_table(chain, stage->table.bytes);
        return;
    }
    stage->block.slices = SLICES;
    complete_tile_counts(stage);
}

/* The kernel takes a sample's top bit, so noise is a mask that is half white. That has an object in 300 pixels. */
static void add_objects(TestChain *chain) {
    if (chain->in.channels > 1 || chain->in.maxval > 255) add_fitted(chain, STAGE_THRESHOLD, 0);
    add_stage(chain, STAGE_OBJECTS, 0)->out = object_list_shape(side * side / 256 + 255);
}

/* In noise every cell is marked, so the network is asked about them all. */
static void add_document_part(TestChain *chain, StageKind last) {
    if (chain->in.channels > 1) add_fitted(chain, STAGE_GRAY, 0);
    if (chain->in.maxval > 255) add_stage(chain, STAGE_RESCALE, 0)->out.maxval = 255;
    if (has_alpha(&chain->in)) add_stage(chain, STAGE_FLATTEN, 0);
    add_cells(chain);
    if (last == STAGE_INK_RULES) add_ink_rules(chain);
}

static void add_move(TestChain *chain, bool swap, bool leftwards, bool upwards) {
    Stage *stage = add_stage(chain, STAGE_MOVE, 0);
    stage->move = move_whole(&stage->in, swap, leftwards, upwards);
    stage->out.width = swap ? stage->in.height : stage->in.width;
    stage->out.height = swap ? stage->in.width : stage->in.height;
}

static void add_turn(TestChain *chain, double degrees) {
    Stage *stage = add_stage(chain, STAGE_TURN, 0);
    stage->turn = turn_about_centre(&stage->in, &stage->out, degrees, 0, 0);
}

/* The margin is odd, so that rows are read and written at different alignments. */
static void add_margin(TestChain *chain, bool is_added) {
    enum { MARGIN = 5 };
    Stage *stage = add_stage(chain, is_added ? STAGE_PAD : STAGE_MOVE, 0);
    if (is_added)
        stage->pad = (Pad){.left = MARGIN, .top = MARGIN};
    else
        stage->move = (Move){.x0 = MARGIN, .y0 = MARGIN};
    stage->out.width += is_added ? 2 * MARGIN : -2 * MARGIN;
    stage->out.height += is_added ? 2 * MARGIN : -2 * MARGIN;
}

static void make_chain(TestChain *chain, const Row *row, Variant variant) {
    chain->in =
        plain_shape(side - (variant == ODD), side, variant == RGBA ? 4 : row->channels, variant == DEEP ? 65535 : 255);
    int64_t resized = side * 100 / max64(row->radius, 100);
    switch (row->kind) {
    case STAGE_GAUSS: add_gauss(chain, row->radius, row->radius / 3.0); break;
    case STAGE_AREA: add_area(chain, resized, resized); break;
    case STAGE_RESAMPLE: add_resample(chain, resized, resized, 3); break;
    case STAGE_TURN: add_turn(chain, row->radius); break;
    case HISTOGRAM: break;
    case CROP: add_margin(chain, false); break;
    case STAGE_PAD: add_margin(chain, true); break;
    case MIRROR: add_move(chain, false, true, false); break;
    case UPSIDE_DOWN: add_move(chain, false, false, true); break;
    case QUARTER_TURN: add_move(chain, true, false, true); break;
    case STAGE_TILE_COUNTS:
    case STAGE_EQUALIZE: add_clahe_part(chain, (StageKind)row->kind); break;
    case STAGE_OBJECTS: add_objects(chain); break;
    case STAGE_CELLS:
    case STAGE_INK_RULES: add_document_part(chain, (StageKind)row->kind); break;
    case EDGE_CHAIN:
        add_fitted(chain, STAGE_GRAY, 0);
        add_fitted(chain, STAGE_BOX, 1);
        add_fitted(chain, STAGE_RANGE, 2);
        add_fitted(chain, STAGE_THRESHOLD, 0);
        break;
    default: add_fitted(chain, (StageKind)row->kind, row->radius);
    }
}

typedef struct {
    double ours, floor, npp;
} Times;

static Times time_row(const Row *row, Variant variant) {
    TestChain chain = {0};
    make_chain(&chain, row, variant);
    Work work = {.stages = chain.stages, .count = chain.count, .shape = test_chain_result(&chain)};
    work.in = (Band){noise, device_stride(&chain.in), all_rows(&chain.in)};
    work.out.rows = all_rows(&work.shape);
    arena.used = 0;
    if (row->kind == HISTOGRAM) {
        work.counts = arena_take(&arena, histogram_length(&work.shape) * sizeof(uint64_t), &error);
        MUST(work.counts);
    } else {
        MUST(arena_band(&arena, &work.shape, work.out.rows, &work.out, &error));
    }
    LaunchList *list = chains_prepare(&work, 1, &arena, stream, &error);
    MUST(list);
    size_t copied = (image_bytes(&chain.in) + (work.out.data ? image_bytes(&work.shape) : 0)) / 2;
    if (row->kind == STAGE_OBJECTS) copied = image_bytes(&chain.in); /* its target is in copies of the mask */
    Times times = {.ours = median_time(queue_ours, list)};
    times.floor = median_time(queue_copy, &copied);
    if (npp_run && variant == PLAIN && row->target && chain.count == 1) times.npp = fastest_npp(&work);
    free(list);
    test_chain_free(&chain);
    /* CLAHE first counts its tiles. The host's making of curves in between is not timed. */
    if (row->kind == STAGE_EQUALIZE)
        times.ours += time_row(&(Row){.kind = STAGE_TILE_COUNTS, .channels = 1}, variant).ours;
    return times;
}

/* A ratio to the floor, in bold if it misses its target. */
static void print_ratio(Times times, double target) {
    const char *bold = target && times.ours / times.floor > target ? "**" : "";
    printf(" %s%.2f%s |", bold, times.ours / times.floor, bold);
}

/* Histograms and wide medians of 16 bits have other methods, and so targets of their own. */
static double variant_target(const Row *row, Variant variant) {
    if (variant == DEEP && row->kind == HISTOGRAM) return 4;
    if (variant == DEEP && row->kind == STAGE_MEDIAN && row->radius >= 5) return 200;
    return 1.5 * row->target;
}

static void print_row(const Row *row) {
    Times plain = time_row(row, PLAIN);
    printf("| %s | %.0f | %.0f |", row->name, plain.ours, plain.floor);
    print_ratio(plain, row->target);
    printf(row->target ? " %g |" : " |", row->target);
    printf(plain.npp ? " %.0f | %.1f |" : " | |", plain.npp, plain.npp / plain.ours);
    for (Variant variant = ODD; variant < VARIANTS; variant++)
        print_ratio(time_row(row, variant), variant_target(row, variant));
    putchar('\n');
    fflush(stdout);
}

/* Enough for the largest input, 16-bit RGB. It repeats after a length that no row shares. */
static void make_noise(Arena *block, size_t bytes) {
    static uint64_t words[1000003];
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = random_next(&random);
    MUST(arena_reset(block, bytes + sizeof words, &error));
    noise = block->base;
    CUDA(cudaMemcpyAsync(noise, words, sizeof words, cudaMemcpyHostToDevice, stream));
    for (size_t at = sizeof words; at < bytes; at += sizeof words)
        CUDA(cudaMemcpyAsync(noise + at, noise, sizeof words, cudaMemcpyDeviceToDevice, stream));
}

static bool chosen(const Row *row, char **texts) {
    for (char **text = texts; *text; text++)
        if (strstr(row->name, *text)) return true;
    return !*texts;
}

int main(int argc, char **argv) {
    (void)argc;
    const GpuInfo *gpu = need_gpu();
    Arena input = {0};
    side = setting("SIDE", 16384);
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CUDA(cudaEventCreate(&started));
    CUDA(cudaEventCreate(&ended));
    size_t pixels = (size_t)round_up(side, ROW_ALIGNMENT) * side;
    make_noise(&input, 6 * pixels);
    MUST(arena_reset(&arena, (8 + NPP_SCRATCH) * pixels + (4 << 20), &error));
    printf("%s, %dx%d. The last three columns are ratios to their own floors; they may be 1.5 times the target.\n\n"
           "| op | gpuimg, us | floor, us | gpuimg / floor | target | NPP, us | NPP / gpuimg | odd width | RGBA | "
           "16-bit |\n"
           "|---|---|---|---|---|---|---|---|---|---|\n",
           gpu->name, (int)side, (int)side);
    for (const Row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (chosen(row, argv + 1)) print_row(row);
    MUST(arena_free(&arena, &error));
    MUST(arena_free(&input, &error));
    return 0;
}
