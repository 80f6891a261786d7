#include "codec/colour/cache.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHE_SIZE = 16,
    /* Profiles of sRGB differ in their rounding, which shows most in the dark channel of a strong colour. */
    GRAY_TOLERANCE = 1,
    COLOUR_TOLERANCE = 5,
    PROBE_STEP = 51,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CachedTransform *cache[CACHE_SIZE]; /* the last to be used comes first */

/* Whether the transform leaves an 8-bit colour within `tolerance`. A gray transform reads only the first sample. */
static bool keeps_colour(const CachedTransform *self, const uint8_t colour[3], int tolerance) {
    bool wide = T_BYTES(self->format) == 2;
    uint16_t wide_colour[3] = {colour[0] * 257, colour[1] * 257, colour[2] * 257};
    uint16_t wide_result[3] = {0};
    uint8_t result[3] = {0};
    if (wide)
        cmsDoTransform(self->handle, wide_colour, wide_result, 1);
    else
        cmsDoTransform(self->handle, colour, result, 1);
    for (int c = 0; c < 3; c++) {
        int sample = wide ? (wide_result[c] + 128) / 257 : result[c];
        if (abs(sample - colour[c]) > tolerance) return false;
    }
    return true;
}

static bool keeps_grays(const CachedTransform *self) {
    for (int gray = 0; gray <= 255; gray++)
        if (!keeps_colour(self, (uint8_t[]){gray, gray, gray}, GRAY_TOLERANCE)) return false;
    return true;
}

static bool keeps_colours(const CachedTransform *self) {
    for (int red = 0; red <= 255; red += PROBE_STEP)
        for (int green = 0; green <= 255; green += PROBE_STEP)
            for (int blue = 0; blue <= 255; blue += PROBE_STEP)
                if (!keeps_colour(self, (uint8_t[]){red, green, blue}, COLOUR_TOLERANCE)) return false;
    return true;
}

static void build(void *argument) {
    CachedTransform *self = argument;
    int space = T_COLORSPACE(self->format);
    bool wide = T_BYTES(self->format) == 2;
    cmsHPROFILE source = cmsOpenProfileFromMem(self->profile.data, (uint32_t)self->profile.size);
    if (!source) return;
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    /* Optimising would replace these formulas by a coarse table, which is wrong by many levels near the edge of sRGB.
     */
    bool exact = space == PT_GRAY || (space == PT_RGB && wide);
    cmsUInt32Number flags = cmsFLAGS_NOCACHE | (exact ? cmsFLAGS_NOOPTIMIZE : 0);
    self->handle =
        cmsCreateTransform(source, self->format, srgb, wide ? TYPE_RGB_16 : TYPE_RGB_8, INTENT_PERCEPTUAL, flags);
    cmsCloseProfile(srgb);
    cmsCloseProfile(source);
    if (self->handle && space == PT_GRAY) self->is_srgb = keeps_grays(self);
    if (self->handle && space == PT_RGB) self->is_srgb = keeps_grays(self) && keeps_colours(self);
}

static void destroy(CachedTransform *self) {
    lcms_free(&self->blocks);
    buffer_free(&self->profile);
    buffer_free(&self->for_stage.table);
    free(self);
}

static CachedTransform *create(cmsUInt32Number format, const Buffer *profile, Error *error) {
    CachedTransform *self = allocate_zeroed(1, sizeof *self, error);
    if (!self) return NULL;
    self->format = format;
    self->references = 1;
    if (!buffer_copy(&self->profile, profile, error)) {
        free(self);
        return NULL;
    }
    if (lcms_run(&self->blocks, lcms_largest_block(profile), build, self, error)) return self;
    destroy(self);
    return NULL;
}

static void drop_reference(CachedTransform *self) {
    if (!self) return;
    assert(self->references > 0);
    self->references--;
    if (!self->references) destroy(self);
}

static bool matches(const CachedTransform *self, cmsUInt32Number format, const Buffer *profile) {
    return self && self->format == format && self->profile.size == profile->size &&
           (!profile->size || !memcmp(self->profile.data, profile->data, profile->size));
}

/* The lock is held while a transform is built, since the other threads most likely wait for the same one. */
CachedTransform *transform_cache_get(cmsUInt32Number format, const Buffer *profile, Error *error) {
    pthread_mutex_lock(&lock);
    int place = 0;
    while (place < CACHE_SIZE && !matches(cache[place], format, profile)) place++;
    CachedTransform *transform = place < CACHE_SIZE ? cache[place] : create(format, profile, error);
    if (transform) {
        if (place == CACHE_SIZE) {
            place = CACHE_SIZE - 1;
            drop_reference(cache[place]);
        }
        for (; place > 0; place--) cache[place] = cache[place - 1];
        cache[0] = transform;
        transform->references++;
    }
    pthread_mutex_unlock(&lock);
    return transform;
}

bool transform_cache_copy_table(CachedTransform *transform, SrgbTable *table, Error *error) {
    SrgbTable *own = &transform->for_stage;
    bool gray = T_COLORSPACE(transform->format) == PT_GRAY;
    pthread_mutex_lock(&lock);
    bool ok =
        own->table.size || srgb_table_build(&transform->profile, gray, T_BYTES(transform->format) == 1, own, error);
    table->form = own->form;
    ok = ok && buffer_copy(&table->table, &own->table, error);
    pthread_mutex_unlock(&lock);
    return ok;
}

void transform_cache_release(CachedTransform *transform) {
    if (!transform) return;
    pthread_mutex_lock(&lock);
    drop_reference(transform);
    pthread_mutex_unlock(&lock);
}
