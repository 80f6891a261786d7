/* XMP packets, edited as text so that all that is not edited stays as it was. */
#pragma once

#include <stdbool.h>

/* In place: removes thumbnails, embedded pictures and what describes the stored pixels, and resets the orientation.
 * False if the packet is too broken for that. */
bool xmp_clean(char *packet);
