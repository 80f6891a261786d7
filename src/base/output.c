#include "base/output.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/input.h"

enum { COPY_BYTES = 1 << 20, MOST_BUFFERED_BYTES = 64 << 10 };

Output output_to_memory(void) {
    return (Output){.fd = -1, .seekable = true};
}

Output output_to_new_file(int fd) {
    return (Output){.fd = fd, .seekable = true, .is_buffering = true};
}

bool output_temporary(Output *output, Error *error) {
    const char *directory = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gpuimg-XXXXXX", directory && *directory ? directory : "/tmp");
    *output = (Output){.fd = mkostemp(path, O_CLOEXEC), .seekable = true};
    if (output->fd < 0) return FAIL_ERRNO(error, "cannot make a temporary file (see TMPDIR)");
    unlink(path);
    return true;
}

static bool write_memory(Buffer *memory, size_t offset, const void *bytes, size_t count, Error *error) {
    if (offset + count > memory->size) {
        if (!buffer_reserve(memory, offset + count - memory->size, error)) return false;
        if (offset > memory->size) memset(memory->data + memory->size, 0, offset - memory->size);
        memory->size = offset + count;
    }
    if (count) memcpy(memory->data + offset, bytes, count);
    return true;
}

static bool write_file(const Output *output, int64_t offset, const void *bytes, size_t count, Error *error) {
    for (size_t done = 0; done < count;) {
        const uint8_t *rest = (const uint8_t *)bytes + done;
        ssize_t written = output->seekable ? pwrite(output->fd, rest, count - done, offset + (int64_t)done)
                                           : write(output->fd, rest, count - done);
        if (written < 0 && errno != EINTR) return FAIL_ERRNO(error, "cannot write");
        if (written > 0) done += (size_t)written;
    }
    return true;
}

bool output_flush(Output *output, Error *error) {
    if (!output->is_buffering) return true;
    output->is_buffering = false;
    bool ok = write_file(output, 0, output->memory.data, output->memory.size, error);
    buffer_free(&output->memory);
    return ok;
}

static bool is_in_memory(const Output *output) {
    return output->fd < 0 || output->is_buffering;
}

bool output_write_at(Output *output, int64_t offset, const void *bytes, size_t count, Error *error) {
    assert(output->seekable || offset == output->size);
    int64_t end = offset + (int64_t)count;
    if (end > MOST_BUFFERED_BYTES && !output_flush(output, error)) return false;
    bool ok = is_in_memory(output) ? write_memory(&output->memory, (size_t)offset, bytes, count, error)
                                   : write_file(output, offset, bytes, count, error);
    if (ok) output->size = max64(output->size, end);
    return ok;
}

bool output_write(Output *output, const void *bytes, size_t count, Error *error) {
    return output_write_at(output, output->size, bytes, count, error);
}

bool output_append_all(Output *output, const Output *from, Error *error) {
    if (is_in_memory(from)) return output_write(output, from->memory.data, from->memory.size, error);
    Input input = {.fd = from->fd, .size = from->size};
    Bytes bytes = {0};
    bool ok = true;
    for (int64_t offset = 0; ok && offset < input.size; offset += (int64_t)bytes.size)
        ok = input_view(&input, offset, COPY_BYTES, &bytes, error) &&
             output_write(output, bytes.data, bytes.size, error);
    input_close(&input);
    return ok;
}
