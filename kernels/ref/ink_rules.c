#include "kernels/host_survey.h"
#include "kernels/math/one_lane.h"
#include "kernels/ref/ref.h"

/* This needs the definitions of one_lane.h. */
#include "kernels/math/network.h"

void ref_ink_rules_row(const StageTask *task, int64_t y, void *columns) {
    if (y == task->out.rows.top) survey_page(&ref_kernels, task, columns);
    PageSurvey survey = survey_in(task, columns);
    for (int64_t x = 0; x < survey.across; x++) {
        CellRun cell = {&survey, x, y, 1};
        make_rules(task->stage.table.data, cell, begin_result(cell, &task->out));
    }
}
