/* The plain regions that reach a picture's sides, and so may be its border. */
#pragma once

#include "ops/border_field.h"
#include "ops/border_shade.h"

typedef struct {
    int noise;      /* the typical range of a block */
    int most_range; /* of a plain block */
    int most_step;  /* between the means of neighbours */
    BorderShade shade;
    int32_t size, contacts; /* its blocks, and how often they meet a mark */
    int sides;              /* a bit for each that it covers */
} BorderRegion;

/* Claims the border's blocks. Each region is listed by the side from which it grew, and is zeros if there is none. */
void border_regions_find(BlockField *field, BorderRegion regions[SIDES]);
