/* The parts of an OME description that an image only refers to: its regions of interest and its annotations. */
#pragma once

#include "codec/tiff/calibration/ome.h"
#include "codec/tiff/calibration/xml_tree.h"

/* The places along one axis of an image that the result has. */
typedef struct {
    int64_t *places; /* in rising order, or NULL for all */
    int64_t count;
} OmeSelection;

/* The new number of a place, or -1 if it is left out. */
int64_t ome_selected_number(const OmeSelection *selection, int64_t place);

/* Renumbers an element's TheZ, TheC and TheT, or removes it if its plane is left out. */
void ome_renumber(XmlTree *tree, XmlNode *element, const OmeSelection selections[OME_AXES]);

/* The elements that can be referred to, by their IDs. All zeros is none. */
typedef struct {
    Buffer targets;
} OmeLinks;

bool ome_links_find(OmeLinks *links, const XmlTree *tree);

/* NULL unless the element is a reference to something that is there. */
XmlNode *ome_links_target(const OmeLinks *links, const XmlNode *element);

/* Makes what an image of the result refers to true of it. */
void ome_links_adapt(OmeLinks *links, XmlTree *tree, const XmlNode *image, const OmeSelection selections[OME_AXES],
                     const Change *change);

/* Notes that the result lacks this image, so that the regions that only it has go too. */
void ome_links_abandon(OmeLinks *links, const XmlNode *image);

/* Removes those regions, and every reference to an element that was removed. */
void ome_links_finish(const OmeLinks *links, XmlTree *tree);

void ome_links_free(OmeLinks *links);
