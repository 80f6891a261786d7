#include "backend/gpu/ferry.h"

#include <string.h>

/* Pinning costs half a millisecond a megabyte, and the bus needs little more than this to reach its speed. */
enum { BUFFER_BYTES = 512 << 10 };

bool ferry_open(Ferry *ferry, Error *error) {
    return cuda_ok(cudaStreamCreateWithFlags(&ferry->stream, cudaStreamNonBlocking), error) &&
           cuda_ok(cudaMallocHost((void **)&ferry->pinned, 2 * BUFFER_BYTES), error) &&
           cuda_ok(cudaEventCreateWithFlags(&ferry->moved[0], cudaEventDisableTiming), error) &&
           cuda_ok(cudaEventCreateWithFlags(&ferry->moved[1], cudaEventDisableTiming), error);
}

/* These fail only after a fault that an earlier call has reported. */
void ferry_close(Ferry *ferry) {
    for (int i = 0; i < 2; i++)
        if (ferry->moved[i]) (void)cudaEventDestroy(ferry->moved[i]);
    if (ferry->pinned) (void)cudaFreeHost(ferry->pinned);
    if (ferry->stream) (void)cudaStreamDestroy(ferry->stream);
}

/* A buffer's worth of a device band's bytes, padding and all. */
typedef struct {
    size_t start, bytes;
    uint8_t *buffer;
    cudaEvent_t moved;
} Load;

static size_t band_bytes(const Band *device) {
    return device->stride * (size_t)row_count(device->rows);
}

static Load load_at(const Ferry *ferry, const Band *device, size_t start) {
    size_t turn = start / BUFFER_BYTES % 2, bytes = (size_t)min64((int64_t)(band_bytes(device) - start), BUFFER_BYTES);
    return (Load){start, bytes, ferry->pinned + turn * BUFFER_BYTES, ferry->moved[turn]};
}

/* Waits until the bus has done with a buffer, then fills it from the host's rows or empties it into them. */
static bool handle(Load load, const Shape *shape, const Band *host, const Band *device, bool up, Error *error) {
    if (!cuda_ok(cudaEventSynchronize(load.moved), error)) return false;
    int64_t stride = (int64_t)device->stride, start = (int64_t)load.start, end = start + (int64_t)load.bytes;
    for (int64_t y = start / stride; y * stride < end; y++) {
        int64_t from = max64(y * stride, start), bytes = min64(y * stride + (int64_t)row_bytes(shape), end) - from;
        if (bytes <= 0) continue;
        uint8_t *pageable = band_row(host, device->rows.top + y) + (from - y * stride),
                *pinned = load.buffer + (from - start);
        memcpy(up ? pinned : pageable, up ? pageable : pinned, (size_t)bytes);
    }
    return true;
}

static bool move(const Ferry *ferry, Load load, const Band *device, bool up, Error *error) {
    uint8_t *there = device->data + load.start;
    return cuda_ok(cudaMemcpyAsync(up ? there : load.buffer, up ? load.buffer : there, load.bytes,
                                   up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, ferry->stream),
                   error) &&
           cuda_ok(cudaEventRecord(load.moved, ferry->stream), error);
}

bool ferry_upload(Ferry *ferry, const Shape *shape, const Band *host, const Band *device, Error *error) {
    for (size_t start = 0; start < band_bytes(device); start += BUFFER_BYTES) {
        Load load = load_at(ferry, device, start);
        if (!handle(load, shape, host, device, true, error) || !move(ferry, load, device, true, error)) return false;
    }
    return true;
}

bool ferry_download(Ferry *ferry, const Shape *shape, const Band *host, const Band *device, Error *error) {
    if (!move(ferry, load_at(ferry, device, 0), device, false, error)) return false;
    for (size_t start = 0; start < band_bytes(device); start += BUFFER_BYTES) {
        size_t next = start + BUFFER_BYTES;
        if (next < band_bytes(device) && !move(ferry, load_at(ferry, device, next), device, false, error)) return false;
        if (!handle(load_at(ferry, device, start), shape, host, device, false, error)) return false;
    }
    return true;
}
