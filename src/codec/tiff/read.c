/* Reads TIFF and BigTIFF, page after page. */
#include "codec/tiff/read.h"

#include <stdlib.h>

#include "codec/codecs.h"
#include "codec/tiff/calibration/reader.h"
#include "codec/tiff/side_pictures.h"
#include "codec/tiff/tags.h"
#include "codec/wrapper.h"

/* A page's directory has at least its width, its height, and the places and sizes of its strips. */
enum { SMALLEST_DIRECTORY_BYTES = 54 };

typedef struct {
    Reader base;
    ReadOptions options;
    TiffFile file;
    IfdSource source;
    int64_t directory; /* the number of the present one, from 0 */
    TiffPage page;
    CalibrationReader calibration;
    int64_t hidden_frames;   /* that are still to come of a stack with one directory */
    Metadata frame_metadata; /* what those frames share */
} TiffReader;

static bool is_page(TIFF *tiff) {
    return !(tiff_long(tiff, TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

static void pass_over(TiffReader *self, SidePictures *passed) {
    side_pictures_add(passed, &self->source, (int64_t)TIFFCurrentDirOffset(self->file.tiff));
}

/* Moves to the next directory that is neither a smaller copy nor a mask. */
static bool find_page(TiffReader *self, SidePictures *passed, bool *found, Error *error) {
    TIFF *tiff = self->file.tiff;
    *found = false;
    while (!*found && !TIFFLastDirectory(tiff)) {
        tiff_listen(&self->file, false);
        if (!TIFFReadDirectory(tiff)) return tiff_fail(&self->file, error);
        self->directory++;
        *found = is_page(tiff);
        if (!*found) pass_over(self, passed);
    }
    return ifd_check(&self->source, error);
}

/* A file with nothing but a reduced picture was cut out of another, and that picture is its page. */
static bool find_first_page(TiffReader *self, SidePictures *passed, Error *error) {
    if (is_page(self->file.tiff)) return true;
    pass_over(self, passed);
    bool found;
    if (!find_page(self, passed, &found, error)) return false;
    if (found) return true;
    *passed = (SidePictures){0};
    self->directory = 0;
    return TIFFSetDirectory(self->file.tiff, 0) || tiff_fail(&self->file, error);
}

static void remark_on(const TiffReader *self, const SidePictures *pictures, Remarks *remarks) {
    side_pictures_remark(pictures, &self->base.shape, self->calibration.scientific, remarks);
}

static bool describe_page(TiffReader *self, Error *error) {
    Metadata *metadata = &self->base.metadata;
    self->base.shape = self->page.pixels.shape;
    self->base.depth = self->page.pixels.bits;
    self->base.held_bytes = self->page.held_bytes;
    metadata_free(metadata);
    return tiff_read_metadata(&self->file, &self->source, metadata, error) &&
           tiff_page_describe(&self->page, metadata, error) &&
           calibration_read(&self->calibration, self->file.tiff, &self->page.pixels, self->directory, metadata, error);
}

static int64_t frame_bytes(const TiffPage *page) {
    const TiffPixels *pixels = &page->pixels;
    return tiff_row_bytes(pixels, pixels->shape.width) * pixels->shape.height * pixels->planes;
}

/* Where a directory follows its pixels, or the file ends with them, another program has copied the description to a
 * single frame. */
static bool has_room_for_frames(const TiffReader *self, int64_t start) {
    int64_t room = self->file.input->size - start;
    return (int64_t)TIFFCurrentDirOffset(self->file.tiff) < start && room > frame_bytes(&self->page) + 1;
}

/* ImageJ gives a large stack one directory, and stores the frames after it, one after another. So does tifffile with
 * an array that it calls truncated. */
static bool count_hidden_frames(TiffReader *self, Error *error) {
    const Description *description = self->calibration.description;
    if (!description || self->calibration.place || description->pages < 2 || !self->page.chunks.joined) return true;
    TIFF *tiff = self->file.tiff;
    bool may_hide = description->kind == DESCRIPTION_IMAGEJ ? TIFFLastDirectory(tiff) : description->shaped.truncated;
    int64_t start = (int64_t)TIFFGetStrileOffset(tiff, 0);
    if (!may_hide || !has_room_for_frames(self, start)) return true;
    if (description->pages > (self->file.input->size - start) / frame_bytes(&self->page))
        return FAIL(error, "the file is cut short: it lacks frames of its %s stack",
                    description->kind == DESCRIPTION_IMAGEJ ? "ImageJ" : "tifffile");
    self->hidden_frames = description->pages - 1;
    metadata_free(&self->frame_metadata);
    return metadata_copy(&self->frame_metadata, &self->base.metadata, error);
}

static bool begin_page(TiffReader *self, Error *error) {
    tiff_page_close(&self->page);
    if (!tiff_page_open(&self->page, &self->file, &self->options, error) || !describe_page(self, error)) return false;
    SidePictures children = {0};
    side_pictures_add_children(&children, &self->source, &self->calibration.children);
    remark_on(self, &children, &self->base.metadata.remarks);
    return ifd_check(&self->source, error) && count_hidden_frames(self, error);
}

static bool tiff_rows(Reader *reader, const Band *band, Error *error) {
    return tiff_page_rows(&((TiffReader *)reader)->page, band, error);
}

/* The pictures that follow a page belong to it, but the remarks on them can only come with whatever is next. */
static bool next_directory(TiffReader *self, bool *found, Error *error) {
    SidePictures passed = {0};
    Remarks remarks = {0};
    if (!find_page(self, &passed, found, error)) return false;
    remark_on(self, &passed, &remarks);
    if (*found && !begin_page(self, error)) return false;
    remarks_merge(&self->base.metadata.remarks, &remarks);
    return true;
}

static bool tiff_next(Reader *reader, bool *found, Error *error) {
    TiffReader *self = (TiffReader *)reader;
    if (!self->hidden_frames) return next_directory(self, found, error);
    self->hidden_frames--;
    self->page.shift += frame_bytes(&self->page);
    *found = true;
    metadata_free(&reader->metadata);
    if (!metadata_copy(&reader->metadata, &self->frame_metadata, error)) return false;
    calibration_next_frame(&self->calibration, &reader->metadata);
    return true;
}

static void tiff_reader_close(Reader *reader) {
    TiffReader *self = (TiffReader *)reader;
    metadata_free(&self->frame_metadata);
    calibration_reader_free(&self->calibration);
    tiff_page_close(&self->page);
    tiff_close(&self->file);
    free(self);
}

static const ReaderMethods METHODS = {tiff_rows, tiff_next, tiff_reader_close};

static const TiffReader *unwrap(const Reader *reader) {
    while (reader->methods != &METHODS) reader = ((const Wrapper *)reader)->inner;
    return (const TiffReader *)reader;
}

const TiffPage *tiff_reader_page(const Reader *reader) {
    return &unwrap(reader)->page;
}

/* Directories that are no pages are counted too, since they are few. The chain of a damaged file may be a circle. */
int64_t tiff_reader_pages_left(const Reader *reader, int64_t most) {
    const TiffReader *self = unwrap(reader);
    int64_t count = self->hidden_frames;
    if (TIFFLastDirectory(self->file.tiff)) return min64(count, most);
    IfdSource source = self->source;
    int64_t directory = ifd_next(&source, (int64_t)TIFFCurrentDirOffset(self->file.tiff));
    int64_t room = self->file.input->size / SMALLEST_DIRECTORY_BYTES;
    for (count++; count < min64(most, room); count++) {
        directory = ifd_next(&source, directory);
        if (!directory) break;
    }
    return min64(count, most);
}

static bool begin_file(TiffReader *self, Error *error) {
    const Vendor **vendor = &self->calibration.vendor;
    self->source = ifd_source(self->file.input);
    self->calibration.source = &self->source;
    self->calibration.file_name = self->options.file_name;
    SidePictures passed = {0};
    if (!tiff_check_kind(self->file.input, error) || !vendor_find_by_tag(&self->source, vendor, error) ||
        !tiff_open(&self->file, error) || !vendor_find_by_text(self->file.tiff, vendor, error) ||
        !find_first_page(self, &passed, error) || !begin_page(self, error))
        return false;
    remark_on(self, &passed, &self->base.metadata.remarks);
    return true;
}

Reader *tiff_reader_open(Input *input, Format format, const ReadOptions *options, Error *error) {
    TiffReader *self = allocate(sizeof *self, error);
    if (!self) return NULL;
    *self = (TiffReader){.base = {.methods = &METHODS, .format = format}, .options = *options, .file.input = input};
    if (begin_file(self, error)) return &self->base;
    reader_close(&self->base);
    return NULL;
}
