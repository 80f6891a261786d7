/* What a TIFF page's samples mean. */
#pragma once

#include "codec/colour.h"
#include "codec/reader.h"
#include "codec/tiff/library.h"

enum { MOST_COLOURS = 4 }; /* samples of a pixel: four inks */

/* Of the colour samples. */
typedef enum {
    MEANS_ITSELF,   /* gray, RGB, or an index that is given as it is */
    MEANS_DARKNESS, /* min-is-white */
    MEANS_INDEX,    /* which is looked up */
    MEANS_INKS,
    MEANS_CIE_LAB,
    MEANS_ICC_LAB,
} Meaning;

typedef struct {
    Shape shape;
    SampleLayout layout;
    Meaning meaning;
    int bits;
    int colours;             /* the samples of a stored pixel that come before any alpha or extra bands */
    int planes;              /* 1, or all the samples of a stored pixel */
    int step;                /* samples from one pixel to the next in a plane */
    bool associated;         /* colour is multiplied by alpha */
    bool via_rgba;           /* the samples are those of libtiff's RGBA interface, which does the colour conversion */
    bool loses_indices;      /* they were asked for, and colours are given */
    const char *why_colours; /* the reason for that, unless the output format has no palettes at all */
    uint16_t *colour_table;  /* for MEANS_INDEX: red, green and blue for each index, up to the shape's maxval */
    const uint8_t *colour_bytes; /* the same up to 255, in the memory of that table */
    ColourTransform *transform;  /* to sRGB, for inks that have a profile */
} TiffPixels;

static inline bool tiff_is_lab(const TiffPixels *pixels) {
    return pixels->meaning == MEANS_CIE_LAB || pixels->meaning == MEANS_ICC_LAB;
}

/* Of one plane of `width` pixels. */
static inline int64_t tiff_row_bytes(const TiffPixels *pixels, int64_t width) {
    return divide_up(width * pixels->step * pixels->bits, 8);
}
