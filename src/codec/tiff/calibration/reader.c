#include "codec/tiff/calibration/reader.h"

#include <assert.h>
#include <string.h>

#include "codec/tiff/calibration/imagej.h"
#include "codec/tiff/calibration/ome.h"
#include "codec/tiff/calibration/page.h"
#include "codec/tiff/calibration/recognise.h"
#include "codec/tiff/calibration/shaped.h"
#include "codec/tiff/calibration/survey.h"

/* The page that is being read. */
typedef struct {
    TIFF *tiff;
    const TiffPixels *pixels;
    Metadata *metadata;
    Survey survey;
} Present;

static int stored_samples(TIFF *tiff) {
    return tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
}

/* Sets `is_true` unless the description is of some other page. */
static bool interpret(const CalibrationReader *reader, const Present *page, Description *description, bool *is_true,
                      Error *error) {
    const Shape *shape = &page->pixels->shape;
    int samples = stored_samples(page->tiff);
    *is_true = true;
    if (description->kind == DESCRIPTION_OME)
        return ome_read(description, samples, reader->file_name, &page->metadata->remarks, error);
    if (description->kind == DESCRIPTION_IMAGEJ) {
        imagej_read(description);
    } else {
        bool planar = tiff_short(page->tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
        *is_true = shaped_read(description, shape->width, shape->height, samples, planar);
    }
    return true;
}

/* OME and ImageJ describe the whole file in its first page, and whatever other pages or a second description say of it
 * is a copy. tifffile describes each array in its first page. Sets `used` unless the text is to stay a plain one. */
static bool take_description(CalibrationReader *reader, const Present *page, const char *text, bool *used,
                             Error *error) {
    DescriptionKind kind = description_kind(text);
    bool covers_file = reader->description && reader->description->kind != DESCRIPTION_SHAPED;
    *used = kind != DESCRIPTION_PLAIN && covers_file;
    if (kind == DESCRIPTION_PLAIN || covers_file || (kind != DESCRIPTION_SHAPED && reader->has_read_a_page))
        return true;
    Buffer copy = {0};
    if (!buffer_append(&copy, text, strlen(text) + 1, error)) return false;
    Description *description = description_create(kind, &copy, error);
    bool ok = description && interpret(reader, page, description, used, error);
    if (ok && *used) {
        description_release(reader->description);
        reader->description = description_share(description);
        reader->place = 0;
    }
    description_release(description);
    return ok;
}

/* tifffile writes its own description after the user's, and Micro-Manager ImageJ's after OME's. */
static bool take_second_description(CalibrationReader *reader, const Present *page, Error *error) {
    Buffer text = {0};
    bool used = false;
    bool ok = ifd_append_stored(reader->source, &page->survey.second_description, &text, error) &&
              buffer_append(&text, "", 1, error) && take_description(reader, page, (char *)text.data, &used, error);
    if (ok && !used && *text.data) remarks_omit_metadata(&page->metadata->remarks, "its second description");
    buffer_free(&text);
    return ok;
}

static bool take_imagej_blocks(CalibrationReader *reader, const Present *page, Error *error) {
    const Survey *survey = &page->survey;
    Description *description = reader->has_read_a_page ? NULL : reader->description;
    if (description &&
        !imagej_read_blocks(description, reader->source, &survey->imagej_sizes, &survey->imagej_blocks, error))
        return false;
    /* Micro-Manager repeats them on later pages, where ImageJ does not look. */
    if (!reader->description || !reader->description->imagej.blocks.size)
        remarks_omit_content(&page->metadata->remarks, "its ImageJ labels and regions");
    return true;
}

static bool follow_descriptions(CalibrationReader *reader, const Present *page, Error *error) {
    reader->place++;
    if (reader->description && reader->description->kind == DESCRIPTION_SHAPED &&
        reader->place >= reader->description->pages) {
        description_release(reader->description);
        reader->description = NULL;
    }
    const char *text = NULL;
    TIFFGetField(page->tiff, TIFFTAG_IMAGEDESCRIPTION, &text);
    bool used = false;
    if (text && !take_description(reader, page, text, &used, error)) return false;
    if (used) metadata_remove_text(page->metadata, "Description");
    if (page->survey.second_description.size && !take_second_description(reader, page, error)) return false;
    return !page->survey.imagej_blocks.count || take_imagej_blocks(reader, page, error);
}

static StackPlace place_in_stack(const CalibrationReader *reader) {
    const Description *description = reader->description;
    if (description && description->kind == DESCRIPTION_IMAGEJ && reader->place < description->pages) {
        int64_t channel = reader->place / description->imagej.channel_step % description->imagej.channels;
        bool alone = description->pages == 1;
        return (StackPlace){.in_stack = true,
                            .alone = alone,
                            .is_whole_channel = !alone && description->pages == description->imagej.channels,
                            .channel = (int)channel};
    }
    if (!description || description->kind != DESCRIPTION_OME) return (StackPlace){0};
    if (!ome_has_planes(description)) return (StackPlace){.in_stack = true};
    OmePlane plane = ome_plane_in(description, reader->directory);
    if (plane.image < 0) return (StackPlace){0};
    const int64_t *sizes = ome_image(description, plane.image)->sizes;
    bool has_only_channels = sizes[OME_Z] == 1 && sizes[OME_T] == 1;
    bool alone = has_only_channels && sizes[OME_C] == 1;
    return (StackPlace){.in_stack = true,
                        .alone = alone,
                        .is_whole_channel = !alone && has_only_channels && ome_image_count(description) == 1,
                        .series = plane.image,
                        .channel = (int)plane.at[OME_C]};
}

/* Reading may stretch, invert or convert the samples, and then they no longer are what the tags tell of. */
static Change change_on_reading(const Present *page) {
    const TiffPixels *pixels = page->pixels;
    Change change = {.from = pixels->shape, .to = pixels->shape, .to_source = {.xx = 1, .yy = 1}, .channel = -1};
    if (pixels->meaning != MEANS_ITSELF || pixels->associated || (pixels->bits < 8 && !pixels->shape.indexed))
        change.values = VALUES_REMAPPED;
    int samples = stored_samples(page->tiff);
    if (samples != change.from.channels)
        change.from = (Shape){.width = change.to.width, .height = change.to.height, .channels = samples};
    return change;
}

/* Without a unit, ImageJ ignores a resolution that is missing or 1; with one, it takes a missing one for 1. */
static StoredResolution imagej_resolution(const CalibrationReader *reader, const Survey *survey) {
    StoredResolution resolution = {ifd_number(reader->source, &survey->x_resolution, 0),
                                   ifd_number(reader->source, &survey->y_resolution, 0),
                                   (int)ifd_integer(reader->source, &survey->resolution_unit, 0)};
    if (resolution.x == 0) resolution.x = 1;
    if (resolution.y == 0) resolution.y = 1;
    bool says_nothing = resolution.x == 1 && resolution.y == 1 && !reader->description->imagej.has_unit;
    return says_nothing ? (StoredResolution){0} : resolution;
}

static bool attach_calibration(const CalibrationReader *reader, Present *page, Error *error) {
    Calibration *calibration = allocate(sizeof *calibration, error);
    if (!calibration) return false;
    DescriptionKind kind = reader->description ? reader->description->kind : DESCRIPTION_PLAIN;
    *calibration = (Calibration){.scientific = reader->scientific,
                                 .tags = page->survey.kept,
                                 .description = description_share(reader->description),
                                 .place = kind == DESCRIPTION_OME ? reader->directory : reader->place,
                                 .change = change_on_reading(page)};
    page->survey.kept = (KeptTags){0};
    page->metadata->calibration = calibration;
    if (kind == DESCRIPTION_IMAGEJ) calibration->resolution = imagej_resolution(reader, &page->survey);
    return ifd_check(reader->source, error);
}

bool calibration_read(CalibrationReader *reader, TIFF *tiff, const TiffPixels *pixels, int64_t directory,
                      Metadata *metadata, Error *error) {
    Present page = {.tiff = tiff, .pixels = pixels, .metadata = metadata};
    reader->directory = directory;
    if (reader->vendor) vendor_amend(reader->vendor, metadata);
    int64_t offset = (int64_t)TIFFCurrentDirOffset(tiff);
    bool ok = survey_directory(reader->source, offset, &page.survey, &metadata->remarks, error) &&
              follow_descriptions(reader, &page, error);
    reader->has_read_a_page = true;
    reader->children = page.survey.children;
    reader->scientific |= reader->description || reader->vendor || page.survey.is_geographic;
    metadata->stack = place_in_stack(reader);
    if (ok && (reader->scientific || page.survey.kept.array.size)) ok = attach_calibration(reader, &page, error);
    kept_free(&page.survey.kept);
    return ok;
}

void calibration_next_frame(CalibrationReader *reader, Metadata *metadata) {
    assert(reader->description && reader->description->kind != DESCRIPTION_OME);
    reader->place++;
    metadata->calibration->place = reader->place;
    metadata->stack = place_in_stack(reader);
}

void calibration_reader_free(CalibrationReader *reader) {
    description_release(reader->description);
    reader->description = NULL;
}
