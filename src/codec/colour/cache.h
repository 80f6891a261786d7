/* Little CMS's transforms to sRGB. Building one takes longer than a small file does, and the files of a folder mostly
 * share a few profiles, so the last few transforms are kept for the life of the process. */
#pragma once

#include "codec/colour/library.h"
#include "codec/colour/tables.h"

typedef struct {
    cmsUInt32Number format; /* of the input, as TYPE_RGB_8; the output is RGB of the same depth */
    Buffer profile;
    cmsHTRANSFORM handle; /* NULL if the profile is broken or is for other channels */
    bool is_srgb;         /* it changes nothing that one could see */
    SrgbTable for_stage;  /* made when it is first asked for */
    LcmsBlocks blocks;
    int references;
} CachedTransform;

/* For any thread. Only lack of memory gives NULL. */
CachedTransform *transform_cache_get(cmsUInt32Number format, const Buffer *profile, Error *error);

/* Gives the table that does the same as a transform from gray or RGB. The caller frees it. */
bool transform_cache_copy_table(CachedTransform *transform, SrgbTable *table, Error *error);

/* Takes NULL too. */
void transform_cache_release(CachedTransform *transform);
