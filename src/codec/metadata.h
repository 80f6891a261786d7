/* What a file says about its picture, apart from any format. */
#pragma once

#include "codec/calibration.h"
#include "codec/format.h"
#include "codec/layout.h"
#include "codec/metadata/text_list.h"
#include "codec/reduction.h"
#include "codec/remarks.h"

/* What must be left as it was for an attachment to stay true. */
typedef enum {
    NEEDS_NOTHING,
    NEEDS_GEOMETRY, /* where the pixels are stored */
    NEEDS_SCALE,    /* what a sample's value stands for */
    NEEDS_PIXELS,   /* all of that, and the values too */
} AttachmentNeed;

/* A PNG chunk, a JPEG segment or Netpbm's comments, which are copied without being understood, and so only to a file of
 * the same format. */
typedef struct {
    Format format;
    uint32_t type; /* the chunk's four letters, or the segment's marker */
    AttachmentNeed need;
    bool only_in_place;   /* it may be private, or is about the file itself */
    bool is_derived;      /* it follows from the pixels, so nothing is lost with it */
    bool describes_light; /* it is needed to show a picture of high dynamic range right */
    Buffer data;
} Attachment;

/* A page's place in a microscope's stack, whose pages are slices of one recording. */
typedef struct {
    bool in_stack;
    bool alone;            /* the stack has no other page */
    bool is_whole_channel; /* the file has several channels, and no other page of this one */
    int series;            /* the recording, where a file holds several */
    int channel;           /* the dye or detector that this page shows */
} StackPlace;

/* All zeros is none. It owns its memory. A reader keeps what it finds, and metadata_adapt decides what goes. */
typedef struct Metadata {
    double x_dpi, y_dpi; /* 0 when unknown */
    bool aspect_only;    /* x_dpi and y_dpi have no unit and only give the pixels' shape */
    Buffer profile;      /* ICC */
    uint32_t gamma;      /* as in PNG's gAMA, or 0 */
    bool has_primaries, has_srgb, has_cicp;
    uint32_t primaries[8];       /* as in cHRM */
    uint8_t srgb_intent;         /* as in sRGB */
    uint8_t cicp[4];             /* as in cICP */
    bool adobe_rgb;              /* EXIF marks the colours as Adobe RGB, as cameras do in place of a profile */
    uint8_t significant_bits[4]; /* as in sBIT, for red, green, blue and alpha; gray fills the first three */
    bool has_background;
    uint16_t background[3]; /* as in bKGD, but always RGB up to 65535 */
    Buffer exif;            /* starts at the TIFF header */
    Buffer iptc;            /* IPTC's records, as in Photoshop's resource */
    Buffer photoshop;       /* Photoshop's other resources, but for its thumbnail */
    Buffer attachments;     /* an array of Attachment */
    Buffer texts;           /* an array of Text */
    int orientation; /* EXIF's 2 to 8 when the stored rows are not upright; reader_open turns them and clears it */
    int applied_orientation; /* the one that reader_open has applied, or 0 */
    bool colours_converted;  /* CMYK, Lab or another RGB has been turned into sRGB */
    bool from_lossy;         /* the file's coding does not keep pixels exactly */
    Reduction reduction;
    SampleLayout layout;
    Calibration *calibration;
    StackPlace stack;
    Remarks remarks; /* a reader may add to them until it has given the page's last row */
} Metadata;

static inline const Text *metadata_texts(const Metadata *metadata, size_t *count) {
    *count = metadata->texts.size / sizeof(Text);
    return (const Text *)metadata->texts.data;
}

static inline const Attachment *metadata_attachments(const Metadata *metadata, size_t *count) {
    *count = metadata->attachments.size / sizeof(Attachment);
    return (const Attachment *)metadata->attachments.data;
}

void metadata_free(Metadata *metadata);
bool metadata_copy(Metadata *to, const Metadata *from, Error *error);

/* Roughly the memory that it holds. */
size_t metadata_bytes(const Metadata *metadata);

typedef enum { PER_NO_UNIT, PER_INCH, PER_CENTIMETRE, PER_METRE } ResolutionUnit;

/* Ignores values that make no sense, and 1 by 1 without a unit, which says nothing. */
void metadata_set_resolution(Metadata *metadata, double x, double y, ResolutionUnit unit);

/* The key of the text that is an XMP packet. */
#define XMP_KEY "XML:com.adobe.xmp"

/* The value of the first text with this key, or NULL. */
const char *metadata_find_text(const Metadata *metadata, const char *key);

/* Adds a text from a format that does not say how it is encoded: up to any NUL, as UTF-8 if it is, else as Latin-1. */
bool metadata_add_string(Metadata *metadata, const char *key, const void *bytes, size_t size, Error *error);

/* Keeps a copy of `text`. If it holds another format's block in hexadecimal, that moves to its proper place. */
bool metadata_add_text(Metadata *metadata, const Text *text, Error *error);

/* Removes every text with this key. */
void metadata_remove_text(Metadata *metadata, const char *key);

/* Takes an EXIF block, with or without "Exif\0\0" before it, in place of any other. A block that cannot be understood
 * is dropped with a remark; only lack of memory fails. */
bool metadata_set_exif(Metadata *metadata, const uint8_t *bytes, size_t size, Error *error);

/* Keeps the first block of IPTC records. */
bool metadata_set_iptc(Metadata *metadata, const uint8_t *bytes, size_t size, Error *error);

/* Takes Photoshop's image resources, and the IPTC records among them. */
bool metadata_add_photoshop(Metadata *metadata, const uint8_t *bytes, size_t size, Error *error);

/* Keeps `attachment` with a copy of these bytes as its data. */
bool metadata_attach(Metadata *metadata, Attachment attachment, const uint8_t *bytes, size_t size, Error *error);

/* Remarks that the file holds this kind of metadata, and that it could not be read. */
void metadata_drop_damaged(Metadata *metadata, const char *kind);

/* A reader calls this when it has added all that it found. Sets `orientation` from EXIF, or else from XMP, and takes
 * EXIF's resolution unless the format gave one with a unit. */
bool metadata_finish(Metadata *metadata, Error *error);

/* What the user has asked to be kept. */
typedef struct {
    bool strip;
    bool keep_private;
    bool in_place;         /* the result replaces the only copy */
    double dpi;            /* the result's, or 0 to keep its physical size */
    bool needs_resolution; /* it is not stripped, since it gives the size of the page */
} MetadataRules;

/* Makes the metadata of a picture true of its result, and removes thumbnails and what the rules do not keep. A resized
 * picture keeps its physical size, and a profile stays only if it describes the result's channels. */
bool metadata_adapt(Metadata *metadata, const Change *change, const MetadataRules *rules, Error *error);

/* Gives the profile for a format that has no place for PNG's other ways to describe colours. It may be empty. The
 * caller frees it, after a failure too. */
bool metadata_sole_profile(const Metadata *metadata, const Shape *shape, Buffer *profile, Error *error);
