/* Even dark areas that are too wide for the network to see across: solid ink, and a scanner's bed. */
#pragma once

#include "ops/document/planes.h"
#include "ops/flood.h"

/* About this much is allocated for each cell: its state, and half of a run. */
enum { DARK_AREA_BYTES_A_CELL = 1 + sizeof(RowRun) / 2 };

/* Changes the rules so that solid ink is black and a bed is white. Shadows and stains keep theirs. */
bool settle_dark_areas(const CellPlanes *planes, InkRule *rules, Error *error);
