/* Excerpts of an OME description, which lack the elements that a result of one plane would lose anyway. A description
 * may have elements for each plane, so going through all of it for each page of --split would take quadratic time. */
#pragma once

#include "codec/tiff/calibration/ome.h"
#include "codec/tiff/calibration/xml_tree.h"

/* Makes the excerpt for a plane, as ome_parse would give it. The first call makes an index, which the description then
 * keeps. For any thread. Release the tree with xml_free either way. */
bool ome_excerpt(Description *description, OmePlane plane, XmlTree *tree, Error *error);
