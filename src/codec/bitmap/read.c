#include "codec/bitmap/bitmap.h"

Reader *bitmap_reader_open(Input *input, Format format, const ReadOptions *options, Error *error) {
    return (format == FORMAT_BMP ? bmp_open : format == FORMAT_TGA ? tga_open : gif_open)(input, options, error);
}
