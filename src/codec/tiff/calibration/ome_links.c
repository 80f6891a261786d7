#include "codec/tiff/calibration/ome_links.h"

#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "codec/tiff/calibration/geometry.h"
#include "codec/tiff/calibration/ome_elements.h"

typedef struct {
    const char *id;
    XmlNode *element;
    bool adapted, abandoned;
} LinkTarget;

static bool is_lower(const void *place, const void *other) {
    return *(const int64_t *)place < *(const int64_t *)other;
}

int64_t ome_selected_number(const OmeSelection *selection, int64_t place) {
    const int64_t *places = selection->places;
    if (!places) return place < selection->count ? place : -1;
    int64_t number = (int64_t)sorted_count_before(places, (size_t)selection->count, sizeof *places, &place, is_lower);
    return number < selection->count && places[number] == place ? number : -1;
}

void ome_renumber(XmlTree *tree, XmlNode *element, const OmeSelection selections[OME_AXES]) {
    for (int axis = 0; axis < OME_AXES; axis++) {
        int64_t place = ome_place_of(element, axis);
        if (place < 0) continue;
        int64_t number = ome_selected_number(&selections[axis], place);
        if (number < 0)
            element->removed = true;
        else if (number != place)
            xml_set_number(tree, element, ome_place_attribute(axis), (double)number);
    }
}

static int by_id(const void *a, const void *b) {
    return strcmp(((const LinkTarget *)a)->id, ((const LinkTarget *)b)->id);
}

static bool add_children(OmeLinks *links, const XmlNode *parent, Error *error) {
    for (XmlNode *element = xml_child(parent, NULL); element; element = xml_next(element, NULL)) {
        LinkTarget target = {.id = xml_get(element, "ID"), .element = element};
        if (target.id && !buffer_append(&links->targets, &target, sizeof target, error)) return false;
    }
    return true;
}

bool ome_links_find(OmeLinks *links, const XmlTree *tree) {
    const XmlNode *annotations = xml_child(tree->root, "StructuredAnnotations");
    if (!add_children(links, tree->root, tree->error)) return false;
    if (annotations && !add_children(links, annotations, tree->error)) return false;
    if (links->targets.size)
        qsort(links->targets.data, links->targets.size / sizeof(LinkTarget), sizeof(LinkTarget), by_id);
    return true;
}

void ome_links_free(OmeLinks *links) {
    buffer_free(&links->targets);
}

static LinkTarget *target_of(const OmeLinks *links, const XmlNode *element) {
    size_t length = strlen(element->name);
    LinkTarget key = {.id = xml_get(element, "ID")};
    if (length < strlen("Ref") || strcmp(element->name + length - strlen("Ref"), "Ref") != 0) return NULL;
    if (!key.id || !links->targets.size) return NULL;
    return bsearch(&key, links->targets.data, links->targets.size / sizeof key, sizeof key, by_id);
}

XmlNode *ome_links_target(const OmeLinks *links, const XmlNode *element) {
    const LinkTarget *target = target_of(links, element);
    return target ? target->element : NULL;
}

/* A shape keeps its coordinates, and gets a transform that takes them to the result. Before the schema of 2016 the
 * element is called Shape, and its first child is the figure. */
static void transform_shape(XmlTree *tree, XmlNode *shape, Affine to_result) {
    static const char *const NAMES[] = {"A00", "A01", "A02", "A10", "A11", "A12"};
    XmlNode *transform = xml_child(shape, "Transform");
    XmlNode *figure = xml_is_named(shape, "Shape") ? xml_child(shape, NULL) : NULL;
    if (!transform) transform = xml_insert(tree, shape, figure, "Transform");
    if (!transform) return;
    double old[] = {1, 0, 0, 0, 1, 0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) old[i] = parse_number(xml_get(transform, NAMES[i]), old[i]);
    Affine map = affine_then((Affine){old[0], old[1], old[2], old[3], old[4], old[5]}, to_result);
    double values[] = {map.xx, map.xy, map.x0, map.yx, map.yy, map.y0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) xml_set_number(tree, transform, NAMES[i], values[i]);
}

static void adapt_region(XmlTree *tree, XmlNode *region, const OmeSelection selections[OME_AXES],
                         const Change *change) {
    const XmlNode *shapes = xml_child(region, "Union");
    if (!shapes) return;
    Affine to_result = affine_inverse(change->to_source);
    for (XmlNode *shape = xml_child(shapes, NULL); shape; shape = xml_next(shape, NULL)) {
        ome_renumber(tree, shape, selections);
        if (!change_keeps_geometry(change)) transform_shape(tree, shape, to_result);
    }
    region->removed = !xml_child(shapes, NULL);
}

/* The result has no smaller levels. A Modulo annotation folds further axes into Z, C or T, which must be whole. */
static void adapt_annotation(XmlNode *annotation, const OmeSelection selections[OME_AXES]) {
    static const char *const FOLDS[OME_AXES] = {"ModuloAlongZ", "ModuloAlongC", "ModuloAlongT"};
    const char *space = xml_get(annotation, "Namespace");
    if (space && strstr(space, "openmicroscopy.org/PyramidResolution")) annotation->removed = true;
    const XmlNode *value = xml_child(annotation, "Value");
    const XmlNode *modulo = value ? xml_child(value, "Modulo") : NULL;
    if (!modulo) return;
    for (int axis = 0; axis < OME_AXES; axis++) {
        XmlNode *fold = xml_child(modulo, FOLDS[axis]);
        if (fold && selections[axis].places) fold->removed = true;
    }
    if (!xml_child(modulo, NULL)) annotation->removed = true;
}

void ome_links_adapt(OmeLinks *links, XmlTree *tree, const XmlNode *image, const OmeSelection selections[OME_AXES],
                     const Change *change) {
    for (const XmlNode *reference = xml_child(image, NULL); reference; reference = xml_next(reference, NULL)) {
        LinkTarget *target = target_of(links, reference);
        if (!target || target->adapted) continue;
        target->adapted = true;
        if (xml_is_named(reference, "ROIRef")) adapt_region(tree, target->element, selections, change);
        if (xml_is_named(reference, "AnnotationRef")) adapt_annotation(target->element, selections);
    }
}

void ome_links_abandon(OmeLinks *links, const XmlNode *image) {
    for (const XmlNode *reference = xml_child(image, "ROIRef"); reference; reference = xml_next(reference, "ROIRef")) {
        LinkTarget *target = target_of(links, reference);
        if (target) target->abandoned = true;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): xml_parse bounds the depth.
static void remove_stale_references(const OmeLinks *links, const XmlNode *parent) {
    for (XmlNode *element = xml_child(parent, NULL); element; element = xml_next(element, NULL)) {
        const LinkTarget *target = target_of(links, element);
        if (target && target->element->removed) element->removed = true;
        remove_stale_references(links, element);
    }
}

void ome_links_finish(const OmeLinks *links, XmlTree *tree) {
    const LinkTarget *targets = (const LinkTarget *)links->targets.data;
    for (size_t i = 0; i < links->targets.size / sizeof *targets; i++)
        if (targets[i].abandoned && !targets[i].adapted) targets[i].element->removed = true;
    remove_stale_references(links, tree->root);
}
