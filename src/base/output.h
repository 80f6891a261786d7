/* Where encoded bytes go: a descriptor or memory. Only the start of a new file is buffered, so make few and large
 * writes. */
#pragma once

#include "base/memory.h"

typedef struct {
    int fd;            /* -1 for memory */
    bool seekable;     /* began empty and allows output_write_at */
    bool is_buffering; /* all that was written is still in `memory` */
    int64_t size;      /* bytes written */
    Buffer memory;     /* the caller frees it */
} Output;

Output output_to_memory(void);

/* For an empty file. While that is small it is kept in memory, so that one call writes it. */
Output output_to_new_file(int fd);

/* Writes what has been kept so, and frees it. */
bool output_flush(Output *output, Error *error);

/* Opens a nameless file in $TMPDIR or /tmp. The caller closes its fd. */
bool output_temporary(Output *output, Error *error);

/* Appends bytes. */
bool output_write(Output *output, const void *bytes, size_t count, Error *error);

/* Overwrites or extends a seekable output; a gap reads as zeros. */
bool output_write_at(Output *output, int64_t offset, const void *bytes, size_t count, Error *error);

/* Appends all that was written to `from`, which is in memory or can seek. */
bool output_append_all(Output *output, const Output *from, Error *error);
