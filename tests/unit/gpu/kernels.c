/* kernels stages|windows|interior|chains|fused|long|threads: holds the GPU's engine to the reference. SEED, CASES and
 * PIXELS change the run. */
#include <pthread.h>

#include "tests/unit/gpu/need_gpu.h"

static Shape layout_shape(int layout, int64_t width, int64_t height) {
    return plain_shape(width, height, layout % MAX_CHANNELS + 1, layout < MAX_CHANNELS ? 255 : 65535);
}

/* The reference's time grows with the radius, and for a median with its square. */
static void check_window(const StageTrial *trial, StageKind kind, int radius, int layout, bool wide) {
    uint64_t random = trial->seed;
    int64_t cost = kind == STAGE_MEDIAN ? (int64_t)radius * radius * 8 : radius;
    int64_t pixels = trial->pixels / (1 + cost / 32);
    int64_t length = clamp64(random_between(&random, 4200, 5000), 1, pixels + 3);
    int64_t breadth = pixels / length + 1;
    TestChain chain = {.in = layout_shape(layout, wide ? length : breadth, wide ? breadth : length)};
    if (!kind_accepts(kind, &chain.in)) return;
    add_random_stage(&random, &chain, kind, radius, trial->pixels);
    check_chain(trial, &chain, false);
    test_chain_free(&chain);
}

/* Both sides of each radius at which the choice of kernel, sum or pass changes. 16 cases are every layout, on a wide
 * image and on a tall one. */
static void check_windows(const StageTrial *trial) {
    static const struct {
        StageKind kind;
        int radii[16];
    } windows[] = {
        {STAGE_BOX, {1, 2, 3, 16, 63, 64, 127, 128, 511}},
        {STAGE_LOCAL_MEAN, {1, 64, 127, 128, 511}},
        {STAGE_SAUVOLA, {1, 64, 511}},
        {STAGE_MIN, {1, 2, 3, 7, 33}},
        {STAGE_MAX, {1, 2, 6, 32, 511}},
        {STAGE_RANGE, {1, 2, 3, 8, 32, 33, 39, 511}},
        {STAGE_MEDIAN, {1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 15, 16, 30, 31}},
        {STAGE_MEDIAN, {127}},
        {STAGE_GAUSS, {1, 3, 4, 6, 7, 8, 9, 30, 31, 300}},
    };
    StageTrial one = *trial;
    for (size_t w = 0; w < COUNT_OF(windows); w++)
        for (const int *radius = windows[w].radii; *radius; radius++)
            for (int64_t i = 0; i < trial->cases; i++) {
                check_window(&one, windows[w].kind, *radius, (int)(one.seed / 2 % 8), one.seed % 2);
                one.seed++;
            }
}

/* Every layout on an image with blocks far from all four edges, where some kernels take a plainer path. */
static void check_interior(const StageTrial *trial) {
    static const struct {
        StageKind kind;
        int size; /* a radius, or what a resize divides by */
    } stages[] = {{STAGE_GAUSS, 3}, {STAGE_GAUSS, 5},  {STAGE_AREA, 2},     {STAGE_AREA, 4},
                  {STAGE_GAUSS, 8}, {STAGE_BOX, 64},   {STAGE_RANGE, 33},   {STAGE_BOX, 2},
                  {STAGE_MAX, 2},   {STAGE_MEDIAN, 2}, {STAGE_SAUVOLA, 15}, {STAGE_AREA, 3}};
    enum { HEIGHT = 400 };
    StageTrial one = *trial;
    for (size_t s = 0; s < (size_t)min64(trial->cases, COUNT_OF(stages)); s++)
        for (int layout = 0; layout < 2 * MAX_CHANNELS; layout++) {
            uint64_t random = one.seed;
            int size = stages[s].size;
            TestChain chain = {.in = layout_shape(layout, trial->pixels / HEIGHT / 4 * 4, HEIGHT)};
            if (stages[s].kind == STAGE_AREA)
                add_area(&chain, chain.in.width / size, chain.in.height / size);
            else if (kind_accepts(stages[s].kind, &chain.in))
                add_random_stage(&random, &chain, stages[s].kind, size, 1);
            check_chain(&one, &chain, false);
            test_chain_free(&chain);
            one.seed++;
        }
}

/* Each kind of stage, followed by a few of those that can be done as it stores its result. */
static void check_fused(const StageTrial *trial) {
    static const StageKind followers[] = {STAGE_GRAY, STAGE_THRESHOLD, STAGE_INVERT};
    for (StageTrial one = *trial; one.seed < trial->seed + trial->cases * STAGE_KINDS; one.seed++) {
        uint64_t random = one.seed;
        StageKind kind = (StageKind)(one.seed % STAGE_KINDS);
        TestChain chain = {0};
        do chain.in = random_shape(&random, trial->pixels / 8 + 1);
        while (!kind_accepts(kind, &chain.in));
        add_random_stage(&random, &chain, kind, -1, trial->pixels / 8 + 1);
        for (size_t i = 0; i < 2 * COUNT_OF(followers); i++) {
            Shape shape = test_chain_result(&chain);
            StageKind follower = followers[i % COUNT_OF(followers)];
            if (kind_accepts(follower, &shape) && random_next(&random) % 2)
                add_random_stage(&random, &chain, follower, 0, 1);
        }
        check_chain(&one, &chain, false);
        test_chain_free(&chain);
    }
}

typedef struct {
    void (*run)(const StageTrial *trial);
    StageTrial trial;
} Check;

static void *run_check(void *argument) {
    Check check = *(Check *)argument;
    Error error;
    Engine *engines[] = {gpu_engine_open(&error), NULL};
    MUST(engines[0]);
    check.trial.engines = engines;
    check.run(&check.trial);
    MUST(engines[0]->close(engines[0], &error));
    return NULL;
}

/* Shares the cases out among threads that each have an engine. */
static void run_on_threads(Check check) {
    pthread_t threads[8];
    Check checks[COUNT_OF(threads)];
    check.trial.cases = divide_up(check.trial.cases, COUNT_OF(threads));
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        checks[i] = check;
        checks[i].trial.seed += i * check.trial.cases;
        CHECK(!pthread_create(&threads[i], NULL, run_check, &checks[i]), "no thread");
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*check)(const StageTrial *trial);
        int64_t cases[2], pixels[2]; /* on a GPU, and emulated */
    } modes[] = {
        {"stages", check_stages, {100, 25}, {30000, 10000}},     {"windows", check_windows, {16, 5}, {20000, 3000}},
        {"interior", check_interior, {12, 4}, {500000, 210000}}, {"chains", check_chains, {300, 150}, {30000, 10000}},
        {"fused", check_fused, {40, 12}, {30000, 10000}},        {"long", check_long_images, {1, 1}, {2100000, 20000}},
        {"threads", check_chains, {400, 40}, {300000, 10000}},
    };
    size_t m = 0;
    while (argc == 2 && m < COUNT_OF(modes) && strcmp(argv[1], modes[m].name) != 0) m++;
    CHECK(argc == 2 && m < COUNT_OF(modes), "usage: kernels stages|windows|interior|chains|fused|long|threads");
    Check check = {modes[m].check,
                   {.seed = setting("SEED", 1),
                    .cases = test_size("CASES", modes[m].cases[0], modes[m].cases[1]),
                    .pixels = test_size("PIXELS", modes[m].pixels[0], modes[m].pixels[1]),
                    .kinds = ALL_KINDS,
                    .gaps = true}};
    if (strcmp(argv[1], "threads") == 0)
        run_on_threads(check);
    else
        run_check(&check);
    return 0;
}
