/* What the ops share that find a page's geometry from its pixels. */
#pragma once

#include "ops/chain.h"

/* Refuses the pages of a stack, which would no longer line up. `instead` names an op that treats them all alike. */
bool refuse_stack(const Chain *chain, const char *op, const char *instead, Error *error);

/* An extra band takes its geometry from its page. For one, this gives one of the page's findings in the present step,
 * counted from 0; the page must have asked so often. For a page it gives NULL. */
const Finding *finding_of_page(const Chain *chain, int index);

/* These append stages. */
void add_box(Chain *chain, PixelBox box);
void add_opaque_gray(Chain *chain); /* one channel, in which both black and white stand out from transparency */
void add_blocks(Chain *chain, int width, int height);
