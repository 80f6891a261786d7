/* Holds the GPU's engine to the reference under a watchdog so strict that nearly every launch is split. SEED, CASES and
 * PIXELS change the run. */
#include "backend/gpu/watchdog.h"
#include "tests/unit/gpu/need_gpu.h"

int main(void) {
    Error error;
    need_gpu();
    watchdog_set_limits(1e-4);
    Engine *engines[] = {gpu_engine_open(&error), NULL};
    MUST(engines[0]);
    StageTrial trial = {.engines = engines,
                        .seed = setting("SEED", 1),
                        .cases = test_size("CASES", 50, 10),
                        .pixels = test_size("PIXELS", 30000, 10000),
                        .kinds = ALL_KINDS,
                        .gaps = true};
    check_stages(&trial);
    trial.cases *= 4;
    check_chains(&trial);
    MUST(engines[0]->close(engines[0], &error));
    return 0;
}
