#include "ops/lines.h"

#include <math.h>
#include <stdlib.h>

#include "ops/page_analysis.h"
#include "ops/skew.h"

/* Strips agree by 0.25 to 0.5 on printed lines and by 0.1 to 0.25 on handwriting, but by as much on a photograph's
 * horizon. So the less they agree, the more a picture must look like ink on paper. */
static const double CLEAR_AGREEMENT = 0.25;
static const double LEAST_AGREEMENT = 0.08;
static const double LEAST_ON_PAPER = 0.2;
static const double LEAST_EVIDENCE = 0.52;

/* With this much in the smallest blocks the angle is found in them, once larger ones have shown that there are lines.
 */
static const double USABLE_AGREEMENT = 0.065;

/* A smaller angle is within the error of finding it, so a turn would only blur the page. */
static const double LEAST_DEGREES = 0.025;

/* Blocks grow with the page, to 32x4 pixels for A4 at 300 dpi. They are narrower for steep lines, which would blur in
 * them. Of a very long image only the middle is used, since levelling it would take memory by its length squared. */
static Survey survey_of(const Shape *page, double most) {
    enum { LONGEST_RATIO = 16 };
    int64_t width = min64(page->width, LONGEST_RATIO * page->height);
    int64_t height = min64(page->height, LONGEST_RATIO * page->width);
    double side = sqrt((double)(width * height));
    Survey survey = {
        {(int32_t)(page->width - width) / 2, (int32_t)(page->height - height) / 2, (int32_t)width, (int32_t)height},
        2 * BLOCK_GROUP,
        (int)clamp64(lround(side / 740), 1, MAX_BLOCK_SIDE / 4)};
    while (survey.block_width < MAX_BLOCK_SIDE && survey.block_width * (most > 20 ? 256 : 128) < side)
        survey.block_width *= 2;
    return survey;
}

bool lines_analyse(Chain *chain, Analysis analysis, const Finding **found, Error *error) {
    Survey survey = survey_of(&chain->out, analysis.argument);
    int start = chain->count;
    if (survey.part.width < chain->out.width || survey.part.height < chain->out.height) add_box(chain, survey.part);
    add_opaque_gray(chain);
    add_blocks(chain, survey.block_width, survey.block_height);
    analysis.working_bytes = skew_working_bytes(chain->out.width / BLOCK_MEASURES, chain->out.height,
                                                survey.block_width, survey.block_height, analysis.argument);
    return chain_analyse_summary(chain, start, analysis, found, error);
}

/* Large or untidy writing shows its lines only in larger blocks, so those are tried while the lines are unclear. The
 * smallest blocks are preferred for the angle, as they are the most exact and still show the gutters. */
static bool find_skew(const Writing *writing, double most, Skew *skew, Error *error) {
    enum { SCALES = 4, FEWEST_STRIPS = 16, FEWEST_ROWS = 32 };
    Writing scales[SCALES] = {*writing};
    int chosen = 0;
    bool ok = skew_sweep(writing, most, skew, error);
    double best = skew->agreement;
    for (int i = 1; ok && i < SCALES && best < CLEAR_AGREEMENT; i++) {
        if (scales[i - 1].strips < 2 * FEWEST_STRIPS || scales[i - 1].rows < 2 * FEWEST_ROWS) break;
        Skew coarser;
        ok = writing_halve(&scales[i - 1], &scales[i], error) && skew_sweep(&scales[i], most, &coarser, error);
        if (!ok || coarser.agreement <= best) continue;
        best = coarser.agreement;
        if (!chosen && skew->agreement >= USABLE_AGREEMENT) continue;
        *skew = coarser;
        chosen = i;
    }
    skew->agreement = best;
    ok = ok && (best < LEAST_AGREEMENT || skew_refine(&scales[chosen], skew, error));
    for (int i = 1; i < SCALES; i++) free(scales[i].edges);
    return ok;
}

bool lines_find(const Analysis *analysis, const Measurement *measurement, Lines *lines, Error *error) {
    double most = analysis->argument;
    Survey survey = survey_of(&measurement->shape, most);
    *lines = (Lines){.survey = survey, .grid = block_grid(measurement, survey.block_width, survey.block_height)};
    Paper *paper = &lines->paper;
    if (!writing_find(&lines->grid, &lines->writing, error)) return false;
    if (!writing_paper(&lines->grid, &lines->writing, paper) || paper->share < LEAST_ON_PAPER) return true;
    Skew skew = {0};
    if (!find_skew(&lines->writing, most, &skew, error)) return false;
    double degrees = skew.hundredths / 100.0;
    /* Lines that are just beyond the limit may be within it but for the error of finding them. */
    bool in_range = fabs(degrees) >= LEAST_DEGREES && fabs(degrees) <= most + 0.25;
    bool has_lines =
        skew.agreement >= LEAST_AGREEMENT && skew.agreement + paper->share * paper->cover >= LEAST_EVIDENCE;
    if (has_lines && in_range) lines->turn = -fmin(fmax(degrees, -most), most);
    return true;
}

void lines_free(Lines *lines) {
    free(lines->writing.edges);
}
