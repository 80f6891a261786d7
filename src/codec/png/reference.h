/* PNG through stb_image, the reference that our own decoder is held to. */
#pragma once

#include "codec/png/parse.h"

/* The caller adds the metadata. */
Reader *png_reference_open(Input *input, const PngFile *file, Error *error);
