/* The tables by which STAGE_SRGB does what Little CMS would. */
#pragma once

#include "base/memory.h"
#include "kernels/stage.h"

typedef struct {
    SrgbForm form;
    Buffer table; /* empty for SRGB_FROM_GRAY */
} SrgbTable;

/* The curve of sRGB. Both light and signal go from 0 to 1. */
double srgb_signal(double light);

/* Fills in a table of zeros for a gray or an RGB profile. `for_bytes` allows the form that needs a maxval of 255. The
 * table stays empty if the library cannot use the profile, so only lack of memory fails. */
bool srgb_table_build(const Buffer *profile, bool gray, bool for_bytes, SrgbTable *table, Error *error);
