#include "codec/tiff/library.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "codec/tiff/calibration/recognise.h"

enum { AHEAD_BYTES = 128 << 10 };

bool tiff_read_ahead(Input *input, int64_t offset, void *to, size_t count, Error *error) {
    Bytes bytes;
    if (count < AHEAD_BYTES / 4 && (!input_view(input, offset, 1, &bytes, error) ||
                                    (bytes.size < count && !input_view(input, offset, AHEAD_BYTES, &bytes, error))))
        return false;
    return input_read(input, offset, to, count, error);
}

static tmsize_t note_failure(TiffFile *file, const Error *error) {
    if (!file->complained) file->complaint = *error;
    file->complained = true;
    return -1;
}

static tmsize_t read_bytes(thandle_t handle, void *to, tmsize_t count) {
    TiffFile *file = handle;
    Error error;
    if (!tiff_read_ahead(file->input, file->offset, to, (size_t)count, &error)) return note_failure(file, &error);
    file->offset += count;
    return count;
}

static tmsize_t write_nothing(thandle_t handle, void *bytes, tmsize_t count) {
    (void)handle;
    (void)bytes;
    (void)count;
    return -1;
}

static toff_t size_of(thandle_t handle) {
    return (toff_t)((const TiffFile *)handle)->input->size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffFile *file = handle;
    offset += whence == SEEK_CUR ? (toff_t)file->offset : whence == SEEK_END ? size_of(file) : 0;
    if (offset > INT64_MAX / 2) return (toff_t)-1;
    file->offset = (int64_t)offset;
    return offset;
}

static int close_nothing(thandle_t handle) {
    (void)handle;
    return 0;
}

static bool mentions(const char *message, const char *const *phrases) {
    while (*phrases && !strcasestr(message, *phrases)) phrases++;
    return *phrases != NULL;
}

/* Whether a warning comes from a decoder that then goes on with pixels of its own. */
static bool is_damage(const char *module, const char *message) {
    return mentions(module, (const char *[]){"Fax", "PackBits", NULL}) ||
           mentions(message, (const char *[]){"Corrupt JPEG", "Premature end of JPEG", "Improper JPEG", NULL});
}

static void catch_message(TiffFile *file, bool is_warning, const char *module, const char *format, va_list arguments) {
    if (!file) return; /* Messages without a file are about how libtiff was called, and never about the data. */
    char message[200];
    Error error;
    vsnprintf(message, sizeof message, format, arguments);
    char *cause = message + strspn(message, ": "); /* after the file's name, which is empty */
    if (cause[0] && islower((unsigned char)cause[1])) cause[0] = (char)tolower((unsigned char)cause[0]);
    bool foreign = mentions(cause, (const char *[]){"unsupported JPEG", "not implemented", "cannot handle more", NULL});
    error_set(&error, "%s: %s", foreign ? "this kind of TIFF is not supported" : "damaged TIFF", cause);
    if (mentions(cause, (const char *[]){"out of memory", "insufficient memory", "no space", "to allocate", "malloc",
                                         "insertion in", NULL}))
        file->starved = true;
    else if (!is_warning || (file->decoding && is_damage(module ? module : "", cause)))
        note_failure(file, &error);
}

static void catch_error(thandle_t file, const char *module, const char *format, va_list arguments) {
    catch_message(file, false, module, format, arguments);
}

static void catch_warning(thandle_t file, const char *module, const char *format, va_list arguments) {
    catch_message(file, true, module, format, arguments);
}

/* Before libtiff 4.5 a file cannot have handlers of its own. These serve the whole process, and are told the file. */
static void install_handlers(void) {
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandlerExt(catch_error);
    TIFFSetWarningHandlerExt(catch_warning);
}

static DescriptionKind first_description_kind(TIFF *tiff) {
    const char *text = NULL;
    return TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text) && text ? description_kind(text) : DESCRIPTION_PLAIN;
}

bool tiff_open(TiffFile *file, Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    /* m: not mapped. c: strips as they are stored. */
    file->tiff = TIFFClientOpen("", "rmc", file, read_bytes, write_nothing, seek, close_nothing, size_of, NULL, NULL);
    if (!file->tiff) return tiff_fail(file, error);
    file->origin = first_description_kind(file->tiff);
    return true;
}

void tiff_close(TiffFile *file) {
    if (file->tiff) TIFFClose(file->tiff);
    file->tiff = NULL;
}

bool tiff_fail(const TiffFile *file, Error *error) {
    if (file->starved) return FAIL(error, "out of memory (TIFF)");
    return FAIL(error, "%s",
                file->complained ? file->complaint.text : "damaged TIFF: a directory or strip cannot be read");
}

uint16_t tiff_short(TIFF *tiff, uint32_t tag, uint16_t fallback) {
    TIFFGetFieldDefaulted(tiff, tag, &fallback);
    return fallback;
}

uint32_t tiff_long(TIFF *tiff, uint32_t tag, uint32_t fallback) {
    TIFFGetFieldDefaulted(tiff, tag, &fallback);
    return fallback;
}

bool tiff_stored_entry(const TiffFile *file, uint16_t tag, IfdEntry *entry, Error *error) {
    IfdSource source = ifd_source(file->input);
    *entry = ifd_find(&source, (int64_t)TIFFCurrentDirOffset(file->tiff), tag);
    return ifd_check(&source, error);
}
