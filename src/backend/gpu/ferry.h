/* Copies bands between pageable memory and the device through two small pinned buffers: the host fills or empties one
 * while the bus moves the other. Several threads can do so at once, which the driver's own staging does not allow. */
#pragma once

#include "backend/gpu/device.h"

typedef struct {
    cudaStream_t stream;
    uint8_t *pinned;
    cudaEvent_t moved[2]; /* the last copy to or from each buffer */
} Ferry;

/* Takes a ferry of zeros, and makes it a stream. Close it even after a failure. */
bool ferry_open(Ferry *ferry, Error *error);
void ferry_close(Ferry *ferry);

/* These copy the rows of `device`, which `host` holds. An upload is queued, and a download has ended, on return. */
bool ferry_upload(Ferry *ferry, const Shape *shape, const Band *host, const Band *device, Error *error);
bool ferry_download(Ferry *ferry, const Shape *shape, const Band *host, const Band *device, Error *error);
