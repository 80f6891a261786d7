#include "codec/png/ancillary.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/png/chunk.h"

enum {
    BUDGET = 32 << 20, /* bytes of one file's text and profile, once inflated */
    TEXT_COST = 256,   /* charged for each text beyond its length, which bounds their number */
};

static size_t budget_left(const PngAncillary *ancillary) {
    return ancillary->spent < BUDGET ? BUDGET - ancillary->spent : 0;
}

/* Splits off what precedes the next zero byte. */
static bool split_string(Bytes *data, Bytes *string) {
    const uint8_t *end = memchr(data->data, 0, data->size);
    if (!end) return false;
    *string = (Bytes){data->data, (size_t)(end - data->data)};
    *data = (Bytes){end + 1, data->size - string->size - 1};
    return true;
}

static bool split_byte(Bytes *data, uint8_t *byte) {
    if (!data->size) return false;
    *byte = *data->data++;
    data->size--;
    return true;
}

/* Leaves `plain` empty if the stream is damaged or does not fit the budget. */
static bool inflate_bounded(PngAncillary *ancillary, Bytes packed, Buffer *plain, Error *error) {
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor) return FAIL(error, "out of memory");
    enum libdeflate_result result = LIBDEFLATE_INSUFFICIENT_SPACE;
    size_t room = 0, most = budget_left(ancillary);
    bool allocated = true;
    while (result == LIBDEFLATE_INSUFFICIENT_SPACE && room < most && allocated) {
        room = (size_t)min64(4 * max64((int64_t)room, (int64_t)packed.size + 64), (int64_t)most);
        plain->size = 0;
        allocated = buffer_reserve(plain, room, error);
        if (allocated)
            result =
                libdeflate_zlib_decompress(decompressor, packed.data, packed.size, plain->data, room, &plain->size);
    }
    libdeflate_free_decompressor(decompressor);
    if (result != LIBDEFLATE_SUCCESS) buffer_free(plain);
    return allocated;
}

static bool take_profile(PngAncillary *ancillary, Bytes data, Error *error) {
    Buffer *profile = &ancillary->metadata->profile;
    Bytes name;
    uint8_t method;
    if (profile->size || !split_string(&data, &name) || !split_byte(&data, &method) || method) return true;
    bool inflated = inflate_bounded(ancillary, data, profile, error);
    ancillary->spent += profile->size;
    return inflated;
}

/* A C string in UTF-8. */
static char *copy_string(Bytes bytes, bool latin1, Error *error) {
    char *string = allocate(bytes.size * (latin1 ? 2 : 1) + 1, error), *end = string;
    if (!string) return NULL;
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        if (latin1 && byte >= 0x80) *end++ = (char)(0xC0 | byte >> 6), byte &= 0xBF;
        *end++ = (char)byte;
    }
    *end = 0;
    return string;
}

typedef struct {
    Bytes key, language, translated_key, value;
    bool compressed, latin1;
} StoredText;

static bool split_text(uint32_t type, Bytes data, StoredText *text) {
    *text = (StoredText){.latin1 = type != PNG_TYPE('i', 'T', 'X', 't')};
    uint8_t compressed = type == PNG_TYPE('z', 'T', 'X', 't'), method = 0;
    if (!split_string(&data, &text->key) || !text->key.size) return false;
    if (compressed && !split_byte(&data, &method)) return false;
    if (!text->latin1 && !(split_byte(&data, &compressed) && split_byte(&data, &method) &&
                           split_string(&data, &text->language) && split_string(&data, &text->translated_key)))
        return false;
    text->value = data;
    text->compressed = compressed;
    return !compressed || !method;
}

static bool decode_text(PngAncillary *ancillary, const StoredText *stored, Error *error) {
    size_t cost =
        TEXT_COST + stored->key.size + stored->language.size + stored->translated_key.size + stored->value.size;
    if (cost > budget_left(ancillary)) return true;
    ancillary->spent += cost;
    Text text = {copy_string(stored->key, true, error), copy_string(stored->value, stored->latin1, error), NULL, NULL};
    if (stored->language.size) text.language = copy_string(stored->language, true, error);
    if (stored->translated_key.size) text.translated_key = copy_string(stored->translated_key, false, error);
    bool kept = text.key && text.value && (text.language || !stored->language.size) &&
                (text.translated_key || !stored->translated_key.size) &&
                metadata_add_text(ancillary->metadata, &text, error);
    free(text.key), free(text.value), free(text.language), free(text.translated_key);
    return kept;
}

static bool take_text(PngAncillary *ancillary, uint32_t type, Bytes data, Error *error) {
    StoredText stored;
    if (!split_text(type, data, &stored)) return true;
    if (!stored.compressed) return decode_text(ancillary, &stored, error);
    Buffer plain = {0};
    if (!inflate_bounded(ancillary, stored.value, &plain, error)) return false;
    stored.value = (Bytes){plain.data, plain.size};
    bool kept = !plain.data || decode_text(ancillary, &stored, error);
    buffer_free(&plain);
    return kept;
}

static void take_density(Metadata *metadata, Bytes data) {
    if (data.size != 9 || data.data[8] > 1) return;
    metadata_set_resolution(metadata, png_get32(data.data), png_get32(data.data + 4),
                            data.data[8] ? PER_METRE : PER_NO_UNIT);
}

static void take_colour_space(Metadata *metadata, uint32_t type, Bytes data) {
    if (type == PNG_TYPE('g', 'A', 'M', 'A') && data.size == 4) {
        metadata->gamma = png_get32(data.data);
    } else if (type == PNG_TYPE('c', 'H', 'R', 'M') && data.size == sizeof metadata->primaries) {
        metadata->has_primaries = true;
        for (size_t i = 0; i < COUNT_OF(metadata->primaries); i++)
            metadata->primaries[i] = png_get32(data.data + 4 * i);
    } else if (type == PNG_TYPE('s', 'R', 'G', 'B') && data.size == 1 && data.data[0] < 4) {
        metadata->has_srgb = true;
        metadata->srgb_intent = data.data[0];
    } else if (type == PNG_TYPE('c', 'I', 'C', 'P') && data.size == sizeof metadata->cicp) {
        metadata->has_cicp = true;
        memcpy(metadata->cicp, data.data, data.size);
    }
}

bool png_take_ancillary(PngAncillary *ancillary, uint32_t type, Bytes data, Error *error) {
    switch (type) {
    case PNG_TYPE('t', 'E', 'X', 't'):
    case PNG_TYPE('z', 'T', 'X', 't'):
    case PNG_TYPE('i', 'T', 'X', 't'): return take_text(ancillary, type, data, error);
    case PNG_TYPE('i', 'C', 'C', 'P'): return take_profile(ancillary, data, error);
    case PNG_TYPE('p', 'H', 'Y', 's'): take_density(ancillary->metadata, data); return true;
    case PNG_TYPE('e', 'X', 'I', 'f'):
        if (ancillary->has_exif_chunk) return true;
        ancillary->has_exif_chunk = true;
        return metadata_set_exif(ancillary->metadata, data.data, data.size, error);
    default: take_colour_space(ancillary->metadata, type, data); return true;
    }
}
