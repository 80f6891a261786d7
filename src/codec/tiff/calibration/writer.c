#include "codec/tiff/calibration/writer.h"

#include <float.h>
#include <math.h>

#include "codec/tiff/calibration/imagej.h"
#include "codec/tiff/calibration/ome.h"
#include "codec/tiff/calibration/page.h"
#include "codec/tiff/calibration/shaped.h"
#include "codec/tiff/compress.h"

const Description *calibration_description(const Metadata *metadata) {
    return metadata->calibration ? metadata->calibration->description : NULL;
}

DescribedPage calibration_described_page(const Page *page) {
    const Calibration *calibration = page->metadata->calibration;
    DescribedPage described = {calibration->place, calibration->change, tiff_planes(page) > 1};
    described.change.to = page->shape;
    return described;
}

bool calibration_describe(Metadata *first, DescribedPages pages, bool before, bool after, Remarks *remarks,
                          Error *error) {
    Description *description = first->calibration->description;
    KeptTags *tags = &first->calibration->tags;
    /* Readers look for these in the first directory alone, and ImageJ takes its own for the whole file's. */
    if ((before && description->kind != DESCRIPTION_SHAPED) || (after && description->kind == DESCRIPTION_IMAGEJ)) {
        remarks_warn(remarks, "the description of a stack is left out, since the result holds other pages too");
        return true;
    }
    Buffer text = {0};
    bool ok;
    switch (description->kind) {
    case DESCRIPTION_OME: ok = ome_write(description, pages, &text, remarks, error); break;
    case DESCRIPTION_IMAGEJ: ok = imagej_write(description, pages, &text, error); break;
    default: ok = shaped_write(description, pages, &text, error);
    }
    ok = ok && kept_put(tags, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, &text, error) &&
         imagej_write_blocks(description, pages, tags, remarks, error);
    buffer_free(&text);
    return ok;
}

typedef struct {
    uint32_t numerator, denominator;
} Ratio;

/* The first convergent of the value's continued fraction that equals it but for rounding, which gives back any ratio
 * that it was computed from; or else the last one that fits. Old readers take the terms as signed. */
static Ratio nearest_ratio(double value) {
    value = fmin(fmax(value, 1.0 / INT32_MAX), INT32_MAX);
    double numerators[2] = {1, floor(value)};
    double denominators[2] = {0, 1};
    double rest = value - floor(value);
    while (rest > 0 && fabs(numerators[1] / denominators[1] - value) > 4 * DBL_EPSILON * value) {
        double term = floor(1 / rest);
        rest = 1 / rest - term;
        double numerator = term * numerators[1] + numerators[0];
        double denominator = term * denominators[1] + denominators[0];
        if (numerator > INT32_MAX || denominator > INT32_MAX) break;
        numerators[0] = numerators[1];
        numerators[1] = numerator;
        denominators[0] = denominators[1];
        denominators[1] = denominator;
    }
    return (Ratio){(uint32_t)numerators[1], (uint32_t)denominators[1]};
}

static bool put_value(KeptTags *tags, uint16_t tag, TIFFDataType type, const void *value, Error *error) {
    Buffer values = {0};
    return buffer_append(&values, value, (size_t)TIFFDataWidth(type), error) &&
           kept_put(tags, tag, type, &values, error);
}

bool calibration_take_resolution(Metadata *metadata, Error *error) {
    StoredResolution resolution = metadata->calibration->resolution;
    if (resolution.x == 0) return true;
    metadata->x_dpi = 0;
    metadata->y_dpi = 0;
    KeptTags *tags = &metadata->calibration->tags;
    Ratio x = nearest_ratio(resolution.x);
    Ratio y = nearest_ratio(resolution.y);
    uint16_t unit = (uint16_t)resolution.unit;
    return put_value(tags, TIFFTAG_XRESOLUTION, TIFF_RATIONAL, &x, error) &&
           put_value(tags, TIFFTAG_YRESOLUTION, TIFF_RATIONAL, &y, error) &&
           (!unit || put_value(tags, TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, &unit, error));
}

bool calibration_add_tags(Directories *all, const Metadata *metadata, Error *error) {
    return !metadata->calibration || kept_write(&metadata->calibration->tags, all, error);
}

/* Before version 1.53v, ImageJ ignores the predictor of Deflate and shows the differences as if they were samples. */
void calibration_suit_imagej(const Metadata *first, WriteOptions *options, Remarks *remarks) {
    const Description *description = calibration_description(first);
    if (!description || description->kind != DESCRIPTION_IMAGEJ || options->uncompressed) return;
    options->no_predictor = true;
    if (description->pages == 1 || !imagej_needs_plain_stack(description)) return;
    if (options->small)
        remarks_warn(remarks, "ImageJ will not show the labels and regions of a compressed stack");
    else
        options->uncompressed = true;
}
