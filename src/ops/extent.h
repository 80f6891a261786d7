/* How far some parts of a page reach, once the page is turned about its centre. */
#pragma once

#include "ops/turning.h"

typedef struct {
    double start, end;
} Span;

typedef struct {
    Span across, down; /* in pixels from the centre */
    PixelBox page;
    Direction turn;
} Extent;

/* Of nothing yet, for a clockwise turn. */
Extent extent_start(PixelBox page, double degrees);

/* Adds the part of a box that lies on the page. */
void extent_add(Extent *extent, PixelBox box);

/* Whether all of it stays on the page. */
bool extent_fits(const Extent *extent);
