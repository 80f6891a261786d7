/* Metadata out of a PNG file's ancillary chunks. */
#pragma once

#include "base/input.h"
#include "codec/metadata.h"

/* Starts as zeros but for `metadata`. */
typedef struct {
    Metadata *metadata;
    size_t spent; /* of the bound on what one file's text and profile may take */
    bool has_exif_chunk;
} PngAncillary;

/* Like libpng, passes over a chunk that is unknown, malformed or too large; only lack of memory fails. */
bool png_take_ancillary(PngAncillary *ancillary, uint32_t type, Bytes data, Error *error);
