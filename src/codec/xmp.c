#include "codec/xmp.h"

#include <string.h>

#include "codec/bytes.h"

#define SPACES " \t\r\n"

/* Matched at the start of a qualified name, by the prefixes that their specifications recommend. */
static const char *const DROPPED[] = {
    /* Pictures. */
    "xmp:Thumbnails", "xap:Thumbnails", "xmp:PageInfo", "xmpTPg:PageInfo", "xmpGImg:", "xapGImg:", "GImage:", "GDepth:",
    /* Pointers to pictures elsewhere in the file, which are not copied. */
    "xmpNote:HasExtendedXMP", "Container:", "GContainer:", "hdrgm:", "GCamera:MotionPhoto", "GCamera:MicroVideo",
    /* Copies of what the file's own header says. */
    "exif:PixelXDimension", "exif:PixelYDimension", "tiff:ImageWidth", "tiff:ImageLength", "tiff:XResolution",
    "tiff:YResolution", "tiff:ResolutionUnit", "tiff:BitsPerSample", "tiff:SamplesPerPixel", "tiff:Compression",
    "tiff:PhotometricInterpretation", "photoshop:ColorMode", "photoshop:ICCProfile"};

/* Text moves from `from` to `to`, which is never ahead of it. */
typedef struct {
    char *from, *to;
} Editor;

static void pass(Editor *editor, size_t count, bool keep) {
    if (keep) editor->to = (char *)memmove(editor->to, editor->from, count) + count;
    editor->from += count;
}

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static bool is_dropped(const char *name) {
    for (size_t i = 0; i < COUNT_OF(DROPPED); i++)
        if (starts_with(name, DROPPED[i])) return true;
    return false;
}

static void reset_orientation(char *value) {
    value += strspn(value, SPACES);
    if (is_digit(*value)) *value = '1';
}

/* Passes the attributes of a start tag and its end. */
static bool pass_attributes(Editor *editor, bool keep, bool *is_empty) {
    for (;;) {
        char *name = editor->from + strspn(editor->from, SPACES);
        *is_empty = starts_with(name, "/>");
        if (*is_empty || *name == '>') {
            pass(editor, (size_t)(name - editor->from) + 1 + *is_empty, keep);
            return true;
        }
        char *open = name + strcspn(name, "\"'<>");
        char *close = *open == '"' || *open == '\'' ? strchr(open + 1, *open) : NULL;
        if (!close) return false;
        if (starts_with(name, "tiff:Orientation")) reset_orientation(open + 1);
        pass(editor, (size_t)(close + 1 - editor->from), keep && !is_dropped(name));
    }
}

bool xmp_clean(char *packet) {
    Editor editor = {packet, packet};
    size_t dropping = 0; /* how deep we are inside a dropped element */
    for (;;) {
        pass(&editor, strcspn(editor.from, "<"), !dropping);
        if (!*editor.from) break;
        const char *name = editor.from + 1;
        if (*name == '/' || *name == '?' || *name == '!') {
            const char *end = starts_with(name, "!--") ? strstr(name, "-->") : name;
            if (!end || !(end = strchr(end, '>'))) return false;
            bool keep = !dropping;
            if (dropping && *name == '/') dropping--;
            pass(&editor, (size_t)(end + 1 - editor.from), keep);
            continue;
        }
        bool keep = !dropping && !is_dropped(name), is_orientation = starts_with(name, "tiff:Orientation"), is_empty;
        pass(&editor, 1 + strcspn(name, SPACES "/>"), keep);
        if (!pass_attributes(&editor, keep, &is_empty)) return false;
        if (is_orientation) reset_orientation(editor.from);
        if (!keep && !is_empty) dropping++;
    }
    *editor.to = 0;
    return !dropping;
}
