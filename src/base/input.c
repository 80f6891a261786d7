/* Small reads are served from a window that reads ahead, to save system calls. Large ones go straight to the caller. */
#include "base/input.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/latency.h"

enum { READ_AHEAD = 16 << 10, SMALL_FILE_BYTES = 128 << 10, PIPE_BYTES = 1 << 20 };

int input_open_file(const char *path) {
    double start = clock_seconds();
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    latency_note(CALL_OPEN, start);
    return fd;
}

bool input_from_fd(Input *input, int fd, Error *error) {
    *input = (Input){.fd = fd, .size = -1};
    struct stat status;
    if (fstat(fd, &status)) return FAIL_ERRNO(error, "cannot read");
    if (S_ISREG(status.st_mode)) {
        /* Only standard input can have been read in part before it reached us. */
        if (fd == STDIN_FILENO) input->start = max64(lseek(fd, 0, SEEK_CUR), 0);
        input->size = max64(status.st_size - input->start, 0);
    } else if (S_ISFIFO(status.st_mode)) {
        fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES); /* only saves wake-ups, so a refusal does not matter */
    }
    return true;
}

Input input_from_memory(const uint8_t *data, size_t size) {
    return (Input){.fd = -1, .size = (int64_t)size, .memory = data};
}

void input_close(Input *input) {
    if (input->spooled) close(input->fd);
    buffer_free(&input->window);
}

/* Reads until it has `least` bytes or the input ends, and at most `most`. A pipe must be at `offset`. */
static bool read_at_least(Input *input, int64_t offset, uint8_t *to, size_t least, size_t most, size_t *got,
                          Error *error) {
    *got = 0;
    while (*got < least) {
        ssize_t count = input->size < 0 ? read(input->fd, to + *got, most - *got)
                                        : pread(input->fd, to + *got, most - *got, input->start + offset + *got);
        if (count < 0 && errno != EINTR) return FAIL_ERRNO(error, "cannot read");
        if (count == 0) return input->size < 0 || FAIL(error, "the file shrank while it was read");
        if (count > 0) *got += (size_t)count;
    }
    return true;
}

static int64_t window_end(const Input *input) {
    return input->window_offset + (int64_t)input->window.size;
}

/* Starts the window at `offset`, keeping what it holds from there on. A pipe that ends sooner leaves it short. */
static bool move_window(Input *input, int64_t offset, Error *error) {
    Buffer *window = &input->window;
    if (input->size < 0 && offset < input->window_offset) return FAIL(error, "cannot go back in a pipe");
    /* A pipe cannot seek, so what lies before the offset is read and dropped. */
    while (input->size < 0 && window_end(input) < offset) {
        input->window_offset = window_end(input);
        window->size = 0;
        if (!buffer_reserve(window, PIPE_BYTES, error) ||
            !read_at_least(input, 0, window->data, 1, PIPE_BYTES, &window->size, error))
            return false;
        if (!window->size) return true;
    }
    size_t kept = offset >= input->window_offset ? (size_t)max64(window_end(input) - offset, 0) : 0;
    if (kept) memmove(window->data, window->data + window->size - kept, kept);
    window->size = kept;
    input->window_offset = offset;
    return true;
}

/* Extends the window to `count` bytes, and reads ahead within the `left` bytes that lie beyond its start. */
static bool fill_window(Input *input, size_t count, size_t left, Error *error) {
    Buffer *window = &input->window;
    assert(window->size < count && count <= left);
    size_t most = left < READ_AHEAD ? left : READ_AHEAD;
    if (most < count) most = count;
    if (!buffer_reserve(window, most - window->size, error)) return false;
    uint8_t *end = window->data + window->size;
    size_t got;
    if (!read_at_least(input, window_end(input), end, count - window->size, most - window->size, &got, error))
        return false;
    window->size += got;
    return true;
}

/* A small file of which more than the first window is wanted is read whole, so that it never takes a third call. */
static bool load_window(Input *input, int64_t offset, size_t count, size_t left, Error *error) {
    if (input->window.size && input->size >= 0 && input->size <= SMALL_FILE_BYTES) {
        offset = 0;
        left = (size_t)input->size;
        count = left;
    }
    return move_window(input, offset, error) && (input->window.size >= count || fill_window(input, count, left, error));
}

bool input_view(Input *input, int64_t offset, size_t count, Bytes *bytes, Error *error) {
    size_t left = input->size < 0 ? SIZE_MAX : (size_t)max64(input->size - offset, 0);
    *bytes = (Bytes){(const uint8_t *)"", 0};
    if (!left) return true;
    if (input->fd < 0) {
        *bytes = (Bytes){input->memory + offset, left};
        return true;
    }
    Buffer *window = &input->window;
    if (count > left) count = left;
    bool is_held = offset >= input->window_offset && offset + (int64_t)count <= window_end(input);
    if (!is_held && !load_window(input, offset, count, left, error)) return false;
    if (window_end(input) > offset)
        *bytes = (Bytes){window->data + (offset - input->window_offset), (size_t)(window_end(input) - offset)};
    return true;
}

static bool cut_short(Error *error) {
    return FAIL(error, "the file is cut short");
}

bool input_read(Input *input, int64_t offset, void *to, size_t count, Error *error) {
    if (input->size >= 0 && (offset > input->size || count > (size_t)(input->size - offset))) return cut_short(error);
    if (!count) return true;
    if (input->fd < 0 || count < READ_AHEAD) {
        Bytes bytes;
        if (!input_view(input, offset, count, &bytes, error)) return false;
        if (bytes.size < count) return cut_short(error);
        memcpy(to, bytes.data, count);
        return true;
    }
    if (input->size < 0 && !move_window(input, offset, error)) return false;
    size_t held = offset >= input->window_offset ? (size_t)clamp64(window_end(input) - offset, 0, (int64_t)count) : 0;
    if (held) memcpy(to, input->window.data + (offset - input->window_offset), held);
    size_t got;
    if (!read_at_least(input, offset + (int64_t)held, (uint8_t *)to + held, count - held, count - held, &got, error))
        return false;
    if (input->size < 0 && got) {
        input->window_offset = offset + (int64_t)(held + got);
        input->window.size = 0;
    }
    return held + got == count || cut_short(error);
}
