/* Plans and launches every kind of stage over many shapes and windows, up to the largest that gpuimg takes. It is for
 * the emulator with EMULATED_GPU_SKIP_KERNELS, which holds each launch to the smallest GPU's limits and does not run
 * it. No pixel is then touched, so the images need no memory. SEED and CASES change the run. */
#include "backend/gpu/chains.h"
#include "tests/unit/gpu/need_gpu.h"

enum {
    /* The passes, the taps and a stage's table are really uploaded, so the start of the arena must hold them. */
    TABLE_BYTES = 32 << 20,
    /* A resize has taps for each row and column, which take time to make. */
    MAX_RESAMPLED_SIDE = 3000,
    LAYOUTS = 2 * MAX_CHANNELS,
};
static const int64_t max_pixels = (int64_t)1 << 36;

static Error error;
static Arena table_memory;

static void launch_chain(const TestChain *chain, bool histogram, uint64_t seed) {
    Shape result = test_chain_result(chain);
    Work work = {
        .stages = chain->stages,
        .count = chain->count,
        .shape = result,
        .in = {table_memory.base, device_stride(&chain->in), all_rows(&chain->in)},
        .out = {table_memory.base, device_stride(&result), all_rows(&result)},
        .counts = histogram ? (uint64_t *)table_memory.base : NULL,
    };
    Arena pretended = {.base = table_memory.base, .size = chains_cost(&work)};
    const Stage *last = &chain->stages[chain->count - 1];
    CHECK(chains_run(&work, 1, &pretended, NULL, &error) && cuda_ok(cudaStreamSynchronize(NULL), &error),
          "%s, radius %d, on %lldx%lld with %d channels up to %u (seed %llu): %s", kind_name(last->kind), last->radius,
          (long long)chain->in.width, (long long)chain->in.height, chain->in.channels, chain->in.maxval,
          (unsigned long long)seed, error.text);
}

static Shape layout_shape(int layout, int64_t width, int64_t height) {
    return plain_shape(width, height, layout % MAX_CHANNELS + 1, layout < MAX_CHANNELS ? 255 : 65535);
}

/* Returns 0 for a kind without a window to choose. */
static int max_radius(StageKind kind) {
    switch (kind) {
    case STAGE_BOX:
    case STAGE_MIN:
    case STAGE_MAX:
    case STAGE_RANGE:
    case STAGE_LOCAL_MEAN:
    case STAGE_SAUVOLA: return MAX_WINDOW / 2;
    case STAGE_MEDIAN: return MAX_MEDIAN_WINDOW / 2;
    case STAGE_GAUSS: return 300;
    default: return 0;
    }
}

/* Every window in every layout, at widths that between them make the planner choose each size of block. */
static void check_all_windows(StageKind kind) {
    static const int64_t widths[] = {1, 300, 900, 1920, 4000, 4032, 8000, 100000};
    for (int radius = 1; radius <= max_radius(kind); radius++)
        for (int layout = 0; layout < LAYOUTS; layout++) {
            uint64_t random = (uint64_t)radius;
            TestChain chain = {.in = layout_shape(layout, 1, 3000)};
            if (!kind_accepts(kind, &chain.in)) continue;
            add_random_stage(&random, &chain, kind, radius, 1);
            for (size_t i = 0; i < COUNT_OF(widths); i++) {
                chain.in.width = widths[i];
                chain.stages[0].in.width = widths[i];
                chain.stages[0].out.width = widths[i];
                launch_chain(&chain, false, 0);
            }
            test_chain_free(&chain);
        }
}

/* One side is often the longest allowed, where a grid comes nearest to its limits. */
static Shape random_large_shape(uint64_t *random, int64_t max_side) {
    int64_t first = random_next(random) % 8 == 0 ? max_side : random_size(random, 1, max_side);
    int64_t second = random_size(random, 1, min64(max_side, max_pixels / first));
    int layout = (int)random_between(random, 0, LAYOUTS - 1);
    return random_next(random) % 2 ? layout_shape(layout, first, second) : layout_shape(layout, second, first);
}

static void check_random_shape(StageKind kind, uint64_t seed) {
    uint64_t random = seed;
    int64_t max_side = kind == STAGE_RESAMPLE ? MAX_RESAMPLED_SIDE : MAX_SIDE;
    TestChain chain = {0};
    do chain.in = random_large_shape(&random, max_side);
    while (!kind_accepts(kind, &chain.in));
    Shape resized = random_large_shape(&random, max_side);
    if (kind == STAGE_RESAMPLE) {
        add_resample(&chain, resized.width, resized.height, 3);
    } else if (kind == STAGE_AREA && random_next(&random) % 2) {
        add_area(&chain, resized.width, resized.height);
    } else if (kind == STAGE_AREA) {
        /* A half or a quarter has a kernel of its own. */
        int64_t factor = 2 * random_between(&random, 1, 2);
        chain.in.width = round_up(chain.in.width, factor);
        chain.in.height = round_up(chain.in.height, factor);
        add_area(&chain, chain.in.width / factor, chain.in.height / factor);
    } else {
        int radius = max_radius(kind) ? (int)random_size(&random, 1, max_radius(kind)) : -1;
        add_random_stage(&random, &chain, kind, radius, 1);
    }
    launch_chain(&chain, random_next(&random) % 4 == 0, seed);
    test_chain_free(&chain);
}

int main(void) {
    need_gpu();
    CHECK(setting("EMULATED_GPU_SKIP_KERNELS", 0), "the kernels must not run, as the images have no memory");
    MUST(arena_reset(&table_memory, TABLE_BYTES, &error));
    uint64_t seed = (uint64_t)setting("SEED", 1);
    int64_t cases = setting("CASES", 200);
    for (StageKind kind = 0; kind < STAGE_KINDS; kind++) {
        check_all_windows(kind);
        for (int64_t i = 0; i < cases; i++) check_random_shape(kind, seed + (uint64_t)i);
    }
    MUST(arena_free(&table_memory, &error));
    return 0;
}
