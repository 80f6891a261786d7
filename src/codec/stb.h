/* stb_image and stb_image_write, with memory in and an Output out. They verify no checksum and miss some cut files, so
 * callers check around them. */
#pragma once

#include "base/output.h"
#include "codec/reader.h"

/* The shape that the header of a PNG, binary PGM or PPM, BMP, TGA or GIF gives. */
bool stb_shape(Bytes file, Shape *shape, Error *error);

/* Decodes to rows without gaps, with the shape's channels and depth. Release them with free(). */
uint8_t *stb_decode(Bytes file, const Shape *shape, Error *error);

/* Fills an empty buffer with the file that stb_image is to decode, once it has checked what stb_image does not. */
typedef bool StbLoad(Input *input, Buffer *file, Error *error);

/* Loads the whole input as it is. */
StbLoad stb_load_whole;

/* A reader that loads and decodes when its rows are first asked for. The caller may then add `metadata`. */
Reader *stb_reader_open(Input *input, Format format, const Shape *shape, int depth, StbLoad *load, Error *error);

/* Refuses a shape that is not 8-bit, or so large that stb_image_write's ints would overflow. */
bool stb_check_writable(const Shape *shape, Error *error);

/* Encodes rows without gaps as FORMAT_PNG, FORMAT_BMP or FORMAT_TGA. */
bool stb_encode(Format format, const Shape *shape, const uint8_t *pixels, Output *output, Error *error);
