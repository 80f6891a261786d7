/* Metadata in a JPEG's marker segments. Those not named here are dropped: JFXX, MPF, extended XMP and Photoshop's
 * resources other than IPTC all hold pictures. */
#pragma once

#include "base/input.h"
#include "codec/jpeg/library.h"
#include "codec/metadata.h"

enum { JPEG_APP1 = JPEG_APP0 + 1, JPEG_APP2 = JPEG_APP0 + 2, JPEG_APP13 = JPEG_APP0 + 13 };

/* What the segments before the first scan have said, beyond the metadata itself. All zeros is none. */
typedef struct {
    int profile_parts;
    Buffer parts[255];
    bool has_exif;
    bool lists_pictures; /* it says that other pictures follow this one: stereo views, previews, gain or depth maps */
} JpegMarkers;

/* Takes the contents of an APP1, APP2, APP13 or COM segment. */
bool jpeg_markers_take(JpegMarkers *markers, int marker, Bytes segment, Metadata *metadata, Error *error);

/* Adds the profile, if all its parts came, and JFIF's resolution. */
bool jpeg_markers_finish(JpegMarkers *markers, j_decompress_ptr codec, Metadata *metadata, Error *error);
void jpeg_markers_free(JpegMarkers *markers);

/* Sets JFIF's resolution, before jpeg_start_compress. */
void jpeg_markers_set_density(j_compress_ptr codec, const Metadata *metadata);

/* Writes the segments, after jpeg_start_compress. `exif` has no prefix. What no segment can hold is left out. */
void jpeg_markers_write(j_compress_ptr codec, const Metadata *metadata, const Buffer *exif);
