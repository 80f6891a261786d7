/* The file formats: their names, and what each can hold. */
#pragma once

#include "base/input.h"

typedef enum {
    FORMAT_NONE,
    FORMAT_PNG,
    FORMAT_JPEG,
    FORMAT_TIFF,
    FORMAT_PBM, /* the Netpbm formats write the next wider form when their own cannot hold the pixels */
    FORMAT_PGM,
    FORMAT_PPM,
    FORMAT_PNM, /* for writing only: PGM, PPM or PAM, as the channels ask */
    FORMAT_PAM,
    FORMAT_BMP,
    FORMAT_TGA,
    FORMAT_WEBP,
    FORMAT_GIF, /* for reading only */
    FORMAT_PDF, /* for writing only */
    FORMAT_COUNT
} Format;

typedef struct {
    const char *name;       /* for messages: "PNG" */
    const char *extensions; /* lower case, separated by spaces, the usual one first */
    bool alpha;             /* has an alpha channel */
    bool deep;              /* has 16-bit samples */
    bool one_bit;           /* stores a bilevel image in one bit a pixel */
    bool any_maxval;        /* is Netpbm; the other writers take only 255 and, if deep, 65535 */
    bool pages;             /* holds many pages or frames */
    bool profile;           /* has a place for a colour profile */
    bool resolution;        /* and for a resolution */
    bool scientific;        /* holds extra bands and signed samples */
    bool quality;           /* --quality bears on it */
    int palette_entries;    /* at most; 0 if we write it no palette */
    bool palette_alpha;     /* its palette's entries may be transparent */
} FormatInfo;

const FormatInfo *format_info(Format format);

/* Whether a format can hold a palette of so many entries, of which some may be transparent. */
bool format_holds_palette(Format format, size_t entries, bool transparent);

/* By an extension without its dot, in either case; FORMAT_NONE if it is not ours. */
Format format_from_extension(const char *extension);

/* Whether an extension is that of an image that we cannot read, such as "heic". */
bool format_is_foreign_extension(const char *extension);

typedef struct {
    Format format;       /* FORMAT_NONE if we cannot read it */
    const char *foreign; /* then, if it is a kind of picture that we know of, its name: "HEIC" */
} Sniffed;

/* By the first bytes. It never waits on a pipe for more than the shortest Netpbm frame holds. */
bool format_sniff(Input *input, Sniffed *sniffed, Error *error);
