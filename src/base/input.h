/* Bytes to decode, addressed by offset: a file, a pipe or memory. Nothing is mapped, so a file that shrinks while it
 * is read is an error, not a signal. */
#pragma once

#include "base/memory.h"

typedef struct {
    int fd;        /* -1 for memory */
    int64_t size;  /* -1 for a pipe, which can only move forward: it forgets what lies before the last offset used */
    int64_t start; /* where offset 0 is in the file */
    bool spooled;  /* a pipe was copied to a temporary file, whose fd input_close closes */
    const uint8_t *memory;
    Buffer window; /* the bytes from window_offset on */
    int64_t window_offset;
} Input;

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* Opens a file for reading, as open(2) does, and takes note of how long that took (base/latency.h). */
int input_open_file(const char *path);

/* Reads a file from its start, and standard input from its present position. The descriptor stays the caller's. */
bool input_from_fd(Input *input, int fd, Error *error);
Input input_from_memory(const uint8_t *data, size_t size);
void input_close(Input *input);

/* Shows at least `count` bytes at `offset`, fewer only where the input ends, and more if they are already in memory. A
 * pipe is never waited on for more than `count`. The bytes last until the next call on this input. */
bool input_view(Input *input, int64_t offset, size_t count, Bytes *bytes, Error *error);

/* Copies exactly `count` bytes, straight from the kernel where it can; it is an error if the input ends first. */
bool input_read(Input *input, int64_t offset, void *to, size_t count, Error *error);
