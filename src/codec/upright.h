/* Applies EXIF's orientation to any format's rows. */
#pragma once

#include "codec/reader.h"

/* A reader of the upright pages of `stored`, which it takes over even if it fails. */
Reader *upright_reader(Reader *stored, Error *error);
