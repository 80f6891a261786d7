#include "codec/tiff/calibration/description.h"

#include <stdlib.h>

Description *description_create(DescriptionKind kind, Buffer *text, Error *error) {
    Description *description = allocate_zeroed(1, sizeof *description, error);
    if (!description) {
        buffer_free(text);
        return NULL;
    }
    atomic_init(&description->users, 1);
    description->kind = kind;
    description->text = *text;
    *text = (Buffer){0};
    return description;
}

Description *description_share(Description *description) {
    if (description) atomic_fetch_add(&description->users, 1);
    return description;
}

void description_release(Description *description) {
    if (!description || atomic_fetch_sub(&description->users, 1) > 1) return;
    buffer_free(&description->text);
    buffer_free(&description->ome.images);
    buffer_free(&description->ome.runs);
    ome_index_free(description->ome.index);
    buffer_free(&description->imagej.blocks);
    buffer_free(&description->imagej.bytes);
    free(description);
}
