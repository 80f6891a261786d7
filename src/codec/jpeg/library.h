/* What reading and writing share of libjpeg: its way of failing, and its output. */
#pragma once

#include <setjmp.h>
#include <stdio.h> /* jpeglib.h needs it first */

#include <jpeglib.h>

/* It must follow jpeglib.h, whose version decides the numbers of the messages. */
#include <jerror.h>

#include "base/memory.h"

/* libjpeg fails by a jump. Whoever calls it sets `error`, and `escape` with setjmp. */
typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    Error *error;
} JpegTrap;

/* Returns the manager for the codec's `err`. Every warning is an error unless the caller replaces emit_message. */
struct jpeg_error_mgr *jpeg_trap_init(JpegTrap *trap, Error *error);

/* Leaves libjpeg, from one of its callbacks, once `error` is set. */
static inline _Noreturn void jpeg_trap_spring(JpegTrap *trap) {
    longjmp(trap->escape, 1);
}

/* Appends a compressor's bytes to a buffer. The compressor's `err` is a JpegTrap, and its `dest` is `manager`. */
typedef struct {
    struct jpeg_destination_mgr manager;
    Buffer *out;
} JpegDestination;

JpegDestination jpeg_destination(Buffer *out);
