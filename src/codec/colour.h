/* Conversion of colours to sRGB, through Little CMS. */
#pragma once

#include "codec/colour/tables.h"
#include "codec/metadata.h"

typedef struct ColourTransform ColourTransform;

/* For the pixels of a page that is to lose its profile. Gives NULL where they need no conversion: if they are gray, or
 * their metadata does not describe their colours, or describes sRGB. A broken profile describes nothing. */
bool colour_open_for_page(const Shape *shape, const Metadata *metadata, ColourTransform **transform, Error *error);

/* The same for STAGE_SRGB, which converts gray too. The table, which the caller frees, is empty if none is needed. */
bool colour_table_for_page(const Shape *shape, const Metadata *metadata, SrgbTable *table, Error *error);

/* The part of the metadata that those two read. Its profile is copied to `room`, so it must not be freed. */
Metadata colour_description(const Metadata *metadata, uint8_t *room);

/* Removes that part from the metadata of a page that has been converted. metadata_adapt then corrects its EXIF. */
void colour_describe_as_srgb(Metadata *metadata);

/* For a reader: from CMYK, in which 0 is no ink, to RGB of the same depth. Samples have 8 or 16 bits, in host byte
 * order. `profile` may be empty; without a usable one this gives NULL, and the reader then uses light_through_inks. */
bool colour_open_for_inks(int sample_bytes, const Buffer *profile, ColourTransform **transform, Error *error);

/* Converts `count` pixels, and copies any alpha of a page. For any thread. `to` and `from` do not overlap. */
void colour_convert(const ColourTransform *transform, const uint8_t *from, uint8_t *to, int64_t count);

/* Takes NULL too. */
void colour_close(ColourTransform *transform);

/* Whether a gray or RGB picture looks the same without this profile: if it is sRGB in effect, or is too broken for a
 * viewer to use. Only lack of memory fails. */
bool colour_profile_is_srgb(const Buffer *profile, bool *is_srgb, Error *error);

/* Makes a profile that says what PNG's cICP, or its gAMA and cHRM, say, for a format that has no place for those. It
 * takes the place of the metadata's own profile, which cICP outranks. It is left empty if the chunks describe sRGB or
 * nothing, or are outranked by that profile. The caller frees it, after a failure too. */
bool colour_profile_from_chunks(const Metadata *metadata, bool gray, Buffer *profile, Error *error);
