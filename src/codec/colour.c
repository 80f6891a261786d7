#include "codec/colour.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "codec/colour/cache.h"
#include "codec/colour/chunks.h"

enum { PIXELS_AT_ONCE = 256 };

typedef enum {
    FROM_SAME_LAYOUT, /* the library takes and gives the pixels as they are */
    FROM_PAGE,        /* they have further samples, or another maxval */
} PixelSource;

struct ColourTransform {
    CachedTransform *cached;
    PixelSource source;
    Shape shape; /* of the input's pixels, and of the output's unless the source is FROM_SAME_LAYOUT */
};

/* Takes over the reference to `cached`. Gives NULL if there is nothing that it can or need convert. */
static bool wrap(CachedTransform *cached, PixelSource source, const Shape *shape, ColourTransform **transform,
                 Error *error) {
    if (!cached) return false;
    if (!cached->handle || cached->is_srgb) {
        transform_cache_release(cached);
        return true;
    }
    *transform = allocate(sizeof **transform, error);
    if (!*transform) {
        transform_cache_release(cached);
        return false;
    }
    **transform = (ColourTransform){.cached = cached, .source = source, .shape = *shape};
    return true;
}

/* The transform from what describes a page's colours, or NULL if nothing does. A broken profile yields to chunks. */
static bool find_transform(const Shape *shape, const Metadata *metadata, CachedTransform **cached, Error *error) {
    bool gray = colour_channels(shape) == 1;
    cmsUInt32Number format = shape->maxval == UINT8_MAX ? TYPE_RGB_8 : TYPE_RGB_16;
    if (gray) format = shape->maxval == UINT8_MAX ? TYPE_GRAY_8 : TYPE_GRAY_16;
    if (metadata->profile.size && !chunks_outrank_profile(metadata)) {
        *cached = transform_cache_get(format, &metadata->profile, error);
        if (!*cached || (*cached)->handle) return *cached != NULL;
        transform_cache_release(*cached);
    }
    *cached = NULL;
    Buffer profile;
    bool ok = gray ? chunks_make_profile(metadata, true, &profile, error)
                   : chunks_make_page_profile(metadata, &profile, error);
    if (ok && profile.size) {
        *cached = transform_cache_get(format, &profile, error);
        ok = *cached != NULL;
    }
    buffer_free(&profile);
    return ok;
}

bool colour_open_for_page(const Shape *shape, const Metadata *metadata, ColourTransform **transform, Error *error) {
    *transform = NULL;
    if (colour_channels(shape) != 3) return true;
    bool fills_samples = shape->maxval == UINT8_MAX || shape->maxval == UINT16_MAX;
    PixelSource source = shape->channels == 3 && fills_samples ? FROM_SAME_LAYOUT : FROM_PAGE;
    CachedTransform *cached;
    return find_transform(shape, metadata, &cached, error) &&
           (!cached || wrap(cached, source, shape, transform, error));
}

bool colour_table_for_page(const Shape *shape, const Metadata *metadata, SrgbTable *table, Error *error) {
    *table = (SrgbTable){.form = SRGB_FROM_GRAY};
    CachedTransform *cached;
    if (!find_transform(shape, metadata, &cached, error)) return false;
    bool ok = !cached || !cached->handle || cached->is_srgb || transform_cache_copy_table(cached, table, error);
    transform_cache_release(cached);
    return ok;
}

Metadata colour_description(const Metadata *metadata, uint8_t *room) {
    size_t size = metadata->profile.size;
    Metadata description = {.profile = {.data = room, .size = size},
                            .gamma = metadata->gamma,
                            .has_primaries = metadata->has_primaries,
                            .has_srgb = metadata->has_srgb,
                            .has_cicp = metadata->has_cicp,
                            .adobe_rgb = metadata->adobe_rgb};
    if (size) memcpy(room, metadata->profile.data, size);
    memcpy(description.primaries, metadata->primaries, sizeof description.primaries);
    memcpy(description.cicp, metadata->cicp, sizeof description.cicp);
    return description;
}

void colour_describe_as_srgb(Metadata *metadata) {
    if (metadata->profile.size || metadata->has_cicp || metadata->adobe_rgb) metadata->colours_converted = true;
    buffer_free(&metadata->profile);
    metadata->gamma = 0;
    metadata->has_primaries = false;
    metadata->has_cicp = false;
    metadata->adobe_rgb = false;
}

bool colour_open_for_inks(int sample_bytes, const Buffer *profile, ColourTransform **transform, Error *error) {
    assert(sample_bytes == 1 || sample_bytes == 2);
    *transform = NULL;
    Shape shape = plain_shape(1, 1, 3, sample_bytes == 1 ? UINT8_MAX : UINT16_MAX);
    if (!profile->size) return true;
    CachedTransform *cached = transform_cache_get(sample_bytes == 1 ? TYPE_CMYK_8 : TYPE_CMYK_16, profile, error);
    return wrap(cached, FROM_SAME_LAYOUT, &shape, transform, error);
}

static uint32_t rescale(uint32_t sample, uint32_t from_maxval, uint32_t to_maxval) {
    return from_maxval == to_maxval ? sample : (sample * to_maxval + from_maxval / 2) / from_maxval;
}

/* Converts the colours of up to PIXELS_AT_ONCE pixels, through copies in the library's layout. */
static void convert_copies(const ColourTransform *self, const uint8_t *from, uint8_t *to, int64_t count) {
    const Shape *shape = &self->shape;
    Shape library = plain_shape(count, 1, 3, T_BYTES(self->cached->format) == 1 ? UINT8_MAX : UINT16_MAX);
    uint16_t before[3 * PIXELS_AT_ONCE] = {0};
    uint16_t after[3 * PIXELS_AT_ONCE];
    for (int64_t x = 0; x < count; x++)
        for (int c = 0; c < 3; c++) {
            uint32_t sample = sample_get(shape, from, x * shape->channels + c);
            sample_set(&library, (uint8_t *)before, 3 * x + c,
                       rescale((uint32_t)min64(sample, shape->maxval), shape->maxval, library.maxval));
        }
    cmsDoTransform(self->cached->handle, before, after, (cmsUInt32Number)count);
    for (int64_t x = 0; x < count; x++)
        for (int c = 0; c < 3; c++) {
            uint32_t sample = sample_get(&library, (const uint8_t *)after, 3 * x + c);
            sample_set(shape, to, x * shape->channels + c, rescale(sample, library.maxval, shape->maxval));
        }
}

void colour_convert(const ColourTransform *transform, const uint8_t *from, uint8_t *to, int64_t count) {
    const Shape *shape = &transform->shape;
    bool direct = transform->source == FROM_SAME_LAYOUT;
    int64_t to_step = pixel_bytes(shape);
    int64_t from_step = direct ? (int64_t)T_CHANNELS(transform->cached->format) * sample_bytes(shape) : to_step;
    if (shape->channels > 3) memcpy(to, from, (size_t)(count * to_step));
    for (int64_t x = 0; x < count; x += PIXELS_AT_ONCE) {
        int64_t part = min64(PIXELS_AT_ONCE, count - x);
        if (direct)
            cmsDoTransform(transform->cached->handle, from + x * from_step, to + x * to_step, (cmsUInt32Number)part);
        else
            convert_copies(transform, from + x * from_step, to + x * to_step, part);
    }
}

void colour_close(ColourTransform *transform) {
    if (!transform) return;
    transform_cache_release(transform->cached);
    free(transform);
}

bool colour_profile_is_srgb(const Buffer *profile, bool *is_srgb, Error *error) {
    *is_srgb = true;
    if (profile->size < sizeof(cmsICCHeader)) return true;
    bool gray = !memcmp(profile->data + offsetof(cmsICCHeader, colorSpace), "GRAY", 4);
    CachedTransform *cached = transform_cache_get(gray ? TYPE_GRAY_8 : TYPE_RGB_8, profile, error);
    if (!cached) return false;
    *is_srgb = !cached->handle || cached->is_srgb;
    transform_cache_release(cached);
    return true;
}

bool colour_profile_from_chunks(const Metadata *metadata, bool gray, Buffer *profile, Error *error) {
    *profile = (Buffer){0};
    if (metadata->profile.size && !chunks_outrank_profile(metadata)) return true;
    return chunks_make_profile(metadata, gray, profile, error);
}
