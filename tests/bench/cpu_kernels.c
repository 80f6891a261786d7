/* The timing half of cpu_kernels.py: cpu_kernels WIDTH HEIGHT RUNS THREADS wall|cpu
 *
 * For each line "KIND CHANNELS MAXVAL PARAMETER" of its input it prints the least seconds that the host engine takes
 * over a whole image of noise, in bands. KIND is a stage's name or "histogram". PARAMETER is a window's size, a sigma,
 * a scale, or the maxval to rescale to. If KIND is "op", PARAMETER is an op with its options, which runs from memory to
 * memory as the program would run it, barriers included. A MAXVAL of 1 then means a bilevel image. */
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/memory.h"
#include "base/pool.h"
#include "kernels/cpu/cpu.h"
#include "run/run.h"
#include "tests/support/recipes.h"
#include "tests/support/stages.h"
#include "tests/unit/check.h"

enum { BAND_BYTES = 512 << 10, PAGE = 4096 };

typedef struct {
    TestChain chain;
    Band in, out;
    int64_t band_rows;
} Benchmark;

/* What all the lines share. */
typedef struct {
    Run *run;
    int threads;
    long repeats;
    clockid_t clock;
    Buffer in, out;
} Bench;

static void run_band(void *context, int64_t index) {
    static _Thread_local Engine *engine;
    static _Thread_local uint64_t *counts;
    const Benchmark *benchmark = context;
    Error error;
    if (!engine) engine = host_engine_open(cpu_kernels(isa_chosen()), &error);
    if (!counts) counts = allocate_zeroed(MAX_CHANNELS << 16, sizeof *counts, &error);
    CHECK(engine && counts, "%s", error.text);
    Rows rows = {index * benchmark->band_rows, min64((index + 1) * benchmark->band_rows, benchmark->out.rows.bottom)};
    Work work = {benchmark->chain.stages,
                 benchmark->chain.count,
                 test_chain_result(&benchmark->chain),
                 benchmark->in,
                 band_part(&benchmark->out, rows),
                 NULL,
                 false};
    if (!work.count) {
        work.out.data = NULL;
        work.counts = counts;
    }
    CHECK(engine->run(engine, &work, &error), "%s", error.text);
}

static void add_named_stage(TestChain *chain, const char *name, double parameter) {
    StageKind kind = kind_named(name);
    int64_t width = llround((double)chain->in.width * parameter);
    int64_t height = llround((double)chain->in.height * parameter);
    uint32_t maxval = chain->in.maxval;
    if (kind == STAGE_DIVIDE) add_stage(chain, STAGE_INVERT, 0);
    Stage *stage = kind == STAGE_GAUSS      ? add_gauss(chain, (int)ceil(3 * parameter), parameter)
                   : kind == STAGE_AREA     ? add_area(chain, width, height)
                   : kind == STAGE_RESAMPLE ? add_resample(chain, width, height, 3)
                                            : add_stage(chain, kind, kind == STAGE_RESCALE ? 0 : (int)parameter / 2);
    switch (kind) {
    case STAGE_GRAY: memcpy(stage->weights, (uint32_t[]){19595, 38470, 7471}, sizeof stage->weights); break;
    case STAGE_RESCALE: stage->out.maxval = (uint32_t)parameter; break;
    case STAGE_STRETCH:
        stage->span.low = maxval / 8;
        stage->span.high = maxval - maxval / 8;
        break;
    case STAGE_THRESHOLD: stage->level = maxval / 2; break;
    case STAGE_DIVIDE: stage->side = 1; break;
    case STAGE_SAUVOLA: stage->sensitivity = 0.2; break;
    default: break;
    }
}

/* Lays a band over noise, in huge pages as numpy's arrays are. The noise is made only when the buffer grows. */
static Band noise_band(Buffer *buffer, const Shape *shape) {
    Band band;
    Error error;
    size_t capacity = buffer->capacity;
    CHECK(buffer_band(buffer, shape, all_rows(shape), &band, &error), "%s", error.text);
    if (buffer->capacity == capacity) return band;
    madvise(band.data + -(uintptr_t)band.data % PAGE, image_bytes(shape) / PAGE * PAGE, MADV_HUGEPAGE);
    uint64_t random = 1;
    for (uint64_t i = 0; i < image_bytes(shape); i += 8) *(uint64_t *)(band.data + i) = random_next(&random);
    return band;
}

static int64_t band_rows(const TestChain *chain) {
    Shape out = test_chain_result(chain);
    int64_t rows = BAND_BYTES * out.height / max64((int64_t)image_bytes(&chain->in), (int64_t)image_bytes(&out));
    int64_t halo = chain->count ? 2 * chain->stages[0].radius : 0;
    return round_up(max64(max64(rows, 8 * halo), 1), 16);
}

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double least_seconds(const Bench *bench, void (*work)(const Bench *bench, void *context), void *context) {
    double least = INFINITY;
    double spent = 0;
    for (long left = bench->repeats; left > 0 && spent < 0.5; left--) {
        double start = seconds(bench->clock);
        work(bench, context);
        double taken = seconds(bench->clock) - start;
        least = fmin(least, taken);
        spent += taken;
    }
    return least;
}

static void run_stage(const Bench *bench, void *context) {
    const Benchmark *benchmark = context;
    pool_for(run_dispatcher(bench->run)->resources.pool, divide_up(benchmark->out.rows.bottom, benchmark->band_rows),
             run_band, context);
}

static double time_stage(Bench *bench, Shape shape, const char *name, double parameter) {
    Benchmark benchmark = {.chain.in = shape};
    if (strcmp(name, "histogram") != 0) add_named_stage(&benchmark.chain, name, parameter);
    Shape result = test_chain_result(&benchmark.chain);
    benchmark.in = noise_band(&bench->in, &shape);
    benchmark.out = noise_band(&bench->out, &result);
    benchmark.band_rows = band_rows(&benchmark.chain);
    double least = least_seconds(bench, run_stage, &benchmark);
    test_chain_free(&benchmark.chain);
    return least;
}

typedef struct {
    Chain chain;
    Band in, out;
} OpBenchmark;

static void run_op(const Bench *bench, void *context) {
    OpBenchmark *benchmark = context;
    Timings timings = {0};
    Workers workers = {run_dispatcher(bench->run), DEVICE_CPU, bench->threads, &timings, NULL};
    Error error;
    CHECK(page_to_sink((PageInput){.pixels = &benchmark->in}, &benchmark->chain, &workers,
                       &(Sink){.pixels = &benchmark->out}, &error),
          "%s", error.text);
}

static double time_op(Bench *bench, Shape shape, const char *recipe) {
    if (shape.maxval == 1) shape = bilevel_shape(shape.width, shape.height);
    OpBenchmark benchmark;
    lower_text(recipe, &shape, &benchmark.chain);
    benchmark.in = noise_band(&bench->in, &shape);
    benchmark.out = noise_band(&bench->out, &benchmark.chain.out);
    /* An eighth of a bilevel image is black, in specks of many sizes. */
    for (size_t i = 0; shape.bilevel && i < image_bytes(&shape); i++)
        benchmark.in.data[i] = benchmark.in.data[i] < 32 ? 0 : 255;
    double least = least_seconds(bench, run_op, &benchmark);
    if (shape.bilevel) buffer_free(&bench->in);
    chain_free(&benchmark.chain);
    return least;
}

int main(int argc, char **argv) {
    CHECK(argc == 6, "usage: cpu_kernels WIDTH HEIGHT RUNS THREADS wall|cpu");
    Bench bench = {.threads = (int)strtol(argv[4], NULL, 10),
                   .repeats = strtol(argv[3], NULL, 10),
                   .clock = strcmp(argv[5], "cpu") == 0 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC};
    Error error;
    memory_keep_freed(INT64_MAX); /* as the program does where memory is plentiful */
    bench.run = run_open(bench.threads, INT64_MAX, &error);
    CHECK(bench.run, "%s", error.text);
    char name[32], channels[8], maxval[8], parameter[128];
    while (scanf("%31s %7s %7s %127[^\n]", name, channels, maxval, parameter) == 4) {
        Shape shape = plain_shape(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10), (int)strtol(channels, NULL, 10),
                                  (uint32_t)strtol(maxval, NULL, 10));
        printf("%.9f\n", strcmp(name, "op") == 0 ? time_op(&bench, shape, parameter)
                                                 : time_stage(&bench, shape, name, strtod(parameter, NULL)));
        fflush(stdout);
    }
    CHECK(run_close(bench.run, &error), "%s", error.text);
    buffer_free(&bench.in);
    buffer_free(&bench.out);
    return 0;
}
