/* deskew keeps a page's size. So if trim cut to the bounding box of skewed print, a corner could be turned off it. */
#pragma once

#include "ops/border.h"
#include "ops/chain.h"

/* Asks about the angle of the lines, and then widens a box as far as it takes to hold the content levelled. */
bool leave_levelling_room(Chain *chain, const Border *border, PixelBox *box, Error *error);
