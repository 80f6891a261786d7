#include "codec/exif.h"

#include <libexif/exif-utils.h>
#include <math.h>
#include <stdlib.h>

#include "codec/bytes.h"

enum { PREFIX_BYTES = sizeof EXIF_PREFIX - 1, UNIT_NONE = 1, UNIT_INCH = 2, UNIT_CENTIMETRE = 3 };

/* libexif drops the tags that it does not know. These it knows, but they hold pictures or other blocks that do, or
 * describe how the old pixels were stored. A maker note's layout is private, so it cannot be cleared of previews. */
static const ExifTag DROPPED[] = {
    EXIF_TAG_MAKER_NOTE,      EXIF_TAG_IMAGE_RESOURCES,   EXIF_TAG_XML_PACKET,
    EXIF_TAG_IPTC_NAA,        EXIF_TAG_SUB_IFDS,          EXIF_TAG_INTER_COLOR_PROFILE,
    EXIF_TAG_STRIP_OFFSETS,   EXIF_TAG_STRIP_BYTE_COUNTS, EXIF_TAG_ROWS_PER_STRIP,
    EXIF_TAG_BITS_PER_SAMPLE, EXIF_TAG_SAMPLES_PER_PIXEL, EXIF_TAG_PHOTOMETRIC_INTERPRETATION,
    EXIF_TAG_COMPRESSION,     EXIF_TAG_FILL_ORDER,        EXIF_TAG_PLANAR_CONFIGURATION,
    EXIF_TAG_JPEG_PROC,       EXIF_TAG_NEW_SUBFILE_TYPE,  EXIF_TAG_YCBCR_SUB_SAMPLING,
};

const TextTag TEXT_TAGS[5] = {{"Title", EXIF_TAG_DOCUMENT_NAME},
                              {"Description", EXIF_TAG_IMAGE_DESCRIPTION},
                              {"Software", EXIF_TAG_SOFTWARE},
                              {"Author", EXIF_TAG_ARTIST},
                              {"Copyright", EXIF_TAG_COPYRIGHT}};

static bool out_of_memory(Error *error) {
    return FAIL(error, "out of memory (EXIF)");
}

/* libexif goes on without an entry that it has no memory for, and its allocator takes no context. So a failure is noted
 * here; a block is parsed, edited and saved on one thread. */
static _Thread_local bool starved;

static void *noted(void *block, ExifLong size) {
    starved |= size && !block;
    return block;
}

static void *allocate_noted(ExifLong size) {
    return noted(calloc(size, 1), size);
}

static void *reallocate_noted(void *block, ExifLong size) {
    return noted(realloc(block, size), size);
}

ExifData *exif_parse(Bytes block, Error *error) {
    if (bytes_start_with(block, LITERAL(EXIF_PREFIX))) block = bytes_after(block, PREFIX_BYTES);
    starved = false;
    Buffer prefixed = {0};
    ExifMem *allocator = exif_mem_new(allocate_noted, reallocate_noted, free);
    ExifData *data = allocator ? exif_data_new_mem(allocator) : NULL;
    exif_mem_unref(allocator);
    bool ready = data && buffer_append(&prefixed, EXIF_PREFIX, PREFIX_BYTES, error) &&
                 buffer_append(&prefixed, block.data, block.size, error);
    if (ready) {
        exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION); /* which would invent entries */
        exif_data_load_data(data, prefixed.data, (unsigned)prefixed.size);
    }
    buffer_free(&prefixed);
    if (ready && !starved) return data;
    exif_data_unref(data);
    out_of_memory(error);
    return NULL;
}

bool exif_save(ExifData *data, Buffer *block, Error *error) {
    unsigned entries = 0, size = 0;
    unsigned char *saved = NULL;
    for (int ifd = 0; ifd < EXIF_IFD_COUNT; ifd++) entries += data->ifd[ifd]->count;
    block->size = 0;
    if (!entries) return true;
    exif_data_save_data(data, &saved, &size);
    bool ok = !starved && size > PREFIX_BYTES ? buffer_append(block, saved + PREFIX_BYTES, size - PREFIX_BYTES, error)
                                              : out_of_memory(error);
    free(saved);
    return ok;
}

/* Replaces the metadata's block, and releases `data`. */
static bool store(Metadata *metadata, ExifData *data, Error *error) {
    bool ok = exif_save(data, &metadata->exif, error);
    exif_data_unref(data);
    return ok;
}

bool exif_add(ExifData *data, ExifIfd ifd, ExifTag tag, ExifFormat format, Bytes values, Error *error) {
    if (exif_content_get_entry(data->ifd[ifd], tag)) return true;
    ExifEntry *entry = exif_entry_new();
    if (entry && (entry->data = malloc(values.size))) {
        memcpy(entry->data, values.data, values.size);
        entry->tag = tag;
        entry->format = format;
        entry->size = (unsigned)values.size;
        entry->components = values.size / exif_format_get_size(format);
        exif_content_add_entry(data->ifd[ifd], entry);
    }
    exif_entry_unref(entry);
    return exif_content_get_entry(data->ifd[ifd], tag) || out_of_memory(error);
}

bool exif_add_string(ExifData *data, ExifTag tag, const char *value, Error *error) {
    return !value || exif_add(data, EXIF_IFD_0, tag, EXIF_FORMAT_ASCII,
                              (Bytes){(const uint8_t *)value, strlen(value) + 1}, error);
}

ExifData *exif_with_texts(const Metadata *metadata, Error *error) {
    ExifData *data = exif_parse((Bytes){metadata->exif.data, metadata->exif.size}, error);
    for (size_t i = 0; data && i < COUNT_OF(TEXT_TAGS); i++)
        if (!exif_add_string(data, TEXT_TAGS[i].tag, metadata_find_text(metadata, TEXT_TAGS[i].key), error)) {
            exif_data_unref(data);
            return NULL;
        }
    return data;
}

/* The entry, if it holds one value. */
static ExifEntry *find(ExifData *data, ExifIfd ifd, ExifTag tag) {
    ExifEntry *entry = exif_content_get_entry(data->ifd[ifd], tag);
    return entry && entry->data && entry->components == 1 ? entry : NULL;
}

/* 0 if there is none. */
static double get_number(ExifData *data, ExifTag tag) {
    const ExifEntry *entry = find(data, EXIF_IFD_0, tag);
    ExifByteOrder order = exif_data_get_byte_order(data);
    if (!entry) return 0;
    if (entry->format == EXIF_FORMAT_SHORT) return exif_get_short(entry->data, order);
    if (entry->format == EXIF_FORMAT_LONG) return exif_get_long(entry->data, order);
    if (entry->format != EXIF_FORMAT_RATIONAL) return 0;
    ExifRational ratio = exif_get_rational(entry->data, order);
    return ratio.denominator ? (double)ratio.numerator / ratio.denominator : 0;
}

/* Changes an entry if there is one, and removes it if its type cannot hold the value. */
static void set_number(ExifData *data, ExifIfd ifd, ExifTag tag, double value) {
    ExifEntry *entry = find(data, ifd, tag);
    ExifByteOrder order = exif_data_get_byte_order(data);
    ExifFormat format = entry && value > 0 ? entry->format : EXIF_FORMAT_UNDEFINED;
    ExifLong denominator = value == floor(value) ? 1 : 10000;
    if (format == EXIF_FORMAT_SHORT && value <= UINT16_MAX)
        exif_set_short(entry->data, order, (ExifShort)value);
    else if (format == EXIF_FORMAT_LONG && value <= UINT32_MAX)
        exif_set_long(entry->data, order, (ExifLong)value);
    else if (format == EXIF_FORMAT_RATIONAL && value * denominator <= UINT32_MAX)
        exif_set_rational(entry->data, order, (ExifRational){(ExifLong)llround(value * denominator), denominator});
    else
        exif_content_remove_entry(data->ifd[ifd], exif_content_get_entry(data->ifd[ifd], tag));
}

static void remove_pictures(ExifData *data) {
    free(data->data);
    data->data = NULL;
    data->size = 0;
    ExifContent *thumbnail = data->ifd[EXIF_IFD_1];
    for (unsigned i = thumbnail->count; i-- > 0;) exif_content_remove_entry(thumbnail, thumbnail->entries[i]);
    for (int ifd = 0; ifd < EXIF_IFD_COUNT; ifd++)
        for (size_t i = 0; i < COUNT_OF(DROPPED); i++)
            exif_content_remove_entry(data->ifd[ifd], exif_content_get_entry(data->ifd[ifd], DROPPED[i]));
}

/* The format's own header wins, if it gives a unit. */
static void take_resolution(Metadata *metadata, ExifData *data) {
    double x = get_number(data, EXIF_TAG_X_RESOLUTION), y = get_number(data, EXIF_TAG_Y_RESOLUTION);
    double unit = get_number(data, EXIF_TAG_RESOLUTION_UNIT);
    if ((metadata->x_dpi > 0 && !metadata->aspect_only) || unit == UNIT_NONE) return;
    metadata_set_resolution(metadata, x, y, unit == UNIT_CENTIMETRE ? PER_CENTIMETRE : PER_INCH);
}

bool metadata_set_exif(Metadata *metadata, const uint8_t *bytes, size_t size, Error *error) {
    ExifData *data = exif_parse((Bytes){bytes, size}, error);
    if (!data) return false;
    double orientation = get_number(data, EXIF_TAG_ORIENTATION);
    if (orientation >= 2 && orientation <= 8) metadata->orientation = (int)orientation;
    set_number(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION, 1);
    take_resolution(metadata, data);
    remove_pictures(data);
    return store(metadata, data, error);
}

bool exif_describe(Metadata *metadata, const Shape *shape, Error *error) {
    if (!metadata->exif.size) return true;
    ExifData *data = exif_parse((Bytes){metadata->exif.data, metadata->exif.size}, error);
    if (!data) return false;
    set_number(data, EXIF_IFD_0, EXIF_TAG_IMAGE_WIDTH, (double)shape->width);
    set_number(data, EXIF_IFD_0, EXIF_TAG_IMAGE_LENGTH, (double)shape->height);
    set_number(data, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, (double)shape->width);
    set_number(data, EXIF_IFD_EXIF, EXIF_TAG_PIXEL_Y_DIMENSION, (double)shape->height);
    set_number(data, EXIF_IFD_0, EXIF_TAG_X_RESOLUTION, metadata->x_dpi);
    set_number(data, EXIF_IFD_0, EXIF_TAG_Y_RESOLUTION, metadata->y_dpi);
    set_number(data, EXIF_IFD_0, EXIF_TAG_RESOLUTION_UNIT,
               metadata->x_dpi > 0 && !metadata->aspect_only ? UNIT_INCH : UNIT_NONE);
    return store(metadata, data, error);
}
