/* conformance stages|chains|long [KIND...]: holds the CPU's kernels to the reference, for every instruction set that
 * this processor runs. In a failure, the engine's number is its Isa. SEED, CASES and PIXELS change the run. */
#include <string.h>

#include "kernels/cpu/cpu.h"
#include "tests/support/stages.h"
#include "tests/unit/check.h"

static uint32_t kinds_named(char **names) {
    uint32_t kinds = 0;
    for (; *names; names++) kinds |= KIND_BIT(kind_named(*names));
    return kinds ? kinds : ALL_KINDS;
}

int main(int argc, char **argv) {
    CHECK(argc > 1, "usage: conformance stages|chains|long [KIND...]");
    Engine *engines[ISA_COUNT + 1] = {0};
    for (Isa isa = ISA_BASE; isa <= isa_supported(); isa++) {
        Error error;
        engines[isa] = host_engine_open(cpu_kernels(isa), &error);
        CHECK(engines[isa], "%s", error.text);
    }
    bool is_long = strcmp(argv[1], "long") == 0;
    Trial trial = {.engines = engines,
                   .seed = setting("SEED", 1),
                   .cases = setting("CASES", 200),
                   .pixels = setting("PIXELS", is_long ? 2100000 : 30000),
                   .kinds = kinds_named(argv + 2),
                   .gaps = true};
    (is_long ? check_long_images : strcmp(argv[1], "chains") == 0 ? check_chains : check_stages)(&trial);
    for (Engine **engine = engines; *engine; engine++) (*engine)->close(*engine);
    return 0;
}
