#include <assert.h>
#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/tiff/calibration/geometry.h"
#include "codec/tiff/calibration/ome_elements.h"
#include "codec/tiff/calibration/ome_excerpts.h"
#include "codec/tiff/calibration/ome_links.h"

static const char PROLOG[] = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>";

/* A page of the result. */
typedef struct {
    OmePlane plane;
    size_t directory;
} Written;

/* The pages of one image, in the result's order. */
typedef struct {
    const Written *pages;
    size_t count;
} ImagePages;

static int bits_of(const Shape *shape) {
    return shape->bilevel ? 1 : 8 * sample_bytes(shape);
}

static const char *type_name(const Shape *shape) {
    if (shape->bilevel) return "bit";
    if (shape->is_signed) return sample_bytes(shape) == 1 ? "int8" : "int16";
    return sample_bytes(shape) == 1 ? "uint8" : "uint16";
}

static void update(XmlTree *tree, XmlNode *element, const char *name, const char *value) {
    if (xml_get(element, name)) xml_set(tree, element, name, value);
}

static void describe_samples(XmlTree *tree, XmlNode *pixels, const DescribedPage *page, const int64_t sizes[OME_AXES]) {
    const Shape *shape = &page->change.to;
    xml_set(tree, pixels, xml_get(pixels, "PixelType") ? "PixelType" : "Type", type_name(shape));
    xml_set_number(tree, pixels, "SizeX", (double)shape->width);
    xml_set_number(tree, pixels, "SizeY", (double)shape->height);
    xml_set_number(tree, pixels, "SizeZ", (double)sizes[OME_Z]);
    xml_set_number(tree, pixels, "SizeC", (double)sizes[OME_C] * shape->channels);
    xml_set_number(tree, pixels, "SizeT", (double)sizes[OME_T]);
    update(tree, pixels, "BigEndian", BYTE_ORDER == BIG_ENDIAN ? "true" : "false");
    update(tree, pixels, "Interleaved", shape->channels > 1 && !page->planar ? "true" : "false");
    if (page->change.values == VALUES_REMAPPED && xml_get(pixels, "SignificantBits"))
        xml_set_number(tree, pixels, "SignificantBits", bits_of(shape));
}

static void set_length(XmlTree *tree, XmlNode *pixels, const char *name, double length) {
    if (length > 0 && isfinite(length))
        xml_set_number(tree, pixels, name, length);
    else
        xml_set(tree, pixels, name, NULL);
}

static void describe_pixel_size(XmlTree *tree, XmlNode *pixels, const Change *change) {
    if (change_keeps_geometry(change)) return;
    Point old = {parse_number(xml_get(pixels, "PhysicalSizeX"), 0), parse_number(xml_get(pixels, "PhysicalSizeY"), 0)};
    Point size = change_pixel_size(change, old);
    set_length(tree, pixels, "PhysicalSizeX", size.x);
    set_length(tree, pixels, "PhysicalSizeY", size.y);
    if (!affine_swaps_axes(change->to_source)) return;
    const char *x_unit = xml_get(pixels, "PhysicalSizeXUnit");
    xml_set(tree, pixels, "PhysicalSizeXUnit", xml_get(pixels, "PhysicalSizeYUnit"));
    xml_set(tree, pixels, "PhysicalSizeYUnit", x_unit);
}

/* The step along Z or T grows if places are left out evenly, and there is none if they are left out unevenly. */
static void describe_step(XmlTree *tree, XmlNode *pixels, const char *name, const OmeSelection *selection) {
    const int64_t *places = selection->places;
    if (!places || selection->count < 2) return;
    int64_t step = places[1] - places[0];
    for (int64_t i = 2; i < selection->count; i++)
        if (places[i] - places[i - 1] != step) step = 0;
    if (step != 1) set_length(tree, pixels, name, (double)step * parse_number(xml_get(pixels, name), 0));
}

/* Returns the last one that stays, or NULL. */
static XmlNode *describe_channels(XmlTree *tree, XmlNode *pixels, const OmeSelection *selection, const Shape *shape) {
    XmlNode *last = NULL;
    for (XmlNode *channel = xml_child(pixels, "Channel"); channel; channel = xml_next(channel, "Channel")) {
        channel->removed = ome_selected_number(selection, channel->number) < 0;
        xml_set_number(tree, channel, "SamplesPerPixel", shape->channels);
        if (!channel->removed) last = channel;
    }
    return last;
}

/* Removes all that says where the input's planes are, and their checksums. */
static void describe_planes(XmlTree *tree, XmlNode *pixels, const OmeSelection selections[OME_AXES]) {
    for (XmlNode *element = xml_child(pixels, NULL); element; element = xml_next(element, NULL)) {
        const char *name = xml_name(element);
        element->removed = !strcmp(name, "TiffData") || !strcmp(name, "BinData") || !strcmp(name, "MetadataOnly");
        if (strcmp(name, "Plane") != 0) continue;
        ome_renumber(tree, element, selections);
        XmlNode *checksum = xml_child(element, "HashSHA1");
        if (checksum) checksum->removed = true;
        xml_set(tree, element, "HashSHA1", NULL);
    }
}

/* Adds a TiffData element for each run of pages that are in the image's order. */
static void list_directories(XmlTree *tree, XmlNode *pixels, XmlNode *before, const OmeImage *image,
                             const OmeSelection selections[OME_AXES], ImagePages own) {
    int64_t count = 0;
    int64_t last_number = 0;
    for (size_t i = 0; i < own.count; i++) {
        const Written *page = &own.pages[i];
        int64_t at[OME_AXES];
        for (int axis = 0; axis < OME_AXES; axis++)
            at[axis] = ome_selected_number(&selections[axis], page->plane.at[axis]);
        int64_t number = ome_plane_number(image, at);
        if (!i || number != last_number + 1 || page->directory != own.pages[i - 1].directory + 1) {
            before = xml_insert(tree, pixels, before, "TiffData");
            if (!before) return;
            xml_set_number(tree, before, "IFD", (double)page->directory);
            xml_set_number(tree, before, "FirstZ", (double)at[OME_Z]);
            xml_set_number(tree, before, "FirstC", (double)at[OME_C]);
            xml_set_number(tree, before, "FirstT", (double)at[OME_T]);
            count = 0;
        }
        count++;
        xml_set_number(tree, before, "PlaneCount", (double)count);
        last_number = number;
    }
}

static int by_value(const void *first, const void *second) {
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

/* Narrows a selection of all places to those that the pages have. */
static bool select_places(OmeSelection *selection, int axis, ImagePages own, Error *error) {
    int64_t *places = allocate(own.count * sizeof *places, error);
    if (!places) return false;
    for (size_t i = 0; i < own.count; i++) places[i] = own.pages[i].plane.at[axis];
    qsort(places, own.count, sizeof *places, by_value);
    int64_t count = 1;
    for (size_t i = 1; i < own.count; i++)
        if (places[i] != places[count - 1]) places[count++] = places[i];
    if (count == selection->count)
        free(places);
    else
        *selection = (OmeSelection){places, count};
    return true;
}

/* An image keeps its sizes if the result has all that was recorded of it, even if that leaves gaps. */
static bool describe_image(XmlTree *tree, OmeLinks *links, XmlNode *element, OmeImage image, ImagePages own,
                           const DescribedPage *first) {
    bool is_part = ome_is_part(&image, (int64_t)own.count);
    OmeSelection selections[OME_AXES];
    bool ok = true;
    for (int axis = 0; axis < OME_AXES; axis++) {
        selections[axis] = (OmeSelection){NULL, image.sizes[axis]};
        if (ok && is_part) ok = select_places(&selections[axis], axis, own, tree->error);
        image.sizes[axis] = selections[axis].count;
    }
    XmlNode *pixels = xml_child(element, "Pixels");
    describe_samples(tree, pixels, first, image.sizes);
    describe_pixel_size(tree, pixels, &first->change);
    describe_step(tree, pixels, "PhysicalSizeZ", &selections[OME_Z]);
    describe_step(tree, pixels, "TimeIncrement", &selections[OME_T]);
    describe_planes(tree, pixels, selections);
    XmlNode *last_channel = describe_channels(tree, pixels, &selections[OME_C], &first->change.to);
    list_directories(tree, pixels, last_channel, &image, selections, own);
    ome_links_adapt(links, tree, element, selections, &first->change);
    for (int axis = 0; axis < OME_AXES; axis++) free(selections[axis].places);
    return ok;
}

/* An image that never had pixels stays. Pixels that are in the XML itself have not been processed, and go. */
static void leave_image_out(OmeLinks *links, XmlNode *element, Remarks *remarks) {
    if (ome_is_only_metadata(element)) return;
    if (ome_embeds_pixels(element)) remarks_omit_content(remarks, "the pictures within its OME description");
    ome_links_abandon(links, element);
    element->removed = true;
}

static int by_image(const void *first, const void *second) {
    const Written *a = first;
    const Written *b = second;
    if (a->plane.image != b->plane.image) return a->plane.image < b->plane.image ? -1 : 1;
    return (a->directory > b->directory) - (a->directory < b->directory);
}

static bool describe_images(XmlTree *tree, const Description *description, DescribedPages result, Remarks *remarks) {
    Written *pages = allocate(result.count * sizeof *pages, tree->error);
    if (!pages) return false;
    for (size_t i = 0; i < result.count; i++) pages[i] = (Written){ome_plane_in(description, result.pages[i].place), i};
    qsort(pages, result.count, sizeof *pages, by_image);
    size_t next = 0;
    while (next < result.count && pages[next].plane.image < 0) next++;

    OmeLinks links = {0};
    bool ok = ome_links_find(&links, tree);
    for (XmlNode *element = xml_child(tree->root, "Image"); ok && element; element = xml_next(element, "Image")) {
        int image = element->number;
        size_t first = next;
        while (next < result.count && pages[next].plane.image == image) next++;
        if (next == first)
            leave_image_out(&links, element, remarks);
        else
            ok = describe_image(tree, &links, element, *ome_image(description, image),
                                (ImagePages){pages + first, next - first}, &result.pages[pages[first].directory]);
    }
    if (ok) ome_links_finish(&links, tree);
    ome_links_free(&links);
    free(pages);
    return ok;
}

static XmlNode *insert_with_id(XmlTree *tree, XmlNode *parent, XmlNode *before, const char *name, size_t number) {
    char id[64];
    snprintf(id, sizeof id, "%s:%zu", name, number);
    XmlNode *element = parent ? xml_insert(tree, parent, before, name) : NULL;
    if (element) xml_set(tree, element, "ID", id);
    return element;
}

static bool same_kind(const DescribedPage *a, const DescribedPage *b) {
    return same_shape(&a->change.to, &b->change.to) && !strcmp(type_name(&a->change.to), type_name(&b->change.to));
}

/* With nothing known of the pages, each run of like ones is an image, whose axis is time as Bio-Formats assumes. */
static void describe_unknown_images(XmlTree *tree, DescribedPages result) {
    XmlNode *image = NULL;
    for (size_t first = 0, number = 0; first < result.count; number++) {
        const DescribedPage *page = &result.pages[first];
        size_t count = 1;
        while (first + count < result.count && same_kind(page, page + count)) count++;
        image = insert_with_id(tree, tree->root, image, "Image", number);
        XmlNode *pixels = insert_with_id(tree, image, NULL, "Pixels", number);
        XmlNode *channel = insert_with_id(tree, pixels, NULL, "Channel", number);
        XmlNode *data = channel ? xml_insert(tree, pixels, channel, "TiffData") : NULL;
        if (!data) return;
        xml_set(tree, pixels, "DimensionOrder", "XYZCT");
        describe_samples(tree, pixels, page, (int64_t[OME_AXES]){1, 1, (int64_t)count});
        xml_set_number(tree, channel, "SamplesPerPixel", page->change.to.channels);
        xml_set_number(tree, data, "IFD", (double)first);
        xml_set_number(tree, data, "PlaneCount", (double)count);
        first += count;
    }
}

/* The part of the description that bears on the result, which has one of its planes at least. */
static bool take_known_part(Description *description, DescribedPages result, XmlTree *tree, Error *error) {
    if (result.count > 1) return ome_parse(tree, description_text(description), error);
    return ome_excerpt(description, ome_plane_in(description, result.pages[0].place), tree, error);
}

bool ome_write(Description *description, DescribedPages result, Buffer *text, Remarks *remarks, Error *error) {
    static const char EMPTY[] = "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\"/>";
    bool known = false;
    for (size_t i = 0; i < result.count; i++) known |= ome_plane_in(description, result.pages[i].place).image >= 0;
    XmlTree tree;
    bool ok = known ? take_known_part(description, result, &tree, error) : xml_parse(&tree, EMPTY, error);
    if (ok) {
        assert(tree.root);
        /* The result is another file, and needs no identity of its own since nothing refers to it. */
        xml_set(&tree, tree.root, "UUID", NULL);
        XmlNode *companion = xml_child(tree.root, "BinaryOnly");
        if (companion) companion->removed = true;
        if (known)
            ok = describe_images(&tree, description, result, remarks);
        else
            describe_unknown_images(&tree, result);
    }
    ok = ok && xml_write(&tree, PROLOG, text);
    xml_free(&tree);
    return ok;
}
