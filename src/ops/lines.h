/* Whether a page has lines of writing, and the turn that levels them. */
#pragma once

#include "ops/chain.h"
#include "ops/writing.h"

/* Where the lines are looked for, and in what blocks. */
typedef struct {
    PixelBox part;
    int block_width, block_height;
} Survey;

typedef struct {
    double turn; /* in degrees clockwise; 0 if there are no lines, or if they are level or too steep */
    Survey survey;
    BlockGrid grid;
    Writing writing;
    Paper paper;
} Lines;

/* Asks as chain_analyse_summary does, about the blocks that lines_find needs. The analysis' argument is the largest
 * turn. */
bool lines_analyse(Chain *chain, Analysis analysis, const Finding **found, Error *error);

/* For that analysis' `conclude`. The caller frees the lines, after a failure too. */
bool lines_find(const Analysis *analysis, const Measurement *measurement, Lines *lines, Error *error);
void lines_free(Lines *lines);
