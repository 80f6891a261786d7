#include "codec/jpeg/markers.h"

#include <math.h>

#include "codec/bytes.h"
#include "codec/exif.h"

#define XMP_PREFIX "http://ns.adobe.com/xap/1.0/\0"
#define ICC_PREFIX "ICC_PROFILE\0"
#define PHOTOSHOP_PREFIX "Photoshop 3.0\0"
#define IPTC_RESOURCE "8BIM\x04\x04"

enum { JFIF_NO_UNIT, JFIF_PER_INCH, JFIF_PER_CENTIMETRE };
enum { SEGMENT_BYTES = 65533, PROFILE_PART_BYTES = SEGMENT_BYTES - (sizeof ICC_PREFIX - 1) - 2 };

/* A part starts with its number, from 1, and the count of parts. */
static bool take_profile_part(JpegMarkers *markers, Bytes part, Error *error) {
    if (part.size < 2 || !part.data[0] || markers->parts[part.data[0] - 1].size) return true;
    markers->profile_parts = part.data[1];
    return buffer_append(&markers->parts[part.data[0] - 1], part.data + 2, part.size - 2, error);
}

/* A resource is a signature and number, a name after its length byte, a size and the data; name and data are padded to
 * even sizes. */
static bool take_resources(Bytes rest, Metadata *metadata, Error *error) {
    const size_t name = LITERAL(IPTC_RESOURCE).size;
    while (rest.size > name) {
        Bytes sized = bytes_after(rest, name + (size_t)round_up(1 + rest.data[name], 2));
        if (sized.size < 4) break;
        size_t size = big16(sized.data) << 16 | big16(sized.data + 2);
        if (size > sized.size - 4) break;
        if (bytes_start_with(rest, LITERAL(IPTC_RESOURCE)))
            return metadata_set_iptc(metadata, sized.data + 4, size, error);
        rest = bytes_after(sized, 4 + size + size % 2);
    }
    return true;
}

bool jpeg_markers_take(JpegMarkers *markers, int marker, Bytes segment, Metadata *metadata, Error *error) {
    if (marker == JPEG_COM) return metadata_add_string(metadata, "Comment", segment.data, segment.size, error);
    if (bytes_start_with(segment, LITERAL(ICC_PREFIX)))
        return take_profile_part(markers, bytes_after(segment, LITERAL(ICC_PREFIX).size), error);
    if (bytes_start_with(segment, LITERAL(PHOTOSHOP_PREFIX)))
        return take_resources(bytes_after(segment, LITERAL(PHOTOSHOP_PREFIX).size), metadata, error);
    if (bytes_start_with(segment, LITERAL("MPF\0"))) markers->lists_pictures = true;
    if (bytes_start_with(segment, LITERAL(XMP_PREFIX))) {
        Bytes packet = bytes_after(segment, LITERAL(XMP_PREFIX).size);
        if (memmem(packet.data, packet.size, "Container:", strlen("Container:"))) markers->lists_pictures = true;
        return metadata_add_string(metadata, XMP_KEY, packet.data, packet.size, error);
    }
    /* Some cameras put FF in place of the prefix's last NUL. */
    if (markers->has_exif || !bytes_start_with(segment, LITERAL("Exif\0"))) return true;
    markers->has_exif = true;
    Bytes block = bytes_after(segment, LITERAL(EXIF_PREFIX).size);
    return metadata_set_exif(metadata, block.data, block.size, error);
}

bool jpeg_markers_finish(JpegMarkers *markers, j_decompress_ptr codec, Metadata *metadata, Error *error) {
    if (codec->density_unit == JFIF_PER_INCH || codec->density_unit == JFIF_PER_CENTIMETRE)
        metadata_set_resolution(metadata, codec->X_density, codec->Y_density,
                                codec->density_unit == JFIF_PER_INCH ? PER_INCH : PER_CENTIMETRE);
    else if (metadata->x_dpi == 0 && codec->X_density != codec->Y_density)
        metadata_set_resolution(metadata, codec->X_density, codec->Y_density, PER_NO_UNIT);
    for (int i = 0; i < markers->profile_parts; i++)
        if (!markers->parts[i].size) return true;
    for (int i = 0; i < markers->profile_parts; i++)
        if (!buffer_append(&metadata->profile, markers->parts[i].data, markers->parts[i].size, error)) return false;
    return true;
}

void jpeg_markers_free(JpegMarkers *markers) {
    for (size_t i = 0; i < COUNT_OF(markers->parts); i++) buffer_free(&markers->parts[i]);
}

static double rounding_error(double x, double y) {
    return fabs(x - round(x)) + fabs(y - round(y));
}

void jpeg_markers_set_density(j_compress_ptr codec, const Metadata *metadata) {
    double x = metadata->x_dpi, y = metadata->y_dpi, scale = 1;
    int unit = metadata->aspect_only ? JFIF_NO_UNIT : JFIF_PER_INCH;
    if (!(x > 0 && y > 0)) return;
    /* The fields are whole numbers of 16 bits. Centimetres serve where inches would overflow or be less exact. */
    if (unit == JFIF_NO_UNIT && (rounding_error(x, y) > 0 || fmax(x, y) > UINT16_MAX)) {
        scale = 10000 / fmax(x, y);
    } else if (unit == JFIF_PER_INCH &&
               (fmax(x, y) > UINT16_MAX || (rounding_error(x, y) > .05 && rounding_error(x / 2.54, y / 2.54) < .01))) {
        unit = JFIF_PER_CENTIMETRE;
        scale = 1 / 2.54;
    }
    x = round(x * scale);
    y = round(y * scale);
    if (fmin(x, y) < 1 || fmax(x, y) > UINT16_MAX) return;
    codec->density_unit = (UINT8)unit;
    codec->X_density = (UINT16)x;
    codec->Y_density = (UINT16)y;
}

static Bytes string_bytes(const char *text) {
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

static void write_segment(j_compress_ptr codec, int marker, const Bytes *parts, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++) size += parts[i].size;
    if (size > SEGMENT_BYTES) return;
    jpeg_write_m_header(codec, marker, (unsigned)size);
    for (int i = 0; i < count; i++)
        for (size_t at = 0; at < parts[i].size; at++) jpeg_write_m_byte(codec, parts[i].data[at]);
}

static void write_iptc(j_compress_ptr codec, const Buffer *iptc) {
    uint8_t name_and_size[6] = {[4] = (uint8_t)(iptc->size >> 8), (uint8_t)iptc->size};
    Bytes parts[] = {LITERAL(PHOTOSHOP_PREFIX IPTC_RESOURCE),
                     {name_and_size, sizeof name_and_size},
                     {iptc->data, iptc->size},
                     {name_and_size, iptc->size % 2}};
    write_segment(codec, JPEG_APP13, parts, COUNT_OF(parts));
}

/* A text with no other place becomes a comment, unless its key is in some program's own namespace. */
static bool becomes_comment(const char *key) {
    for (size_t i = 0; i < COUNT_OF(TEXT_TAGS); i++)
        if (!strcmp(key, TEXT_TAGS[i].key)) return false;
    return !strchr(key, ':');
}

void jpeg_markers_write(j_compress_ptr codec, const Metadata *metadata, const Buffer *exif) {
    const char *xmp = metadata_find_text(metadata, XMP_KEY);
    if (exif->size) write_segment(codec, JPEG_APP1, (Bytes[]){LITERAL(EXIF_PREFIX), {exif->data, exif->size}}, 2);
    if (xmp) write_segment(codec, JPEG_APP1, (Bytes[]){LITERAL(XMP_PREFIX), string_bytes(xmp)}, 2);
    if (metadata->profile.size && metadata->profile.size <= (size_t)255 * PROFILE_PART_BYTES)
        jpeg_write_icc_profile(codec, metadata->profile.data, (unsigned)metadata->profile.size);
    if (metadata->iptc.size) write_iptc(codec, &metadata->iptc);
    size_t count;
    const Text *texts = metadata_texts(metadata, &count);
    for (size_t i = 0; i < count; i++) {
        Bytes labelled[] = {string_bytes(texts[i].key), LITERAL(": "), string_bytes(texts[i].value)};
        if (!strcmp(texts[i].key, "Comment"))
            write_segment(codec, JPEG_COM, &labelled[2], 1);
        else if (becomes_comment(texts[i].key))
            write_segment(codec, JPEG_COM, labelled, 3);
    }
}
