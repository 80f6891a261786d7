/* An OME description in the form from which ome_excerpts.c takes excerpts. */
#pragma once

#include <stdlib.h>

#include "codec/tiff/calibration/xml_tree.h"

typedef struct {
    XmlTree tree;
    Buffer entries; /* one for each node of the tree */
} OmeIndex;

/* Takes NULL too. */
static inline void ome_index_free(OmeIndex *index) {
    if (!index) return;
    xml_free(&index->tree);
    buffer_free(&index->entries);
    free(index);
}
