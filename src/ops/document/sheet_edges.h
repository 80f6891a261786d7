/* The slivers of a scanner's bed that stay along the image's border when a slightly skewed sheet is trimmed. */
#pragma once

#include "ops/document/planes.h"

/* Changes the rules so that those are white, and a printed rule in their place is black. */
void clear_sheet_edges(const CellPlanes *planes, InkRule *rules);
