/* Writes TIFF. Each band is a strip. The header points past them all, so an output that cannot seek gets the file from
 * a temporary one once it is whole. */
#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "codec/codecs.h"
#include "codec/tiff/compress.h"
#include "codec/tiff/directories.h"
#include "codec/tiff/tags.h"

enum { COPY_BYTES = 1 << 20 };

typedef struct {
    Writer base;
    Output spool;
    Directories directories;
    Buffer offsets, sizes; /* of the page's strips, each a uint64_t */
} TiffWriter;

static bool add_short(Directories *all, uint16_t tag, int value, Error *error) {
    return directory_add(all, tag, TIFF_SHORT, 1, &(uint16_t){(uint16_t)value}, error);
}

static bool add_long(Directories *all, uint16_t tag, int64_t value, Error *error) {
    return directory_add(all, tag, TIFF_LONG, 1, &(uint32_t){(uint32_t)value}, error);
}

static bool add_ratio(Directories *all, uint16_t tag, double value, Error *error) {
    uint32_t denominator = value == floor(value) ? 1 : 1000000;
    while (denominator > 1 && value * denominator > INT32_MAX) denominator /= 10;
    uint32_t ratio[] = {(uint32_t)fmin(round(value * denominator), UINT32_MAX), denominator};
    return directory_add(all, tag, TIFF_RATIONAL, 1, ratio, error);
}

/* Takes 32 bits for each unless the file has already outgrown them, and empties the list. */
static bool add_strip_list(Directories *all, uint16_t tag, Buffer *list, Error *error) {
    size_t count = list->size / sizeof(uint64_t);
    bool wide = all->output->size > UINT32_MAX;
    for (size_t i = 0; !wide && i < count; i++)
        memcpy(list->data + 4 * i, &(uint32_t){(uint32_t)((uint64_t *)list->data)[i]}, 4);
    list->size = 0;
    return directory_add(all, tag, wide ? TIFF_LONG8 : TIFF_LONG, count, list->data, error);
}

static bool add_pixels(TiffWriter *self, Error *error) {
    Directories *all = &self->directories;
    const Shape *shape = &self->base.page.shape;
    uint16_t bits = shape->bilevel ? 1 : (uint16_t)(8 * sample_bytes(shape));
    int photometric = shape->bilevel        ? PHOTOMETRIC_MINISWHITE
                      : shape->channels < 3 ? PHOTOMETRIC_MINISBLACK
                                            : PHOTOMETRIC_RGB;
    return add_long(all, TIFFTAG_IMAGEWIDTH, shape->width, error) &&
           add_long(all, TIFFTAG_IMAGELENGTH, shape->height, error) &&
           directory_add(all, TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, (size_t)shape->channels,
                         (uint16_t[]){bits, bits, bits, bits}, error) &&
           add_short(all, TIFFTAG_SAMPLESPERPIXEL, shape->channels, error) &&
           add_short(all, TIFFTAG_PHOTOMETRIC, photometric, error) &&
           add_short(all, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG, error) &&
           (!has_alpha(shape) || add_short(all, TIFFTAG_EXTRASAMPLES, EXTRASAMPLE_UNASSALPHA, error)) &&
           add_short(all, TIFFTAG_COMPRESSION, shape->bilevel ? COMPRESSION_CCITTFAX4 : COMPRESSION_ADOBE_DEFLATE,
                     error) &&
           (shape->bilevel || add_short(all, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL, error)) &&
           add_long(all, TIFFTAG_ROWSPERSTRIP, min64(self->base.page.band_rows, shape->height), error) &&
           add_strip_list(all, TIFFTAG_STRIPOFFSETS, &self->offsets, error) &&
           add_strip_list(all, TIFFTAG_STRIPBYTECOUNTS, &self->sizes, error);
}

static bool add_metadata(Directories *all, const Metadata *metadata, Error *error) {
    const char *xmp = metadata_find_text(metadata, XMP_KEY);
    return (metadata->x_dpi == 0 ||
            (add_ratio(all, TIFFTAG_XRESOLUTION, metadata->x_dpi, error) &&
             add_ratio(all, TIFFTAG_YRESOLUTION, metadata->y_dpi, error) &&
             add_short(all, TIFFTAG_RESOLUTIONUNIT, metadata->aspect_only ? RESUNIT_NONE : RESUNIT_INCH, error))) &&
           directory_add(all, TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, metadata->profile.size, metadata->profile.data,
                         error) &&
           directory_add(all, TIFFTAG_RICHTIFFIPTC, TIFF_UNDEFINED, metadata->iptc.size, metadata->iptc.data, error) &&
           (!xmp || directory_add(all, TIFFTAG_XMLPACKET, TIFF_BYTE, strlen(xmp), xmp, error));
}

/* Takes NULL too. EXIF numbers its types as TIFF does. */
static bool add_exif_entry(Directories *all, const ExifEntry *entry, Error *error) {
    return !entry ||
           directory_add(all, (uint16_t)entry->tag, (TIFFDataType)entry->format, entry->components, entry->data, error);
}

/* `number` stays 0 if it has no entries. */
static bool write_exif_directory(Directories *all, const ExifContent *content, uint32_t *number, Error *error) {
    for (unsigned i = 0; i < content->count; i++)
        if (!add_exif_entry(all, content->entries[i], error)) return false;
    return !content->count || directory_end(all, false, number, error);
}

/* Writes EXIF's own directories, and then begins the page's with what belongs there. */
static bool add_exif(Directories *all, ExifData *data, Error *error) {
    uint32_t exif = 0, gps = 0;
    exif_data_set_byte_order(data, BYTE_ORDER == BIG_ENDIAN ? EXIF_BYTE_ORDER_MOTOROLA : EXIF_BYTE_ORDER_INTEL);
    bool ok = write_exif_directory(all, data->ifd[EXIF_IFD_EXIF], &exif, error) &&
              write_exif_directory(all, data->ifd[EXIF_IFD_GPS], &gps, error) &&
              (!exif || directory_link(all, TIFFTAG_EXIFIFD, exif, error)) &&
              (!gps || directory_link(all, TIFFTAG_GPSIFD, gps, error));
    for (size_t i = 0; ok && i < COUNT_OF(TEXT_TAGS); i++)
        ok = add_exif_entry(all, exif_content_get_entry(data->ifd[EXIF_IFD_0], TEXT_TAGS[i].tag), error);
    for (size_t i = 0; ok && i < COUNT_OF(CAMERA_TAGS); i++)
        ok = add_exif_entry(all, exif_content_get_entry(data->ifd[EXIF_IFD_0], CAMERA_TAGS[i]), error);
    return ok;
}

/* TIFF has no place for a comment but the description. */
static bool end_page(TiffWriter *self, Error *error) {
    const Metadata *metadata = self->base.page.metadata;
    Directories *all = &self->directories;
    ExifData *data = exif_with_texts(metadata, error);
    uint32_t number;
    bool ok = data &&
              exif_add_string(data, EXIF_TAG_IMAGE_DESCRIPTION, metadata_find_text(metadata, "Comment"), error) &&
              add_exif(all, data, error) && add_pixels(self, error) && add_metadata(all, metadata, error) &&
              directory_end(all, true, &number, error);
    exif_data_unref(data);
    return ok;
}

static bool tiff_page(Writer *writer, Error *error) {
    TiffWriter *self = (TiffWriter *)writer;
    if (writer->pages > 1) return true;
    if (!writer->output->seekable && !output_temporary(&self->spool, error)) return false;
    self->directories.output = writer->output->seekable ? writer->output : &self->spool;
    return output_write(self->directories.output, (uint8_t[TIFF_HEADER_BYTES]){0}, TIFF_HEADER_BYTES, error);
}

static bool tiff_encode(const Writer *writer, const Band *band, Piece *piece, Error *error) {
    return tiff_compress(&writer->page.shape, band, writer->options.small, piece, error);
}

static bool tiff_put(Writer *writer, const Band *band, const Piece *piece, Error *error) {
    TiffWriter *self = (TiffWriter *)writer;
    Output *output = self->directories.output;
    return buffer_append(&self->offsets, &(uint64_t){(uint64_t)output->size}, sizeof(uint64_t), error) &&
           buffer_append(&self->sizes, &(uint64_t){piece->bytes.size}, sizeof(uint64_t), error) &&
           output_write(output, piece->bytes.data, piece->bytes.size, error) &&
           (band->rows.bottom < writer->page.shape.height || end_page(self, error));
}

static bool copy_spool(TiffWriter *self, Error *error) {
    Input spool;
    Bytes bytes = {0};
    bool ok = input_from_fd(&spool, self->spool.fd, error);
    for (int64_t offset = 0; ok && offset < spool.size; offset += (int64_t)bytes.size)
        ok = input_view(&spool, offset, COPY_BYTES, &bytes, error) &&
             output_write(self->base.output, bytes.data, bytes.size, error);
    input_close(&spool);
    return ok;
}

static bool tiff_finish(Writer *writer, Error *error) {
    TiffWriter *self = (TiffWriter *)writer;
    return directories_write(&self->directories, error) && (writer->output->seekable || copy_spool(self, error));
}

static void tiff_writer_close(Writer *writer) {
    TiffWriter *self = (TiffWriter *)writer;
    if (self->directories.output == &self->spool) close(self->spool.fd);
    directories_free(&self->directories);
    buffer_free(&self->offsets);
    buffer_free(&self->sizes);
    free(self);
}

Writer *tiff_writer_create(Error *error) {
    static const WriterMethods METHODS = {tiff_page, tiff_encode, tiff_put, tiff_finish, tiff_writer_close};
    Writer *writer = allocate_zeroed(1, sizeof(TiffWriter), error);
    if (writer) writer->methods = &METHODS;
    return writer;
}
