/* An ImageDescription that tells how a file's pages form an array, and what its axes measure. */
#pragma once

#include <stdatomic.h>

#include "codec/metadata.h"
#include "codec/tiff/calibration/kept_tags.h"
#include "codec/tiff/calibration/ome_index.h"

typedef enum {
    DESCRIPTION_PLAIN, /* any other text */
    DESCRIPTION_OME,
    DESCRIPTION_IMAGEJ,
    DESCRIPTION_SHAPED, /* tifffile's */
} DescriptionKind;

/* It does not change once it is read, but for `ome.index`, and all the pages that it describes share it, on any thread.
 */
typedef struct {
    atomic_int users;
    DescriptionKind kind;
    Buffer text;   /* ends with a NUL */
    int64_t pages; /* that it tells of; unused for OME */
    struct {
        Buffer images, runs;
        _Atomic(OmeIndex *) index; /* made when it is first needed */
    } ome;
    struct {
        int64_t channels, channel_step; /* the step is the pages from one channel to the next */
        bool has_unit;                  /* of length, which then is that of the resolution tags */
        Buffer blocks;                  /* an array of ImagejBlock */
        Buffer bytes;                   /* theirs, in host byte order */
    } imagej;
    struct {
        int leading_axes, page_axes; /* those before the page's own, and those */
        int samples_axis;            /* or -1 */
        bool truncated;              /* only the first page has a directory */
    } shaped;
} Description;

/* A page of the result, and where it came from. */
typedef struct {
    int64_t place; /* for OME its directory's number in the input, else its own among the description's pages */
    Change change; /* from the page as it was stored; values that are on another scale count as remapped */
    bool planar;
} DescribedPage;

/* The result's pages that share a description. */
typedef struct {
    const DescribedPage *pages;
    size_t count;
} DescribedPages;

/* Takes the text's memory, after a failure too. */
Description *description_create(DescriptionKind kind, Buffer *text, Error *error);

static inline const char *description_text(const Description *description) {
    return (const char *)description->text.data;
}

/* These take NULL too. */
Description *description_share(Description *description);
void description_release(Description *description);
