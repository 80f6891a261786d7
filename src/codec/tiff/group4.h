/* The encoder of ITU-T T.6. It gives libtiff's bytes, several times sooner. */
#pragma once

#include "codec/writer.h"

/* Encodes a bilevel band by itself, into the piece's bytes. */
bool group4_encode(const Shape *shape, const Band *band, Piece *piece, Error *error);
