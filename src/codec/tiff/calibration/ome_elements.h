/* What the elements of an OME description say, for those who edit it. */
#pragma once

#include "codec/tiff/calibration/ome.h"
#include "codec/tiff/calibration/xml_tree.h"

/* As xml_parse. Each Image and Channel element also gets its place among those of its parent as its number. */
bool ome_parse(XmlTree *tree, const char *text, Error *error);

/* Whether an Image element never had pixels, and whether it has them in the XML itself. */
bool ome_is_only_metadata(const XmlNode *image);
bool ome_embeds_pixels(const XmlNode *image);

/* The attribute that gives an element's place along an axis, such as TheZ; and that place, or -1 if it has none. */
const char *ome_place_attribute(int axis);
int64_t ome_place_of(const XmlNode *element, int axis);
