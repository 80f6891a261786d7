/* STAGE_INK_RULES, with a cell in each lane. The first part is kernels/math/one_lane.h for vectors. */
#include "kernels/math/ink_rules.h"
#include "kernels/cpu/simd/kernels.h"
#include "kernels/host_survey.h"

typedef I32s LaneMask;

enum { MOST_SUMS_IN_REGISTERS = VECTOR_BYTES == 64 ? 24 : 12 };

INLINE Floats every_lane(float value) {
    return (Floats){0} + value;
}

INLINE Floats larger(Floats a, Floats b) {
#ifdef X86
    return X86(max_ps)(a, b);
#else
    return (Floats)blend_lanes(a > b, (U32s)a, (U32s)b);
#endif
}

INLINE bool any_lane(LaneMask mask) {
    return equal_lanes((U32s)mask, (U32s){0}) != (1u << LANES) - 1;
}

INLINE Floats lane_columns(CellRun cells) {
    return to_floats(lane_numbers() + (uint32_t)cells.x);
}

/* Lanes beyond a row's end get what follows it in memory. */
INLINE Floats plane_lanes(CellRun cells, int plane) {
    return to_floats(load_samples(run_samples(cells, plane), plane_sample_bytes(plane)));
}

/* The first four fields are gathered into a word, so that a rule takes two stores. */
INLINE void store_rules(const U32s fields[NETWORK_OUTPUTS], LaneMask marked, int64_t count, InkRule *rules) {
    U32s words = (fields[0] & 255) | (fields[1] & 255) << 8 | (fields[2] & 255) << 16 | fields[3] << 24;
    words &= (U32s)marked;
    U32s last = fields[OUTPUT_DARKEST] & (U32s)marked;
    for (int i = 0; i < count; i++) {
        uint32_t word = words[i];
        memcpy(&rules[i], &word, sizeof word);
        rules[i].darkest = (int8_t)last[i];
    }
}

/* This needs the definitions above. */
#include "kernels/math/network.h"

extern const HostKernels PER_ISA(tuned_kernels);

void run_ink_rules(const StageTask *task, Scratch *scratch) {
    const HostKernels *kernels = &PER_ISA(tuned_kernels);
    void *memory = scratch_take(scratch, (int64_t)survey_scratch_bytes(kernels, task), 0);
    if (!scratch->base) return;
    survey_page(kernels, task, memory);
    const PageSurvey survey = survey_in(task, memory);
    for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y++) {
        InkRule *rules = begin_result(whole_row(&survey, y), &task->out);
        for (int64_t x = 0; x < survey.across; x += LANES)
            make_rules(task->stage.table.data, (CellRun){&survey, x, y, min64(LANES, survey.across - x)}, rules + x);
    }
}
