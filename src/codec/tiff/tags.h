/* A TIFF page's metadata, and the tags that show a file to be something else. */
#pragma once

#include "codec/metadata.h"
#include "codec/tiff/library.h"

/* Whether a tag of a page's directory belongs in the main directory of its EXIF block, and the reverse. */
bool tiff_tag_describes_picture(uint16_t tag);

/* Refuses the formats that only dress as TIFF, whose first page would be taken for all that they hold. */
bool tiff_check_kind(Input *input, Error *error);

/* Whether tiff_read_metadata takes this tag of a page's directory, or it says nothing that could be missed. */
bool tiff_metadata_carries(uint16_t tag);

/* Of the present page. */
bool tiff_read_metadata(TiffFile *file, IfdSource *source, Metadata *metadata, Error *error);
