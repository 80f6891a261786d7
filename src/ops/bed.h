/* Whether a scanner's bed shows at the edge of a page that deskew turns. */
#pragma once

#include "ops/chain.h"
#include "ops/writing.h"

/* Finds a typical block of a bed that shows all round the sheet. If there is none, it changes nothing. */
bool bed_all_round(const BlockGrid *grid, const Paper *paper, int *column, int *row);

/* A small image is only a part of a page, and in black and white no threshold would clear the bed. */
bool bed_can_be_probed(const Shape *page);

/* Whether the blocks along some side hold something dark for a long way. Only pixels can tell if that is a bed. */
bool bed_may_show(const BlockGrid *grid, const Paper *paper);

/* Asks as chain_analyse_summary does, about the outermost pixels. If they show a dark bed, however thin and on however
 * few sides, and no print is near them, the finding has the box and the level of one of the bed's pixels. Otherwise
 * its box is empty. `paper` must last as long as the chain, and is NULL in a forecast. */
bool bed_analyse(Chain *chain, const Paper *paper, const Finding **found, Error *error);
