/* What becomes of a page's metadata as a whole. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "codec/colour.h"
#include "codec/metadata/exif.h"
#include "codec/metadata/iptc.h"
#include "codec/metadata/photoshop.h"
#include "codec/metadata/previews.h"
#include "codec/metadata/texts.h"

static bool shows_colour(const Shape *shape) {
    return colour_channels(shape) == 3 || shape->indexed;
}

static bool profile_describes(const Buffer *profile, const Shape *shape) {
    enum { HEADER_BYTES = 128, COLOUR_SPACE = 16 };
    return profile->size >= HEADER_BYTES &&
           !memcmp(profile->data + COLOUR_SPACE, shows_colour(shape) ? "RGB " : "GRAY", 4);
}

static void adapt_colours(Metadata *metadata, const Change *change) {
    const Shape *from = &change->from;
    const Shape *to = &change->to;
    if (!profile_describes(&metadata->profile, to)) buffer_free(&metadata->profile);
    if (shows_colour(from) && !shows_colour(to)) metadata->has_primaries = metadata->has_cicp = false;
    if (!shows_colour(to)) metadata->adobe_rgb = false;
    if (change->values == VALUES_REMAPPED) metadata->has_background = false;
    /* Filtering fills the bits that were not significant. */
    if (change->values != VALUES_MOVED || from->maxval != to->maxval || from->channels != to->channels)
        memset(metadata->significant_bits, 0, sizeof metadata->significant_bits);
}

static bool stays_true(const Attachment *attachment, const Adaptation *adaptation) {
    const Change *change = adaptation->change;
    switch (attachment->need) {
    case NEEDS_NOTHING: return true;
    case NEEDS_GEOMETRY: return adaptation->same_geometry;
    case NEEDS_SCALE: return change->values != VALUES_REMAPPED && adaptation->same_samples;
    default: return adaptation->same_geometry && change_is_none(change);
    }
}

static void name_omitted(const Attachment *attachment, Remarks *remarks) {
    enum { FIRST_APPLICATION_MARKER = 0xE0, LAST_APPLICATION_MARKER = 0xEF };
    uint32_t type = attachment->type;
    if (attachment->format == FORMAT_PNG)
        remarks_omit_metadata(remarks, "its %c%c%c%c chunk", type >> 24, type >> 16 & 255, type >> 8 & 255, type & 255);
    else if (type <= LAST_APPLICATION_MARKER)
        remarks_omit_metadata(remarks, "its APP%d segment", (int)type - FIRST_APPLICATION_MARKER);
    else
        remarks_omit_metadata(remarks, "a comment");
}

static bool is_kept(const Attachment *attachment, const Adaptation *adaptation, bool strip) {
    if (strip && !attachment->describes_light) return false;
    if (attachment->only_in_place && !adaptation->in_place) return false;
    if (stays_true(attachment, adaptation)) return true;
    if (!attachment->is_derived) name_omitted(attachment, adaptation->remarks);
    return false;
}

static void adapt_attachments(Buffer *list, const Adaptation *adaptation, bool strip) {
    Attachment *attachments = (Attachment *)list->data;
    size_t kept = 0;
    for (size_t i = 0; i < list->size / sizeof *attachments; i++) {
        if (!is_kept(&attachments[i], adaptation, strip)) {
            buffer_free(&attachments[i].data);
            continue;
        }
        if (attachments[i].only_in_place) previews_erase(attachments[i].data.data, attachments[i].data.size);
        attachments[kept++] = attachments[i];
    }
    list->size = kept * sizeof *attachments;
}

/* Whether gAMA and cHRM add nothing to what a viewer assumes without them. Writers round the values differently. */
static bool chunks_say_srgb(const Metadata *metadata) {
    enum { SRGB_GAMMA = 45455, TOLERANCE = 100 };
    static const uint32_t SRGB_PRIMARIES[] = {31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000};
    if (metadata->has_srgb) return true;
    for (size_t i = 0; metadata->has_primaries && i < COUNT_OF(SRGB_PRIMARIES); i++)
        if (llabs((int64_t)metadata->primaries[i] - SRGB_PRIMARIES[i]) > TOLERANCE) return false;
    return !metadata->gamma || llabs((int64_t)metadata->gamma - SRGB_GAMMA) <= TOLERANCE;
}

static Buffer take(Buffer *buffer) {
    Buffer taken = *buffer;
    *buffer = (Buffer){0};
    return taken;
}

/* Leaves what is needed to show the colours right, and what the samples mean. */
static bool strip(Metadata *metadata, bool keeps_resolution, Error *error) {
    bool has_profile = metadata->profile.size > 0;
    bool is_srgb = true;
    if (has_profile && !colour_profile_is_srgb(&metadata->profile, &is_srgb, error)) return false;
    Metadata kept = {.has_cicp = metadata->has_cicp,
                     .attachments = take(&metadata->attachments),
                     .applied_orientation = metadata->applied_orientation,
                     .colours_converted = metadata->colours_converted,
                     .from_lossy = metadata->from_lossy,
                     .layout = metadata->layout,
                     .remarks = metadata->remarks};
    metadata->layout = (SampleLayout){0};
    memcpy(kept.cicp, metadata->cicp, sizeof kept.cicp);
    if (keeps_resolution) {
        kept.x_dpi = metadata->x_dpi;
        kept.y_dpi = metadata->y_dpi;
        kept.aspect_only = metadata->aspect_only;
    }
    if (!is_srgb) kept.profile = take(&metadata->profile);
    /* A profile outranks the rest, which would come into force without it. */
    if (!has_profile && !chunks_say_srgb(metadata)) {
        kept.gamma = metadata->gamma;
        kept.has_primaries = metadata->has_primaries;
        memcpy(kept.primaries, metadata->primaries, sizeof kept.primaries);
    }
    kept.adobe_rgb = !has_profile && metadata->adobe_rgb;
    if (kept.adobe_rgb) kept.exif = take(&metadata->exif);
    metadata_free(metadata);
    *metadata = kept;
    return !kept.adobe_rgb || exif_strip(metadata, error);
}

/* Oblong pixels are turned as if they were square, after which their rows and columns are not at right angles. */
static void remark_on_slant(Metadata *metadata, Affine to_source) {
    if (!(metadata->x_dpi > 0 && metadata->y_dpi > 0)) return;
    Point across = {to_source.xx / metadata->x_dpi, to_source.yx / metadata->y_dpi};
    Point down = {to_source.xy / metadata->x_dpi, to_source.yy / metadata->y_dpi};
    if (fabs(across.x * down.x + across.y * down.y) > 0.002 * point_length(across) * point_length(down))
        remarks_warn(&metadata->remarks, "its pixels are not square, so the turn also slants it; resize it first");
}

static void adapt_resolution(Metadata *metadata, const Change *change, double dpi) {
    if (dpi == 0) remark_on_slant(metadata, change->to_source);
    scale_resolution(&change->to_source, &metadata->x_dpi, &metadata->y_dpi);
    if (dpi == 0) return;
    metadata->x_dpi = dpi;
    metadata->y_dpi = dpi;
    metadata->aspect_only = false;
}

static bool adapt_descriptions(Metadata *metadata, Adaptation *adaptation, Error *error) {
    if (!calibration_adapt(metadata, adaptation->change, error) || !texts_adapt(metadata, adaptation, error))
        return false;
    size_t iptc_bytes = metadata->iptc.size;
    iptc_adapt(&metadata->iptc, adaptation);
    photoshop_adapt(&metadata->photoshop, adaptation, metadata->iptc.size == iptc_bytes);
    return exif_adapt(metadata, adaptation, error);
}

bool metadata_adapt(Metadata *metadata, const Change *change, const MetadataRules *rules, Error *error) {
    Adaptation adaptation = adaptation_of(metadata, change, rules);
    layout_adapt(&metadata->layout, change);
    adapt_colours(metadata, change);
    adapt_resolution(metadata, change, rules->dpi);
    adapt_attachments(&metadata->attachments, &adaptation, rules->strip);
    bool ok;
    if (rules->strip) /* Texts may hold more than descriptions, whose loss in place must still be named. */
        ok = (!rules->in_place || texts_adapt(metadata, &adaptation, error)) &&
             strip(metadata, rules->needs_resolution || rules->dpi > 0, error);
    else
        ok = adapt_descriptions(metadata, &adaptation, error);
    buffer_free(&adaptation.persons);
    return ok;
}

bool metadata_sole_profile(const Metadata *metadata, const Shape *shape, Buffer *profile, Error *error) {
    *profile = (Buffer){0};
    bool is_gray = colour_channels(shape) == 1 && !shape->indexed;
    if (!shape->bilevel && !colour_profile_from_chunks(metadata, is_gray, profile, error)) return false;
    return profile->size || !metadata->profile.size ||
           buffer_append(profile, metadata->profile.data, metadata->profile.size, error);
}
