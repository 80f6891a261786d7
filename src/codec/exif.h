/* EXIF blocks, through libexif. metadata_set_exif is here too. */
#pragma once

#include <libexif/exif-data.h>

#include "base/input.h"
#include "codec/metadata.h"

/* What comes before the block in a JPEG. */
#define EXIF_PREFIX "Exif\0\0"

/* Parses a block, with or without EXIF_PREFIX; one that makes no sense has no entries. Release with exif_data_unref. */
ExifData *exif_parse(Bytes block, Error *error);

/* Makes the size and resolution in the metadata's block, where it gives them, those of this picture. */
bool exif_describe(Metadata *metadata, const Shape *shape, Error *error);
