#include "codec/format.h"

#include <string.h>
#include <strings.h>

static const FormatInfo FORMATS[FORMAT_COUNT] = {
    [FORMAT_NONE] = {"unknown", .extensions = ""},
    [FORMAT_PNG] = {"PNG", "png", .alpha = true, .deep = true, .one_bit = true, .profile = true, .palette_entries = 256,
                    .palette_alpha = true, .resolution = true},
    [FORMAT_JPEG] = {"JPEG", .extensions = "jpg jpeg jpe jfif", .profile = true, .resolution = true, .quality = true},
    [FORMAT_TIFF] = {"TIFF", "tif tiff btf", .alpha = true, .deep = true, .one_bit = true, .pages = true,
                     .profile = true, .scientific = true, .palette_entries = 65536, .resolution = true},
    [FORMAT_PBM] = {"PBM", "pbm", .deep = true, .one_bit = true, .any_maxval = true, .pages = true},
    [FORMAT_PGM] = {"PGM", "pgm", .deep = true, .any_maxval = true, .pages = true},
    [FORMAT_PPM] = {"PPM", "ppm", .deep = true, .any_maxval = true, .pages = true},
    [FORMAT_PNM] = {"PNM", "pnm", .alpha = true, .deep = true, .any_maxval = true, .pages = true},
    [FORMAT_PAM] = {"PAM", "pam", .alpha = true, .deep = true, .any_maxval = true, .pages = true},
    [FORMAT_BMP] = {"BMP", "bmp", .alpha = true, .resolution = true},
    [FORMAT_TGA] = {"TGA", "tga", .alpha = true},
    [FORMAT_WEBP] = {"WebP", "webp", .alpha = true, .profile = true, .resolution = true, .quality = true},
    [FORMAT_GIF] = {"GIF", "gif", .alpha = true},
    [FORMAT_PDF] = {"PDF", "pdf", .alpha = true, .deep = true, .one_bit = true, .pages = true, .profile = true,
                    .palette_entries = 256, .resolution = true, .quality = true},
};

static const char FOREIGN_EXTENSIONS[] = "heic heif hif avif jxl jp2 j2k jpx jxr psd psb exr pfm hdr qoi xcf "
                                         "dds fits dcm djvu cr2 cr3 crw nef nrw arw dng orf rw2 raf pef srw";

const FormatInfo *format_info(Format format) {
    return &FORMATS[format];
}

bool format_holds_palette(Format format, size_t entries, bool transparent) {
    return entries <= (size_t)FORMATS[format].palette_entries && (!transparent || FORMATS[format].palette_alpha);
}

static bool is_listed(const char *word, const char *list) {
    while (*list) {
        size_t length = strcspn(list, " ");
        if (!strncasecmp(word, list, length) && !word[length]) return true;
        list += length + (list[length] == ' ');
    }
    return false;
}

Format format_from_extension(const char *extension) {
    for (Format format = FORMAT_NONE; format < FORMAT_COUNT; format++)
        if (is_listed(extension, FORMATS[format].extensions)) return format;
    return FORMAT_NONE;
}

bool format_is_foreign_extension(const char *extension) {
    return is_listed(extension, FOREIGN_EXTENSIONS);
}
