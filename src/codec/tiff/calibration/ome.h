/* OME-TIFF's description: XML that lists images, each an array of planes along Z, C and T, and says in TiffData
 * elements which directory of which file holds each plane. */
#pragma once

#include "codec/tiff/calibration/description.h"

enum { OME_Z, OME_C, OME_T, OME_AXES };

#define OME_AXIS_LETTERS "ZCT"

typedef struct {
    int64_t sizes[OME_AXES]; /* the samples of a pixel count as one channel */
    int order[OME_AXES];     /* the axes, the fastest first */
    int64_t own_planes;      /* that this file is said to hold */
    bool is_spread;          /* other files hold planes of it */
} OmeImage;

typedef struct {
    int image; /* its place among the Image elements, or -1 for a directory that belongs to none */
    int64_t at[OME_AXES];
} OmePlane;

bool ome_recognise(const char *text);

/* Finds the planes that this file holds. `samples` are those of its first page's pixels, and its name may be NULL. */
bool ome_read(Description *description, int samples, const char *file_name, Remarks *remarks, Error *error);

/* Whether the description says what any of the file's pages are. */
static inline bool ome_has_planes(const Description *description) {
    return description->ome.runs.size > 0;
}

static inline size_t ome_image_count(const Description *description) {
    return description->ome.images.size / sizeof(OmeImage);
}

static inline const OmeImage *ome_image(const Description *description, int image) {
    return (const OmeImage *)description->ome.images.data + image;
}

/* Whether so many of an image's planes are less than all that was recorded of it. */
static inline bool ome_is_part(const OmeImage *image, int64_t planes) {
    return image->is_spread || planes < image->own_planes;
}

OmePlane ome_plane_in(const Description *description, int64_t directory);

/* A plane's place in its image's order. */
int64_t ome_plane_number(const OmeImage *image, const int64_t at[OME_AXES]);

/* Describes the result, and no other file. The caller frees the text, after a failure too. */
bool ome_write(Description *description, DescribedPages result, Buffer *text, Remarks *remarks, Error *error);
