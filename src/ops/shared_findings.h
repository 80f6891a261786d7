/* Findings that the pages of one file share, so that the slices of a stack all get one level or one stretch.
 *
 * The file is gone through once for each step that analyses, in order. During such a round the pages' measurements are
 * added up, and at its end they become findings, which the later rounds and the final pass use without measuring. A
 * step may have several rounds, for different channels. */
#pragma once

#include "base/memory.h"
#include "ops/analysis.h"

/* About the most that a round holds for a channel of gray: a 16-bit histogram, and patches. */
enum { ROUND_BYTES_A_CHANNEL = 3 << 19 };

/* Images share a finding if they agree in these and have the same kind of pixel. */
typedef struct {
    int step;    /* of the recipe */
    int channel; /* of the stack */
    int band;    /* 0 for a page's colour, and from 1 for its extra bands */
} FindingKey;

/* All zeros has no findings and is in no round. */
typedef struct {
    Buffer entries;
    bool in_round;
    int round_step;
} SharedFindings;

/* NULL if there is none. It lasts until the next round begins. */
const Finding *shared_findings_get(const SharedFindings *shared, FindingKey key, const Shape *shape);

void shared_findings_begin_round(SharedFindings *shared, int step);
bool shared_findings_add(SharedFindings *shared, FindingKey key, const Analysis *analysis,
                         const Measurement *measurement, Error *error);
bool shared_findings_end_round(SharedFindings *shared, Error *error);

void shared_findings_free(SharedFindings *shared);
