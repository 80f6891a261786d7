/* Each node of the description has a scope, which is the planes whose excerpts have it. The index lists the nodes by
 * their scopes, so those of a plane are found without a look at the others. */
#include "codec/tiff/calibration/ome_excerpts.h"

#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "codec/tiff/calibration/ome_elements.h"
#include "codec/tiff/calibration/ome_links.h"

/* A scope has a place along each axis, and then the number of an image. Each of them may be ANY. */
enum { IMAGE = OME_AXES, SCOPE_PARTS, ANY = -1 };

typedef struct {
    int32_t parts[SCOPE_PARTS];
} Scope;

static const Scope ALL_PLANES = {{ANY, ANY, ANY, ANY}};
static const Scope NO_PLANE = {{ANY, ANY, ANY, INT32_MAX}};

/* The entries of an index are sorted by their scopes. */
typedef struct {
    Scope scope;
    int32_t order; /* in the document */
    int32_t level; /* 0 for the root */
    const XmlNode *node;
} Entry;

/* What is needed while the index is made. */
typedef struct {
    const Description *description;
    OmeIndex *index;
    OmeLinks links;
    bool has_scopes; /* or else each excerpt is the whole description */
} Indexer;

static Scope intersection(Scope a, Scope b) {
    for (int i = 0; i < SCOPE_PARTS; i++) {
        if (a.parts[i] == ANY) a.parts[i] = b.parts[i];
        if (b.parts[i] != ANY && a.parts[i] != b.parts[i]) return NO_PLANE;
    }
    return a;
}

static Scope scope_of_image(int image) {
    Scope scope = ALL_PLANES;
    scope.parts[IMAGE] = image;
    return scope;
}

/* The result of an image's only plane keeps all that is said of the image. */
static bool has_several_planes(const Indexer *indexer, int image) {
    return image != ANY && ome_is_part(ome_image(indexer->description, image), 1);
}

static Scope scope_of_places(const XmlNode *element) {
    Scope scope = ALL_PLANES;
    for (int axis = 0; axis < OME_AXES; axis++) scope.parts[axis] = (int32_t)ome_place_of(element, axis);
    return scope;
}

/* A region of one shape lies where that does. A region's number is that of the image which refers to it. */
static Scope scope_of_region(const Indexer *indexer, const XmlNode *region) {
    Scope scope = scope_of_image(region->number);
    const XmlNode *shapes = xml_child(region, "Union");
    const XmlNode *shape = shapes ? xml_child(shapes, NULL) : NULL;
    if (!shape || xml_next(shape, NULL) || !has_several_planes(indexer, region->number)) return scope;
    return intersection(scope, scope_of_places(shape));
}

static Scope scope_of_root_child(const Indexer *indexer, const XmlNode *element) {
    if (xml_is_named(element, "ROI")) return scope_of_region(indexer, element);
    return scope_of_image(element->number);
}

static Scope scope_of_pixels_child(const Indexer *indexer, const XmlNode *element, int image) {
    Scope scope = ALL_PLANES;
    if (xml_is_named(element, "TiffData")) return NO_PLANE;
    if (!has_several_planes(indexer, image)) return scope;
    if (xml_is_named(element, "Plane")) return scope_of_places(element);
    scope.parts[OME_C] = element->number;
    return scope;
}

/* A reference has the scope of what it refers to. */
static Scope own_scope(const Indexer *indexer, const Entry *parent, const XmlNode *element) {
    int image = parent->scope.parts[IMAGE];
    const XmlNode *target = ome_links_target(&indexer->links, element);
    if (target) return scope_of_root_child(indexer, target);
    if (parent->level == 0) return scope_of_root_child(indexer, element);
    if (parent->level != 2 || image == ANY) return ALL_PLANES;
    if (xml_is_named(parent->node, "Pixels")) return scope_of_pixels_child(indexer, element, image);
    if (xml_is_named(parent->node, "Union") && has_several_planes(indexer, image)) return scope_of_places(element);
    return ALL_PLANES;
}

/* An indentation has the scope of the element that follows it. */
static Scope scope_of_node(const Indexer *indexer, const Entry *parent, const XmlNode *node) {
    bool is_indentation = !node->name && !node->text[strspn(node->text, " \t\n")];
    const XmlNode *element = is_indentation ? node->next : node;
    if (!indexer->has_scopes || !element || !element->name) return parent->scope;
    return intersection(parent->scope, own_scope(indexer, parent, element));
}

// NOLINTNEXTLINE(misc-no-recursion): xml_parse bounds the depth.
static bool add_entries(const Indexer *indexer, Entry entry, Error *error) {
    if (entry.scope.parts[IMAGE] == NO_PLANE.parts[IMAGE]) return true;
    Buffer *entries = &indexer->index->entries;
    entry.order = (int32_t)(entries->size / sizeof entry);
    if (!buffer_append(entries, &entry, sizeof entry, error)) return false;
    for (const XmlNode *node = entry.node->children; node; node = node->next) {
        Entry child = {.scope = scope_of_node(indexer, &entry, node), .level = entry.level + 1, .node = node};
        if (!add_entries(indexer, child, error)) return false;
    }
    return true;
}

/* Gives each region the number of its image. Returns false if an image bears on the results of others: because it
 * stays in them, is remarked on, or shares a region with them. */
static bool separate_images(const OmeLinks *links, const XmlNode *root) {
    for (const XmlNode *image = xml_child(root, "Image"); image; image = xml_next(image, "Image")) {
        if (ome_is_only_metadata(image) || ome_embeds_pixels(image)) return false;
        for (const XmlNode *link = xml_child(image, "ROIRef"); link; link = xml_next(link, "ROIRef")) {
            XmlNode *region = ome_links_target(links, link);
            if (!region) continue;
            if (!xml_is_named(region, "ROI") || (region->number != ANY && region->number != image->number))
                return false;
            region->number = image->number;
        }
    }
    return true;
}

static int by_scope(const void *a, const void *b) {
    return memcmp(&((const Entry *)a)->scope, &((const Entry *)b)->scope, sizeof(Scope));
}

static bool fill_index(OmeIndex *index, const Description *description, Error *error) {
    Indexer indexer = {.description = description, .index = index};
    bool ok =
        ome_parse(&index->tree, description_text(description), error) && ome_links_find(&indexer.links, &index->tree);
    indexer.has_scopes = ok && separate_images(&indexer.links, index->tree.root);
    ok = ok && add_entries(&indexer, (Entry){.scope = ALL_PLANES, .node = index->tree.root}, error);
    if (ok) qsort(index->entries.data, index->entries.size / sizeof(Entry), sizeof(Entry), by_scope);
    ome_links_free(&indexer.links);
    return ok;
}

/* Of threads that make the index at the same time, all use that of the first to finish. */
static const OmeIndex *index_of(Description *description, Error *error) {
    OmeIndex *present = atomic_load(&description->ome.index);
    if (present) return present;
    OmeIndex *index = allocate_zeroed(1, sizeof *index, error);
    if (index && fill_index(index, description, error) &&
        atomic_compare_exchange_strong(&description->ome.index, &present, index))
        return index;
    ome_index_free(index);
    return present;
}

static bool has_earlier_scope(const void *entry, const void *other) {
    return by_scope(entry, other) < 0;
}

static bool collect_scope(const OmeIndex *index, Scope scope, Buffer *found, Error *error) {
    const Entry *entries = (const Entry *)index->entries.data;
    size_t count = index->entries.size / sizeof *entries;
    Entry key = {.scope = scope};
    size_t first = sorted_count_before(entries, count, sizeof key, &key, has_earlier_scope);
    size_t end = first;
    while (end < count && !by_scope(&entries[end], &key)) end++;
    return end == first || buffer_append(found, &entries[first], (end - first) * sizeof key, error);
}

/* A plane is in the scopes that agree with it in some of their parts, and have ANY for the rest. */
static bool collect_plane(const OmeIndex *index, OmePlane plane, Buffer *found, Error *error) {
    for (int given = 0; given < 1 << SCOPE_PARTS; given++) {
        Scope scope = ALL_PLANES;
        for (int i = 0; i < SCOPE_PARTS; i++)
            if (given >> i & 1) scope.parts[i] = i == IMAGE ? plane.image : (int32_t)plane.at[i];
        if (!collect_scope(index, scope, found, error)) return false;
    }
    return true;
}

static int by_order(const void *a, const void *b) {
    return ((const Entry *)a)->order - ((const Entry *)b)->order;
}

/* A node's scope lies within its parent's, so the parent is among the entries too. */
static bool copy_entries(XmlTree *tree, Entry *entries, size_t count) {
    XmlNode **ends[XML_MOST_LEVELS + 2] = {&tree->root}; /* where the next node of each level is to be linked */
    qsort(entries, count, sizeof *entries, by_order);
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        XmlNode *copy = xml_copy_alone(tree, entry->node);
        if (!copy) return false;
        *ends[entry->level] = copy;
        ends[entry->level] = &copy->next;
        ends[entry->level + 1] = &copy->children;
    }
    return true;
}

bool ome_excerpt(Description *description, OmePlane plane, XmlTree *tree, Error *error) {
    *tree = (XmlTree){.error = error};
    const OmeIndex *index = index_of(description, error);
    Buffer found = {0};
    bool ok = index && collect_plane(index, plane, &found, error) &&
              copy_entries(tree, (Entry *)found.data, found.size / sizeof(Entry));
    buffer_free(&found);
    return ok;
}
