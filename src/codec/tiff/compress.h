/* Compresses a band as one TIFF strip. */
#pragma once

#include "codec/writer.h"

/* Group 4, min-is-white, if the shape is bilevel; else Deflate after the horizontal predictor. */
bool tiff_compress(const Shape *shape, const Band *band, bool small, Piece *piece, Error *error);
