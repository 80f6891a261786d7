#include "codec/jpeg/read.h"

#include <stdlib.h>
#include <string.h>

#include "codec/affine.h"
#include "codec/bytes.h"
#include "codec/codecs.h"
#include "codec/jpeg/trailer.h"
#include "codec/jpeg/usual_form.h"
#include "codec/samples.h"

enum {
    ROWS_AT_ONCE = 4, /* the most that jpeg_read_scanlines gives */
    INKS = 4,
    ADOBE_MARKER = JPEG_APP0 + 14, /* libjpeg reads it itself */
};

/* Tells libjpeg what a JFIF segment says, as its own reader of APP0 would. That one skips all other kinds unseen.
 * Returns false for those. JFXX holds only a thumbnail. */
static bool take_jfif(j_decompress_ptr codec, Bytes contents) {
    enum { UNIT_AT = 7, X_DENSITY_AT = 8, Y_DENSITY_AT = 10, JFIF_BYTES = 14 };
    if (codec->unread_marker != JPEG_APP0) return false;
    if (!bytes_start_with(contents, LITERAL("JFIF\0"))) return bytes_start_with(contents, LITERAL("JFXX\0"));
    if (contents.size < JFIF_BYTES) return true;
    codec->saw_JFIF_marker = TRUE;
    codec->density_unit = contents.data[UNIT_AT];
    codec->X_density = (UINT16)big16(contents.data + X_DENSITY_AT);
    codec->Y_density = (UINT16)big16(contents.data + Y_DENSITY_AT);
    return true;
}

/* libjpeg could save the segments itself, but in time quadratic in their number. */
static boolean read_segment(j_decompress_ptr codec) {
    JpegReader *self = (JpegReader *)((uint8_t *)codec - offsetof(JpegReader, decoder.codec));
    Metadata *metadata = &self->base.metadata;
    Bytes contents = jpeg_decoder_take_segment(&self->decoder);
    if (take_jfif(codec, contents)) return TRUE;
    if (codec->input_scan_number)
        remarks_omit_metadata(&metadata->remarks, "the metadata after its first scan");
    else if (!jpeg_markers_take(&self->markers, codec->unread_marker, contents, metadata, self->decoder.trap.error))
        jpeg_trap_spring(&self->decoder.trap);
    return TRUE;
}

static void read_direct(j_decompress_ptr codec, const Band *band) {
    while (codec->output_scanline < band->rows.bottom) {
        JSAMPROW rows[ROWS_AT_ONCE];
        int64_t top = codec->output_scanline;
        int64_t count = min64(ROWS_AT_ONCE, band->rows.bottom - top);
        for (int64_t i = 0; i < count; i++) rows[i] = band_row(band, top + i);
        jpeg_read_scanlines(codec, rows, (JDIMENSION)count);
    }
}

static void convert_inks(const JpegReader *self, uint8_t *row) {
    int64_t width = self->base.shape.width;
    uint8_t *inks = self->inks;
    /* Adobe's programs, which sign their files, store the light that an ink leaves; others store the ink. */
    bool has_light = self->decoder.codec.saw_Adobe_marker;
    bool needs_light = !self->press;
    if (has_light != needs_light)
        for (int64_t i = 0; i < INKS * width; i++) inks[i] = (uint8_t)(255 - inks[i]);
    if (self->press) {
        colour_convert(self->press, inks, row, width);
        return;
    }
    for (int64_t x = 0; x < width; x++)
        for (int c = 0; c < 3; c++)
            row[3 * x + c] = (uint8_t)light_through_inks(inks[INKS * x + c], inks[INKS * x + 3], 255);
}

static void read_inks(JpegReader *self, const Band *band) {
    for (int64_t y = band->rows.top; y < band->rows.bottom; y++) {
        jpeg_read_scanlines(&self->decoder.codec, &self->inks, 1);
        convert_inks(self, band_row(band, y));
    }
}

static void start_decoding(JpegReader *self) {
    JpegDecoder *decoder = &self->decoder;
    jpeg_start_decompress(&decoder->codec);
    if (!self->tries_sequential) return;
    JpegScan scan;
    JpegTables tables;
    jpeg_describe_started_scan(&decoder->codec, &scan, &tables);
    self->sequential = jpeg_sequential_open(decoder->input, jpeg_decoder_position(decoder), &scan, &tables);
}

/* libjpeg is still at the start of the scan, so it decodes the rows before the band again, into the band. */
static void change_to_libjpeg(JpegReader *self, const Band *band) {
    j_decompress_ptr codec = &self->decoder.codec;
    jpeg_sequential_close(self->sequential);
    self->sequential = NULL;
    while (codec->output_scanline < band->rows.top) jpeg_read_scanlines(codec, (JSAMPROW[]){band->data}, 1);
}

static bool decode_rows(JpegReader *self, const Band *band, Error *error) {
    JpegDecoder *decoder = &self->decoder;
    Remarks *remarks = &self->base.metadata.remarks;
    if (band->rows.top == 0) start_decoding(self);
    if (self->sequential && !jpeg_sequential_rows(self->sequential, band, &decoder->end)) change_to_libjpeg(self, band);
    if (self->inks)
        read_inks(self, band);
    else if (!self->sequential)
        read_direct(&decoder->codec, band);
    if (band->rows.bottom < self->base.shape.height) return true;
    if (!self->sequential) jpeg_decoder_finish(decoder);
    if (decoder->lacks_detail) remarks_warn(remarks, "the scans of this progressive JPEG leave out some of its detail");
    return jpeg_check_trailer(decoder->input, decoder->end, &decoder->outline, &self->markers, remarks, error);
}

static bool jpeg_rows(Reader *reader, const Band *band, Error *error) {
    JpegReader *self = (JpegReader *)reader;
    self->decoder.trap.error = error;
    if (setjmp(self->decoder.trap.escape)) return false;
    return decode_rows(self, band, error);
}

static void jpeg_close(Reader *reader) {
    JpegReader *self = (JpegReader *)reader;
    jpeg_sequential_close(self->sequential);
    jpeg_destroy_decompress(&self->decoder.codec);
    jpeg_markers_free(&self->markers);
    colour_close(self->press);
    free(self->inks);
    free(self);
}

static bool choose_colours(JpegReader *self, bool luma, Error *error) {
    j_decompress_ptr codec = &self->decoder.codec;
    if (codec->data_precision != 8) return FAIL(error, "%d-bit JPEG is not supported", codec->data_precision);
    if (codec->jpeg_color_space == JCS_UNKNOWN)
        return FAIL(error, "JPEG with %d components is not supported", codec->num_components);
    if (luma && codec->jpeg_color_space == JCS_YCbCr) codec->out_color_space = JCS_GRAYSCALE;
    int channels = codec->out_color_space == JCS_GRAYSCALE ? 1 : 3;
    self->base.shape = plain_shape(codec->image_width, codec->image_height, channels, 255);
    self->base.depth = 8;
    return true;
}

/* libjpeg reduces a block by a smaller inverse transform. Chroma then needs less enlarging, or none. */
static void choose_reduction(JpegReader *self, const ReductionLimit *limit) {
    if (!limit->most) return;
    Shape *shape = &self->base.shape;
    Affine turn = affine_to_stored(self->base.metadata.orientation, 0, 0);
    Shape upright = affine_swaps_axes(turn) ? plain_shape(shape->height, shape->width, shape->channels, 255) : *shape;
    double most = limit->most(limit->context, &upright);
    int factor = DCTSIZE;
    while (factor > 1 && factor > most) factor /= 2;
    if (factor == 1) return;
    self->base.metadata.reduction = (Reduction){.factor = factor,
                                                .across = {upright.width, turn.xx + turn.yx < 0},
                                                .down = {upright.height, turn.xy + turn.yy < 0}};
    self->decoder.codec.scale_denom = (unsigned)factor * self->decoder.codec.scale_num;
    shape->width = divide_up(shape->width, factor);
    shape->height = divide_up(shape->height, factor);
}

static bool prepare_inks(JpegReader *self, Error *error) {
    Metadata *metadata = &self->base.metadata;
    if (!colour_open_for_inks(1, &metadata->profile, &self->press, error)) return false;
    if (metadata->profile.size && !self->press)
        remarks_warn(&metadata->remarks, "its colour profile cannot be used for CMYK, so its colours are approximate");
    buffer_free(&metadata->profile);
    metadata->colours_converted = true;
    remarks_omit_content(&metadata->remarks, "its CMYK inks");
    self->inks = allocate((size_t)(INKS * self->base.shape.width), error);
    return self->inks != NULL;
}

/* With several scans, libjpeg keeps every coefficient. */
static size_t held_bytes(JpegReader *self) {
    j_decompress_ptr codec = &self->decoder.codec;
    size_t block_rows = (size_t)2 * DCTSIZE * codec->max_v_samp_factor * codec->image_width * codec->num_components;
    size_t blocks = jpeg_has_multiple_scans(codec) ? (size_t)jpeg_decoder_blocks(&self->decoder) : 0;
    size_t sequential = self->tries_sequential ? JPEG_SEQUENTIAL_FIXED_BYTES + block_rows : 0;
    return sizeof *self + block_rows + blocks * sizeof(JBLOCK) + sequential;
}

static bool read_header(JpegReader *self, const ReadOptions *options, Error *error) {
    JpegDecoder *decoder = &self->decoder;
    j_decompress_ptr codec = &decoder->codec;
    jpeg_decoder_create(decoder);
    for (int code = JPEG_APP0; code <= JPEG_COM; code++)
        if (jpeg_is_metadata(code) && code != ADOBE_MARKER) jpeg_set_marker_processor(codec, code, read_segment);
    jpeg_decoder_read_header(decoder);
    self->tries_sequential = !options->reference && jpeg_has_usual_form(codec);
    self->base.held_bytes = held_bytes(self);
    if (!reader_check_size(codec->image_width, codec->image_height, options, error) ||
        !choose_colours(self, options->luma, error) ||
        !reader_check_room(decoder->input, jpeg_decoder_least_bytes(decoder), &self->base.shape, error) ||
        !jpeg_markers_finish(&self->markers, codec, &self->base.metadata, error))
        return false;
    self->base.metadata.from_lossy = true;
    choose_reduction(self, &options->reduction_limit);
    return codec->out_color_space != JCS_CMYK || prepare_inks(self, error);
}

static bool read_header_trapped(JpegReader *self, const ReadOptions *options, Error *error) {
    if (setjmp(self->decoder.trap.escape)) return false;
    return read_header(self, options, error);
}

Reader *jpeg_reader_open(Input *input, Format format, const ReadOptions *options, Error *error) {
    static const ReaderMethods METHODS = {jpeg_rows, NULL, jpeg_close};
    JpegReader *self = allocate(sizeof *self, error);
    if (!self) return NULL;
    memset(self, 0, offsetof(JpegReader, decoder));
    self->base = (Reader){.methods = &METHODS, .format = format};
    jpeg_decoder_init(&self->decoder, input, error);
    if (read_header_trapped(self, options, error)) return &self->base;
    reader_close(&self->base);
    return NULL;
}
