/* Walks a chain over a band on the calling thread, each stage writing into a buffer that the next one reads. */
#include <stdlib.h>

#include "backend/engine.h"
#include "base/clock.h"
#include "base/memory.h"

/* A stage's input, its output, and a side input that is waiting for its reader. Side inputs do not nest. */
enum { LIVE_BANDS = 3 };

typedef struct {
    Engine engine;
    const HostKernels *kernels;
    Buffer scratch, bands[LIVE_BANDS];
} HostEngine;

/* The last stage that reads the input of stage `index`. */
static int last_reader(const Work *work, int index) {
    for (int i = work->count - 1; i > index; i--)
        if (i - work->stages[i].side == index) return i;
    return index;
}

static bool run_stages(HostEngine *host, const Work *work, Band *result, Error *error) {
    Rows rows[MAX_STAGES + 1];
    Band bands[MAX_STAGES + 1];
    int busy_until[LIVE_BANDS] = {-1, -1, -1};
    chain_rows(work->stages, work->count, work->out.rows, rows);
    bands[0] = band_part(&work->in, rows[0]);
    for (int i = 0; i < work->count; i++) {
        const Stage *stage = &work->stages[i];
        if (i == work->count - 1 && work->out.data) {
            bands[i + 1] = work->out;
        } else {
            int slot = 0;
            while (slot < LIVE_BANDS - 1 && busy_until[slot] >= i) slot++;
            busy_until[slot] = last_reader(work, i + 1);
            if (!buffer_band(&host->bands[slot], &stage->out, rows[i + 1], &bands[i + 1], error)) return false;
        }
        StageTask task = {*stage, bands[i], bands[i - stage->side], bands[i + 1]};
        void *scratch = buffer_scratch(&host->scratch, host->kernels->scratch(&task), error);
        if (!scratch) return false;
        host->kernels->run(&task, scratch);
        /* Such a stage's scratch grows with the image, so it must not outlast the page's share of the budget. */
        if (stage_makes_whole_image(stage)) buffer_free(&host->scratch);
    }
    *result = bands[work->count];
    return true;
}

static bool run(Engine *engine, const Work *work, Error *error) {
    HostEngine *host = (HostEngine *)engine;
    double start = engine->times ? clock_seconds() : 0;
    Band result;
    if (!run_stages(host, work, &result, error)) return false;
    if (!work->count && work->out.data) band_copy(&work->shape, &result, &work->out);
    if (work->counts) host->kernels->count(&(CountTask){work->shape, result, work->visible_only, work->counts});
    if (engine->times) engine->times->kernel += clock_seconds() - start;
    return true;
}

void host_engine_shrink(Engine *engine, size_t most_bytes) {
    HostEngine *host = (HostEngine *)engine;
    size_t bytes = host->scratch.capacity;
    for (int i = 0; i < LIVE_BANDS; i++) bytes += host->bands[i].capacity;
    if (bytes <= most_bytes) return;
    buffer_free(&host->scratch);
    for (int i = 0; i < LIVE_BANDS; i++) buffer_free(&host->bands[i]);
}

static bool close_engine(Engine *engine, Error *error) {
    (void)error;
    host_engine_shrink(engine, 0);
    free(engine);
    return true;
}

Engine *host_engine_open(const HostKernels *kernels, Error *error) {
    HostEngine *host = allocate(sizeof *host, error);
    if (host) *host = (HostEngine){.engine = {run, close_engine, NULL}, .kernels = kernels};
    return (Engine *)host;
}
