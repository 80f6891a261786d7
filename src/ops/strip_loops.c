#include "ops/strip_loops.h"

#include "kernels/cpu/isa.h"

ISA_TABLES(StripLoops, strip_loop_table);

const StripLoops *strip_loops(void) {
    return strip_loop_table[isa_chosen()];
}
