/* libtiff on an Input, with its messages caught. The handlers take every file's handle for a TiffFile, so any other
 * user of libtiff in the process must remove them while it works. */
#pragma once

#include <tiffio.h>

#include "codec/ifd.h"
#include "codec/tiff/calibration/description.h"

/* Set `input`, and the rest to zero. It must not move while open. */
typedef struct {
    TIFF *tiff;
    Input *input;
    int64_t offset;
    DescriptionKind origin; /* of the first description, which tells whose conventions the file follows */
    bool decoding;          /* pixels, not directories: a warning then means that libtiff made some up */
    bool starved;           /* libtiff lacked memory at some time, and may have left out a tag for that */
    bool complained;
    Error complaint; /* the first since tiff_listen */
} TiffFile;

bool tiff_open(TiffFile *file, Error *error);
void tiff_close(TiffFile *file);

/* Forgets the complaints so far. */
static inline void tiff_listen(TiffFile *file, bool decoding) {
    file->decoding = decoding;
    file->complained = false;
}

/* Always false: gives the complaint as the cause. */
bool tiff_fail(const TiffFile *file, Error *error);

/* A field of one SHORT or one LONG, or its default, or else `fallback`. */
uint16_t tiff_short(TIFF *tiff, uint32_t tag, uint16_t fallback);
uint32_t tiff_long(TIFF *tiff, uint32_t tag, uint32_t fallback);

/* An entry of the present directory as the file has it, or all zeros: for those that libtiff invents, pads or drops. */
bool tiff_stored_entry(const TiffFile *file, uint16_t tag, IfdEntry *entry, Error *error);

/* Like input_read, but reads far ahead: strips are often only a few KB each. */
bool tiff_read_ahead(Input *input, int64_t offset, void *to, size_t count, Error *error);
