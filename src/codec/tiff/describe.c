#include "codec/tiff/describe.h"

#include <stdlib.h>

#include "codec/tiff/palette.h"

enum { PHOTOMETRIC_LINEAR_RAW = 34892 };

static bool check_samples(TIFF *tiff, int bits, Error *error) {
    int format = tiff_short(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_INT && format != SAMPLEFORMAT_VOID)
        return FAIL(error, "TIFF with %s samples is not supported",
                    format == SAMPLEFORMAT_IEEEFP ? "floating-point" : "complex");
    if (bits < 1 || bits > 16) return FAIL(error, "TIFF with %d-bit samples is not supported", bits);
    if (format == SAMPLEFORMAT_INT && bits % 8)
        return FAIL(error, "TIFF with signed %d-bit samples is not supported", bits);
    return tiff_long(tiff, TIFFTAG_IMAGEDEPTH, 1) == 1 || FAIL(error, "volumetric TIFF is not supported");
}

static int stored_samples(const TiffPixels *pixels) {
    return pixels->planes * pixels->step;
}

static bool describe_gray(TiffFile *file, TiffPixels *pixels, bool zero_is_white, Error *error) {
    /* ImageJ marks an image that it shows inverted as min-is-white, and measures the stored values all the same. It
     * writes nothing under 8 bits, so such a page is another program's, whatever the description says. */
    bool inverted_display = zero_is_white && file->origin == DESCRIPTION_IMAGEJ && pixels->bits >= 8;
    if (zero_is_white && !inverted_display) {
        pixels->meaning = MEANS_DARKNESS;
        return true;
    }
    return tiff_read_display_table(file, pixels, inverted_display, error);
}

static bool describe_palette(TiffFile *file, const ReadOptions *options, TiffPixels *pixels, Error *error) {
    if (file->origin == DESCRIPTION_IMAGEJ || file->origin == DESCRIPTION_OME)
        return tiff_read_display_table(file, pixels, false, error);
    pixels->shape.is_signed = false;
    bool wanted = format_holds_palette(options->indices_for, (size_t)1 << pixels->bits, false);
    bool alone = stored_samples(pixels) == 1;
    if (wanted && alone) {
        Shape stored = pixels->shape;
        uint32_t index;
        if (!tiff_read_palette(file->tiff, pixels, options->indices_for, error)) return false;
        if (!options->needed_colour || layout_find_colour(&pixels->layout, options->needed_colour, &index)) return true;
        pixels->shape = stored;
        buffer_free(&pixels->layout.palette);
    }
    pixels->loses_indices = options->indices_for != FORMAT_NONE;
    if (wanted && alone)
        pixels->why_colours = "none has the colour of --background";
    else if (format_info(options->indices_for)->palette_entries)
        pixels->why_colours = wanted ? "it has other samples beside them" : "its palette is too long for this format";
    return tiff_read_colour_table(file->tiff, pixels, alone, error);
}

static bool describe_inks(TIFF *tiff, TiffPixels *pixels, Error *error) {
    if (stored_samples(pixels) < 4 || tiff_short(tiff, TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK)
        return FAIL(error, "TIFF with inks other than CMYK is not supported");
    if (pixels->shape.is_signed) return FAIL(error, "TIFF with signed inks is not supported");
    pixels->meaning = MEANS_INKS;
    pixels->colours = 4;
    pixels->shape.channels = 3;
    return true;
}

/* Lab may hold the lightness alone. The photometric interpretation, not the sample format, says what has a sign. */
static bool describe_lab(TiffPixels *pixels, Meaning meaning, Error *error) {
    if (pixels->bits % 8) return FAIL(error, "TIFF in %d-bit Lab colour is not supported", pixels->bits);
    pixels->meaning = meaning;
    pixels->colours = stored_samples(pixels) < 3 ? 1 : 3;
    pixels->shape.channels = pixels->colours;
    pixels->shape.is_signed = false;
    return true;
}

static bool describe_ycbcr(TIFF *tiff, TiffPixels *pixels, Error *error) {
    char cause[1024];
    if (pixels->shape.is_signed || stored_samples(pixels) != 3 || !TIFFRGBAImageOK(tiff, cause))
        return FAIL(error, "this kind of YCbCr TIFF is not supported");
    pixels->shape = plain_shape(pixels->shape.width, pixels->shape.height, 3, 255);
    pixels->bits = 8;
    pixels->colours = 3;
    pixels->planes = 1;
    pixels->step = 4;
    pixels->via_rgba = true;
    return true;
}

/* Of the samples as libtiff decodes them. It is told here to turn a JPEG's YCbCr into RGB. */
static int decoded_photometric(TIFF *tiff, const TiffPixels *pixels) {
    int samples = stored_samples(pixels);
    int gray = pixels->bits == 1 ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
    int photometric = tiff_short(tiff, TIFFTAG_PHOTOMETRIC, (uint16_t)(samples >= 3 ? PHOTOMETRIC_RGB : gray));
    if (photometric != PHOTOMETRIC_YCBCR) return photometric;
    if (samples == 1) return PHOTOMETRIC_MINISBLACK;
    bool is_jpeg = tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_JPEG;
    if (is_jpeg && pixels->planes == 1 && TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        return PHOTOMETRIC_RGB;
    return photometric;
}

static bool describe_colours(TiffFile *file, const ReadOptions *options, TiffPixels *pixels, Error *error) {
    int photometric = decoded_photometric(file->tiff, pixels);
    switch (photometric) {
    case PHOTOMETRIC_MINISWHITE: return describe_gray(file, pixels, true, error);
    case PHOTOMETRIC_MASK: /* A mask that is saved as a picture is white where it lets through. */
    case PHOTOMETRIC_MINISBLACK: return describe_gray(file, pixels, false, error);
    case PHOTOMETRIC_RGB:
        pixels->colours = 3;
        pixels->shape.channels = 3;
        return true;
    case PHOTOMETRIC_PALETTE: return describe_palette(file, options, pixels, error);
    case PHOTOMETRIC_SEPARATED: return describe_inks(file->tiff, pixels, error);
    case PHOTOMETRIC_YCBCR: return describe_ycbcr(file->tiff, pixels, error);
    case PHOTOMETRIC_CIELAB: return describe_lab(pixels, MEANS_CIE_LAB, error);
    case PHOTOMETRIC_ICCLAB: return describe_lab(pixels, MEANS_ICC_LAB, error);
    case PHOTOMETRIC_ITULAB: return FAIL(error, "TIFF in the Lab colour of colour faxes (ITULab) is not supported");
    case PHOTOMETRIC_CFA:
    case PHOTOMETRIC_LINEAR_RAW: return FAIL(error, "camera raw is not supported; convert it to PNG or TIFF first");
    case PHOTOMETRIC_LOGL:
    case PHOTOMETRIC_LOGLUV: return FAIL(error, "TIFF with floating-point (LogLuv) samples is not supported");
    default: return FAIL(error, "TIFF with photometric interpretation %d is not supported", photometric);
    }
}

/* Finds the kinds of the samples after the colours. Those that are not listed are unspecified. */
static bool find_kinds(TiffFile *file, const TiffPixels *pixels, const uint16_t **kinds, uint16_t *count,
                       Error *error) {
    static const uint16_t STRAIGHT_ALPHA[] = {EXTRASAMPLE_UNASSALPHA};
    if (!TIFFGetField(file->tiff, TIFFTAG_EXTRASAMPLES, count, kinds) || !*kinds) *count = 0;
    bool may_be_rgba = pixels->meaning == MEANS_ITSELF && pixels->colours == 3 && stored_samples(pixels) == 4;
    if (!may_be_rgba || pixels->shape.is_signed || (*count && (*kinds)[0] != EXTRASAMPLE_UNSPECIFIED)) return true;
    /* OpenCV wrote RGBA without the tag. libtiff invents it, so the directory itself is asked. */
    IfdEntry entry;
    if (!tiff_stored_entry(file, TIFFTAG_EXTRASAMPLES, &entry, error)) return false;
    if (!entry.count) {
        *kinds = STRAIGHT_ALPHA;
        *count = 1;
    }
    return true;
}

/* Of the samples after the colours, the first that is marked as alpha is alpha, and all others are bands of data. */
static bool describe_others(TiffFile *file, TiffPixels *pixels, Error *error) {
    Shape *shape = &pixels->shape;
    int others = stored_samples(pixels) - pixels->colours;
    if (others < 0) return FAIL(error, "damaged TIFF: too few samples for its colours");
    if (!others) return true;

    uint16_t listed = 0;
    const uint16_t *kinds = NULL;
    if (!find_kinds(file, pixels, &kinds, &listed, error)) return false;
    int count = (int)min64(listed, others);
    int place = 0;
    while (place < count && kinds[place] == EXTRASAMPLE_UNSPECIFIED) place++;

    shape->alpha = place < count && !shape->is_signed;
    shape->channels += others;
    shape->extras = others - shape->alpha;
    shape->bilevel = false;
    if (shape->alpha) {
        pixels->layout.extras_before_alpha = place;
        /* Neither an index nor a place in Lab space is an amount that alpha could have scaled. */
        pixels->associated =
            kinds[place] == EXTRASAMPLE_ASSOCALPHA && pixels->meaning != MEANS_INDEX && !tiff_is_lab(pixels);
    }
    if (!shape->extras || !count) return true;
    return buffer_append(&pixels->layout.extra_kinds, kinds, (size_t)count * sizeof *kinds, error);
}

bool tiff_pixels_describe(TiffFile *file, const ReadOptions *options, TiffPixels *pixels, Error *error) {
    TIFF *tiff = file->tiff;
    int bits = tiff_short(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    int samples = tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    bool planar = samples > 1 && tiff_short(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
    *pixels = (TiffPixels){.layout.planar = planar,
                           .bits = bits,
                           .colours = 1,
                           .planes = planar ? samples : 1,
                           .step = planar ? 1 : samples};
    if (!check_samples(tiff, bits, error)) return false;
    pixels->shape = plain_shape(tiff_long(tiff, TIFFTAG_IMAGEWIDTH, 0), tiff_long(tiff, TIFFTAG_IMAGELENGTH, 0), 1,
                                bits <= 8 ? 255 : (1u << bits) - 1);
    pixels->shape.bilevel = bits == 1 && samples == 1;
    pixels->shape.is_signed = tiff_short(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT) == SAMPLEFORMAT_INT;
    if (!describe_colours(file, options, pixels, error)) return false;
    if (bits < 8 && pixels->meaning == MEANS_ITSELF && !pixels->shape.indexed)
        pixels->layout.narrow_maxval = (1u << bits) - 1;
    return pixels->via_rgba || describe_others(file, pixels, error);
}

bool tiff_pixels_amend(const TiffPixels *pixels, Metadata *metadata, Error *error) {
    if (pixels->meaning == MEANS_INKS || tiff_is_lab(pixels)) {
        metadata->colours_converted = true;
        buffer_free(&metadata->profile);
        remarks_omit_content(&metadata->remarks, "its %s", tiff_is_lab(pixels) ? "Lab colours" : "CMYK inks");
    }
    if (pixels->why_colours)
        remarks_warn(&metadata->remarks, "its palette indices became colours, since %s", pixels->why_colours);
    if (pixels->loses_indices) remarks_omit_content(&metadata->remarks, "its palette indices");
    return layout_copy(&metadata->layout, &pixels->layout, error);
}

bool tiff_pixels_prepare(TIFF *tiff, TiffPixels *pixels, Error *error) {
    bool whole_inks = pixels->meaning == MEANS_INKS && pixels->bits % 8 == 0;
    if (pixels->transform || !whole_inks) return true;
    uint32_t size = 0;
    uint8_t *bytes = NULL;
    TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &size, &bytes);
    const Buffer profile = {bytes, size, size};
    return colour_open_for_inks(pixels->bits / 8, &profile, &pixels->transform, error);
}

void tiff_pixels_free(TiffPixels *pixels) {
    layout_free(&pixels->layout);
    free(pixels->colour_table);
    colour_close(pixels->transform);
    *pixels = (TiffPixels){0};
}
