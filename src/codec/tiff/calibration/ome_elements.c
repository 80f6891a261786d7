#include "codec/tiff/calibration/ome_elements.h"

static void number_children(const XmlNode *parent, const char *name) {
    int number = 0;
    for (XmlNode *element = xml_child(parent, name); element; element = xml_next(element, name))
        element->number = number++;
}

bool ome_parse(XmlTree *tree, const char *text, Error *error) {
    if (!xml_parse(tree, text, error)) return false;
    if (!tree->root) return true;
    number_children(tree->root, "Image");
    for (const XmlNode *image = xml_child(tree->root, "Image"); image; image = xml_next(image, "Image")) {
        const XmlNode *pixels = xml_child(image, "Pixels");
        if (pixels) number_children(pixels, "Channel");
    }
    return true;
}

bool ome_is_only_metadata(const XmlNode *image) {
    const XmlNode *pixels = xml_child(image, "Pixels");
    return pixels && xml_child(pixels, "MetadataOnly") && !xml_child(pixels, "TiffData");
}

bool ome_embeds_pixels(const XmlNode *image) {
    const XmlNode *pixels = xml_child(image, "Pixels");
    const XmlNode *data = pixels ? xml_child(pixels, "BinData") : NULL;
    return data && *xml_text(data);
}

const char *ome_place_attribute(int axis) {
    static const char *const NAMES[OME_AXES] = {"TheZ", "TheC", "TheT"};
    return NAMES[axis];
}

int64_t ome_place_of(const XmlNode *element, int axis) {
    return parse_count(xml_get(element, ome_place_attribute(axis)), -1);
}
