/* cases WIDTH HEIGHT: reads a page of gray bytes from standard input. For each of its cells it writes the CellCases,
 * and then a float that is 1 if the cell is marked, for fit.py. */
#include <stdio.h>

#include "backend/engine.h"
#include "base/memory.h"
#include "kernels/cpu/cpu.h"
#include "kernels/host_survey.h"
#include "kernels/math/one_lane.h"
#include "tests/unit/check.h"

/* This needs the definitions of one_lane.h. */
#include "kernels/math/network.h"

static void write_cases(const PageSurvey *survey) {
    for (int64_t y = 0; y < survey->down; y++)
        for (int64_t x = 0; x < survey->across; x++) {
            CellRun cell = {survey, x, y, 1};
            CellCases cases;
            make_features(cell, &cases);
            float is_marked = marked_lanes(cell);
            fwrite(&cases, sizeof cases, 1, stdout);
            fwrite(&is_marked, sizeof is_marked, 1, stdout);
        }
    CHECK(fflush(stdout) == 0 && !ferror(stdout), "cannot write the cases");
}

int main(int argc, char **argv) {
    CHECK(argc == 3, "give the width and the height");
    Shape shape = plain_shape(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10), 1, 255);
    Stage stage = {.kind = STAGE_CELLS,
                   .in = shape,
                   .out = cells_shape(&shape),
                   .radius = TEXTURE_RADIUS,
                   .block = {.width = CELL_SIDE, .height = CELL_SIDE}};
    Work work = {.stages = &stage, .count = 1, .shape = stage.out};
    Buffer page = {0};
    Buffer cells = {0};
    Buffer memory = {0};
    Error error;
    const HostKernels *kernels = cpu_kernels(isa_chosen());
    Engine *engine = host_engine_open(kernels, &error);
    CHECK(engine && buffer_band(&page, &shape, all_rows(&shape), &work.in, &error) &&
              buffer_band(&cells, &stage.out, all_rows(&stage.out), &work.out, &error),
          "%s", error.text);
    CHECK(fread(work.in.data, image_bytes(&shape), 1, stdin) == 1, "the page is cut short");
    CHECK(engine->run(engine, &work, &error), "%s", error.text);

    StageTask task = {.stage.in = stage.out, .in = work.out};
    void *scratch = buffer_scratch(&memory, survey_scratch_bytes(kernels, &task), &error);
    CHECK(scratch, "%s", error.text);
    survey_page(kernels, &task, scratch);
    PageSurvey survey = survey_in(&task, scratch);
    write_cases(&survey);
    buffer_free(&memory);
    buffer_free(&cells);
    buffer_free(&page);
    return engine->close(engine, &error) ? 0 : 1;
}
