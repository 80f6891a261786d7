#include "codec/tiff/library.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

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
    (void)handle, (void)bytes, (void)count;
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

static int catch_error(TIFF *tiff, void *handle, const char *module, const char *format, va_list arguments) {
    char message[200];
    Error error;
    (void)tiff, (void)module;
    vsnprintf(message, sizeof message, format, arguments);
    char *cause = message + strspn(message, ": "); /* after the file's name, which is empty */
    if (cause[0] && islower((unsigned char)cause[1])) cause[0] = (char)tolower((unsigned char)cause[0]);
    if (strcasestr(cause, "out of memory") || strcasestr(cause, "no space") || strcasestr(cause, "to allocate"))
        error_set(&error, "out of memory (TIFF)");
    else
        error_set(&error, "damaged TIFF: %s", cause);
    note_failure(handle, &error);
    return 1;
}

/* Of the decoders that warn and then go on with pixels of their own. */
static bool is_damage(const char *module, const char *format, va_list arguments) {
    if (!module) return false;
    if (!strncmp(module, "Fax", 3) || !strncmp(module, "PackBits", 8)) return true;
    if (strcmp(module, "JPEGLib") != 0 && strcmp(module, "LibJpeg") != 0) return strstr(format, "Improper JPEG");
    char message[200];
    va_list copy;
    va_copy(copy, arguments);
    vsnprintf(message, sizeof message, format, copy);
    va_end(copy);
    return strstr(message, "Corrupt") || strstr(message, "Premature");
}

static int catch_warning(TIFF *tiff, void *handle, const char *module, const char *format, va_list arguments) {
    if (((TiffFile *)handle)->decoding && is_damage(module, format, arguments))
        catch_error(tiff, handle, module, format, arguments);
    return 1;
}

bool tiff_open(TiffFile *file, Error *error) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) return FAIL(error, "out of memory (TIFF)");
    TIFFOpenOptionsSetErrorHandlerExtR(options, catch_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, catch_warning, file);
    /* m: not mapped. c: strips as they are stored. */
    file->tiff = TIFFClientOpenExt("", "rmc", file, read_bytes, write_nothing, seek, close_nothing, size_of, NULL, NULL,
                                   options);
    TIFFOpenOptionsFree(options);
    return file->tiff || tiff_fail(file, error);
}

void tiff_close(TiffFile *file) {
    if (file->tiff) TIFFClose(file->tiff);
    file->tiff = NULL;
}

bool tiff_fail(const TiffFile *file, Error *error) {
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
