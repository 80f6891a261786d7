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

/* The texts that EXIF and TIFF have a tag for. */
typedef struct {
    const char *key;
    ExifTag tag;
} TextTag;

extern const TextTag TEXT_TAGS[5];

/* The metadata's block, with entries for those of its texts that TEXT_TAGS names. */
ExifData *exif_with_texts(const Metadata *metadata, Error *error);

/* Adds an entry, unless there is one with this tag. The values are in the block's byte order. */
bool exif_add(ExifData *data, ExifIfd ifd, ExifTag tag, ExifFormat format, Bytes values, Error *error);
bool exif_add_string(ExifData *data, ExifTag tag, const char *value, Error *error);

/* Replaces the contents of `block`, without EXIF_PREFIX. It is left empty if there are no entries. */
bool exif_save(ExifData *data, Buffer *block, Error *error);
