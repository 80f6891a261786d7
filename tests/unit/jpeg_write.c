/* Our JPEG is, byte for byte, the one that libjpeg writes in one piece with a restart marker after each row of MCUs. */
#include <string.h>

#include "codec/jpeg/library.h"
#include "tests/support/pages.h"
#include "tests/unit/check.h"

static Buffer by_libjpeg(const Picture *picture, int quality) {
    const Shape *shape = &picture->shape;
    struct jpeg_error_mgr manager;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&manager)};
    unsigned char *bytes = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &bytes, &size);
    codec.image_width = (JDIMENSION)shape->width;
    codec.image_height = (JDIMENSION)shape->height;
    codec.input_components = shape->channels;
    codec.in_color_space = shape->channels == 3 ? JCS_RGB : JCS_GRAYSCALE;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, quality, TRUE);
    if (quality > 95) {
        codec.comp_info[0].h_samp_factor = 1;
        codec.comp_info[0].v_samp_factor = 1;
    }
    codec.restart_in_rows = 1;
    jpeg_start_compress(&codec, TRUE);
    for (int64_t y = 0; y < shape->height; y++)
        jpeg_write_scanlines(&codec, (JSAMPROW[]){picture->pixels + y * row_bytes(shape)}, 1);
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    return (Buffer){bytes, size, size};
}

/* Paints a box in one colour, which may reach any side of the picture. Then it changes one sample anywhere. */
static void add_flat_box(Picture *picture, uint64_t *random) {
    const Shape *shape = &picture->shape;
    int64_t left = max64(random_between(random, -shape->width, shape->width - 1), 0);
    int64_t right = min64(random_between(random, left + 1, 2 * shape->width), shape->width);
    int64_t top = max64(random_between(random, -shape->height, shape->height - 1), 0);
    int64_t bottom = min64(random_between(random, top + 1, 2 * shape->height), shape->height);
    uint8_t colour[3];
    for (int c = 0; c < shape->channels; c++) colour[c] = (uint8_t)clamp64(random_between(random, -100, 355), 0, 255);
    for (int64_t y = top; y < bottom; y++)
        for (int64_t x = left; x < right; x++)
            memcpy(picture->pixels + (y * shape->width + x) * shape->channels, colour, (size_t)shape->channels);
    picture->pixels[random_between(random, 0, (int64_t)image_bytes(shape) - 1)] ^= 128;
}

int main(void) {
    uint64_t random = (uint64_t)setting("SEED", 1);
    for (int64_t i = setting("CASES", 1500); i > 0; i--) {
        int64_t longest = 1 << random_between(&random, 2, 10);
        int64_t widest = i % 99 ? longest : 10000;
        bool colour = i % 2 == 0;
        Shape shape = plain_shape(random_between(&random, 1, widest),
                                  random_between(&random, 1, min64(longest / 2, 100)), colour ? 3 : 1, 255);
        WriteOptions options = {.quality = (int)min64(random_between(&random, 1, 120), 100)};
        Picture picture = picture_paint(&shape, &random);
        /* The extremes give the largest coefficients. */
        for (size_t k = 0; i % 3 == 0 && k < image_bytes(&shape); k++) picture.pixels[k] = picture.pixels[k] % 2 * 255;
        for (int64_t boxes = random_between(&random, -2, 3); boxes > 0; boxes--) add_flat_box(&picture, &random);
        choose_isa(&random);
        Buffer ours = pages_encode(FORMAT_JPEG, &picture, 1, NULL, &options, random_between(&random, 1, 70));
        Buffer theirs = by_libjpeg(&picture, options.quality);
        CHECK(ours.size == theirs.size && !memcmp(ours.data, theirs.data, ours.size), "%dx%dx%d at quality %d",
              (int)shape.width, (int)shape.height, shape.channels, options.quality);
        buffer_free(&ours);
        buffer_free(&theirs);
        free(picture.pixels);
    }
    return 0;
}
