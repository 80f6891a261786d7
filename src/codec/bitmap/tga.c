/* stb_image accepts a cut TGA, ignores a right-to-left one's direction and takes an unused fourth byte for alpha. */
#include "codec/bitmap/bitmap.h"

enum { HEADER_BYTES = 18, LONGEST_RUN = 128, MIRRORED = 2 };

typedef struct {
    int64_t pixels, offset; /* of the first pixel */
    int pixel_bytes, alpha_bits;
    bool runs, right_to_left, map_is_shifted;
} Tga;

static Tga parse(const uint8_t *header) {
    return (Tga){.pixels = (int64_t)little16(header + 12) * little16(header + 14),
                 .offset = HEADER_BYTES + header[0] + little16(header + 5) * divide_up(header[7], 8),
                 .pixel_bytes = (int)divide_up(header[16], 8),
                 .alpha_bits = header[17] & 15,
                 .runs = header[2] & 8,
                 .right_to_left = header[17] & 16,
                 .map_is_shifted = little16(header + 3)};
}

typedef enum { JUST_CHECK, FIND_ALPHA, FILL_ALPHA } Visit;

/* Walks the stored pixels. False if they are cut short or, for FIND_ALPHA, as soon as one has an alpha above 0. */
static bool walk(const Tga *tga, Buffer *file, Visit visit) {
    int64_t at = tga->offset, size = (int64_t)file->size;
    for (int64_t done = 0, count, stored; done < tga->pixels; done += count, at += stored * tga->pixel_bytes) {
        if (at >= size) return false;
        int packet = tga->runs ? file->data[at++] : 0;
        count = tga->runs ? packet % LONGEST_RUN + 1 : tga->pixels;
        stored = packet >= LONGEST_RUN ? 1 : min64(count, tga->pixels - done);
        if (at + stored * tga->pixel_bytes > size) return false;
        for (int64_t i = 0; visit != JUST_CHECK && i < stored; i++) {
            uint8_t *alpha = &file->data[at + 4 * i + 3];
            if (*alpha) return false;
            if (visit == FILL_ALPHA) *alpha = 255;
        }
    }
    return true;
}

static bool load(Input *input, Buffer *file, Error *error) {
    if (!stb_load_whole(input, file, error)) return false;
    Tga tga = parse(file->data);
    if (!walk(&tga, file, JUST_CHECK)) return FAIL(error, "the file is cut short");
    if (tga.pixel_bytes == 4 && !tga.alpha_bits && walk(&tga, file, FIND_ALPHA)) walk(&tga, file, FILL_ALPHA);
    return true;
}

Reader *tga_open(Input *input, const ReadOptions *options, Error *error) {
    uint8_t header[HEADER_BYTES];
    Shape shape;
    if (!input_read(input, 0, header, sizeof header, error) ||
        !stb_shape((Bytes){header, sizeof header}, &shape, error) ||
        !reader_check_size(shape.width, shape.height, options, error))
        return NULL;
    Tga tga = parse(header);
    if (tga.map_is_shifted) {
        error_set(error, "TGA whose colour map does not start at 0 is not supported");
        return NULL;
    }
    int64_t least =
        tga.runs ? divide_up(tga.pixels, LONGEST_RUN) * (1 + tga.pixel_bytes) : tga.pixels * tga.pixel_bytes;
    if (!reader_check_room(input, tga.offset + least, &shape, error)) return NULL;
    Reader *reader = stb_reader_open(input, FORMAT_TGA, &shape, 8, load, error);
    if (reader && tga.right_to_left) reader->metadata.orientation = MIRRORED;
    return reader;
}
