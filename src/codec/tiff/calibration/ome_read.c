#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "codec/tiff/calibration/ome.h"
#include "codec/tiff/calibration/xml_tree.h"

/* Directories that hold consecutive planes of an image. */
typedef struct {
    int64_t directory, count;
    int image;
    int64_t first_plane;
} PlaneRange;

/* The file that a TiffData element names in its UUID child. */
typedef struct {
    const char *uuid, *name;
} FileIdentity;

bool ome_recognise(const char *text) {
    if (!strstr(text, "openmicroscopy.org") && !strstr(text, "<Pixels ")) return false;
    for (const char *name = strstr(text, "OME"); name; name = strstr(name + 1, "OME"))
        if (name > text && strchr("<:", name[-1]) && name[3] && strchr("> \t\r\n", name[3]))
            return text[strspn(text, " \t\r\n\xEF\xBB\xBF")] == '<';
    return false;
}

static XmlNode *first_tiff_data(const XmlNode *image) {
    const XmlNode *pixels = xml_child(image, "Pixels");
    return pixels ? xml_child(pixels, "TiffData") : NULL;
}

/* Returns false if the element names no file, and so means the one that it is in. */
static bool named_file(const XmlNode *tiff_data, FileIdentity *file) {
    const XmlNode *uuid = xml_child(tiff_data, "UUID");
    if (!uuid) return false;
    const char *name = xml_get(uuid, "FileName");
    *file = (FileIdentity){xml_text(uuid), name ? name : ""};
    return true;
}

static bool same_file(FileIdentity a, FileIdentity b) {
    return a.uuid && b.uuid && !strcmp(a.uuid, b.uuid) && !strcmp(a.name, b.name);
}

/* A file knows itself by the root's UUID, which outlasts renaming. Micro-Manager writes none, which leaves the name;
 * and where only one file is named at all, it is this one. All zeros if there is no telling. */
static FileIdentity find_own_file(const XmlNode *root, const char *file_name) {
    const char *uuid = xml_get(root, "UUID");
    FileIdentity best = {0};
    int best_score = -1;
    bool several = false;
    for (const XmlNode *image = xml_child(root, "Image"); image; image = xml_next(image, "Image"))
        for (const XmlNode *data = first_tiff_data(image); data; data = xml_next(data, "TiffData")) {
            FileIdentity file;
            if (!named_file(data, &file)) {
                several = true;
                continue;
            }
            several |= best.uuid && !same_file(best, file);
            int score = 2 * (uuid && !strcmp(uuid, file.uuid)) + (file_name && !strcmp(file_name, basename(file.name)));
            if (score <= best_score) continue;
            best = file;
            best_score = score;
        }
    return best_score > 0 || !several ? best : (FileIdentity){0};
}

static void read_order(const char *letters, int order[OME_AXES]) {
    bool valid = letters && strlen(letters) == strlen("XYZCT");
    for (int axis = 0; valid && axis < OME_AXES; axis++) valid = strchr(letters + 2, OME_AXIS_LETTERS[axis]) != NULL;
    for (int axis = 0; axis < OME_AXES; axis++)
        order[valid ? strchr(letters + 2, OME_AXIS_LETTERS[axis]) - (letters + 2) : axis] = axis;
}

/* SizeC counts samples, but planes are counted in channels. Some writers give an RGB page three channels of one. */
static int64_t count_channels(const XmlNode *pixels, int page_samples, bool is_only_image) {
    int64_t size = parse_count(xml_get(pixels, "SizeC"), 1);
    const XmlNode *channel = xml_child(pixels, "Channel");
    int64_t samples = channel ? parse_count(xml_get(channel, "SamplesPerPixel"), 0) : 0;
    if (!samples || is_only_image) samples = page_samples;
    return size % samples ? size : size / samples;
}

static OmeImage read_image(const XmlNode *pixels, int page_samples, bool is_only_image) {
    OmeImage image = {0};
    read_order(xml_get(pixels, "DimensionOrder"), image.order);
    image.sizes[OME_Z] = max64(parse_count(xml_get(pixels, "SizeZ"), 1), 1);
    image.sizes[OME_C] = max64(count_channels(pixels, page_samples, is_only_image), 1);
    image.sizes[OME_T] = max64(parse_count(xml_get(pixels, "SizeT"), 1), 1);
    return image;
}

/* 0 if there are too many to be true. */
static int64_t count_planes(const OmeImage *image) {
    double planes = (double)image->sizes[OME_Z] * (double)image->sizes[OME_C] * (double)image->sizes[OME_T];
    return planes <= UINT32_MAX ? (int64_t)planes : 0;
}

int64_t ome_plane_number(const OmeImage *image, const int64_t at[OME_AXES]) {
    int64_t number = 0;
    for (int i = OME_AXES - 1; i >= 0; i--) number = number * image->sizes[image->order[i]] + at[image->order[i]];
    return number;
}

/* Without a count, an element that names a directory means that one alone, and any other all that are left. */
static PlaneRange read_run(const XmlNode *data, const OmeImage *image) {
    static const char *const FIRSTS[OME_AXES] = {"FirstZ", "FirstC", "FirstT"};
    int64_t at[OME_AXES];
    for (int axis = 0; axis < OME_AXES; axis++) {
        at[axis] = parse_count(xml_get(data, FIRSTS[axis]), 0);
        if (at[axis] >= image->sizes[axis]) return (PlaneRange){0};
    }
    PlaneRange run = {.directory = parse_count(xml_get(data, "IFD"), 0), .first_plane = ome_plane_number(image, at)};
    int64_t left = count_planes(image) - run.first_plane;
    int64_t count = parse_count(xml_get(data, "NumPlanes"), xml_get(data, "IFD") ? 1 : left);
    run.count = min64(parse_count(xml_get(data, "PlaneCount"), count), left);
    return run;
}

static bool add_run(Description *description, OmeImage *image, PlaneRange run, Error *error) {
    run.image = (int)ome_image_count(description);
    image->own_planes += run.count;
    return !run.count || buffer_append(&description->ome.runs, &run, sizeof run, error);
}

static bool add_runs(Description *description, OmeImage *image, const XmlNode *pixels, FileIdentity own, Error *error) {
    for (const XmlNode *data = xml_child(pixels, "TiffData"); data; data = xml_next(data, "TiffData")) {
        FileIdentity file;
        if (named_file(data, &file) && !same_file(file, own))
            image->is_spread = true;
        else if (!add_run(description, image, read_run(data, image), error))
            return false;
    }
    return true;
}

static bool has_tiff_data(const XmlNode *root) {
    for (const XmlNode *image = xml_child(root, "Image"); image; image = xml_next(image, "Image"))
        if (first_tiff_data(image)) return true;
    return false;
}

static int by_directory(const void *first, const void *second) {
    const PlaneRange *a = first;
    const PlaneRange *b = second;
    if (a->directory != b->directory) return a->directory < b->directory ? -1 : 1;
    /* Of runs that claim the same directory, the last in this order gets it. */
    if (a->image != b->image) return a->image > b->image ? -1 : 1;
    if (a->count != b->count) return a->count < b->count ? -1 : 1;
    return (a->first_plane < b->first_plane) - (a->first_plane > b->first_plane);
}

/* Where no TiffData says otherwise, the images' planes follow one another. */
static bool read_images(Description *description, const XmlNode *root, int samples, const char *file_name,
                        bool *is_spread, Error *error) {
    FileIdentity own = find_own_file(root, file_name);
    bool in_order = !has_tiff_data(root);
    const XmlNode *first = xml_child(root, "Image");
    bool is_only_image = first && !xml_next(first, "Image");
    int64_t directory = 0;
    for (const XmlNode *element = first; element; element = xml_next(element, "Image")) {
        const XmlNode *pixels = xml_child(element, "Pixels");
        OmeImage image = pixels ? read_image(pixels, samples, is_only_image) : (OmeImage){0};
        PlaneRange all = {.directory = directory, .count = count_planes(&image)};
        directory += all.count;
        if (all.count && in_order && !add_run(description, &image, all, error)) return false;
        if (all.count && !add_runs(description, &image, pixels, own, error)) return false;
        *is_spread |= image.is_spread;
        if (!buffer_append(&description->ome.images, &image, sizeof image, error)) return false;
    }
    Buffer *runs = &description->ome.runs;
    if (runs->size) qsort(runs->data, runs->size / sizeof(PlaneRange), sizeof(PlaneRange), by_directory);
    return true;
}

bool ome_read(Description *description, int samples, const char *file_name, Remarks *remarks, Error *error) {
    XmlTree tree;
    bool ok = xml_parse(&tree, description_text(description), error);
    bool is_ome = ok && tree.root && xml_is_named(tree.root, "OME");
    bool binary_only = is_ome && xml_child(tree.root, "BinaryOnly");
    bool is_spread = binary_only;
    if (is_ome) ok = read_images(description, tree.root, samples, file_name, &is_spread, error);
    xml_free(&tree);
    if (!ok) return false;

    if (is_spread) remarks_omit_content(remarks, "its place in an OME set of several files");
    if (ome_has_planes(description)) return true;
    const char *cause = binary_only ? "its OME description is in another file"
                        : is_spread ? "its OME description does not say which file of the set it is"
                                    : "its OME description is damaged";
    remarks_warn(remarks, "%s, so its axes and units are unknown; its pages are taken for one channel over time",
                 cause);
    if (!is_spread) remarks_omit_metadata(remarks, "its damaged OME description");
    return true;
}

static bool starts_by(const void *run, const void *directory) {
    return ((const PlaneRange *)run)->directory <= *(const int64_t *)directory;
}

OmePlane ome_plane_in(const Description *description, int64_t directory) {
    const PlaneRange *runs = (const PlaneRange *)description->ome.runs.data;
    size_t count = description->ome.runs.size / sizeof *runs;
    size_t started = sorted_count_before(runs, count, sizeof *runs, &directory, starts_by);
    const PlaneRange *run = started ? &runs[started - 1] : NULL;
    if (!run || directory >= run->directory + run->count) return (OmePlane){.image = -1};
    const OmeImage *image = ome_image(description, run->image);
    OmePlane plane = {.image = run->image};
    int64_t number = run->first_plane + directory - run->directory;
    for (int i = 0; i < OME_AXES; i++) {
        int axis = image->order[i];
        plane.at[axis] = number % image->sizes[axis];
        number /= image->sizes[axis];
    }
    return plane;
}
