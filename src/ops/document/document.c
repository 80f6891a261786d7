#include "ops/document/document.h"

#include <string.h>

#include "ops/document/blank.h"
#include "ops/document/dark_areas.h"
#include "ops/document/network.h"
#include "ops/document/sheet_edges.h"

/* Gives the least number of the form 2^n - 1 that no sample exceeds, and at least 255. */
static bool find_used_range(const Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error) {
    (void)analysis;
    (void)error;
    uint32_t highest = measurement->shape.maxval;
    while (highest && !measurement->counts[highest]) highest--;
    uint32_t range = 255;
    while (range < highest) range = 2 * range + 1;
    finding->span.high = (uint32_t)min64(range, measurement->shape.maxval);
    return true;
}

/* Scanners store 10 to 14 bits in 16 without scaling them, and would leave only a few levels of a byte. */
static void lower_to_bytes(Chain *chain) {
    chain_drop_negatives(chain);
    if (sample_bytes(&chain->out) == 2) {
        const Finding *found = chain_analyse(chain, (Analysis){.conclude = find_used_range});
        if (!found || found->span.high < chain->out.maxval)
            chain_add(chain, STAGE_STRETCH, chain->out)->span.high = found ? found->span.high : 1;
    }
    chain_rescale(chain, 255);
}

static bool conclude(const Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error) {
    CellPlanes planes = cell_planes(&measurement->shape, &measurement->summary);
    InkRule *rules = finding->table;
    for (int64_t y = 0; y < planes.down; y++)
        memcpy(rules + y * planes.across, result_rules(band_row(&planes.result, y), planes.across),
               (size_t)planes.across * sizeof *rules);
    if (planes.page.has_gray) {
        if (!settle_dark_areas(&planes, rules, error)) return false;
        clear_sheet_edges(&planes, rules);
    }
    finding->blank = finds_only_dust(&planes, rules);
    if (finding->blank) memset(rules, 0, analysis->table_bytes);
    return true;
}

static bool find_rules(Chain *chain, const Finding **found, size_t *table_bytes, Error *error) {
    int start = chain->count;
    Stage *cells = chain_add(chain, STAGE_CELLS, cells_shape(&chain->out));
    cells->radius = TEXTURE_RADIUS;
    cells->block.width = CELL_SIDE;
    cells->block.height = CELL_SIDE;
    Stage *rules = chain_add(chain, STAGE_INK_RULES, ink_rules_shape(&chain->out));
    rules->table.data = &document_network;
    rules->table.bytes = sizeof document_network;
    size_t count = image_bytes(&cells->out) / CELL_MEASURES;
    *table_bytes = count * sizeof(InkRule);
    Analysis analysis = {.table_bytes = *table_bytes,
                         .working_bytes = survey_bytes(&cells->out) + count * DARK_AREA_BYTES_A_CELL,
                         .conclude = conclude};
    return chain_analyse_summary(chain, start, analysis, found, error);
}

bool lower_document_threshold(Chain *chain, Error *error) {
    lower_to_bytes(chain);
    const Finding *found;
    size_t table_bytes;
    if (!find_rules(chain, &found, &table_bytes, error)) return false;
    Stage *ink = chain_add(chain, STAGE_INK, chain_bilevel(chain));
    ink->radius = TEXTURE_RADIUS;
    ink->table.data = found ? found->table : NULL;
    ink->table.bytes = table_bytes;
    chain_report(chain)->has_blank = true;
    chain_report(chain)->blank = found && found->blank;
    return true;
}
