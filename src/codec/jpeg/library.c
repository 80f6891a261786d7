#include "codec/jpeg/library.h"

#include <ctype.h>
#include <string.h>

enum { GROWTH_BYTES = 64 << 10 };

static void describe(j_common_ptr codec, Error *error) {
    static const char CORRUPT[] = "Corrupt JPEG data: ";
    int first = codec->err->msg_parm.i[0];
    switch (codec->err->msg_code) {
    case JERR_OUT_OF_MEMORY: error_set(error, "out of memory (JPEG)"); return;
    case JERR_BAD_PRECISION: error_set(error, "%d-bit JPEG is not supported", first); return;
    case JERR_SOF_UNSUPPORTED: error_set(error, "hierarchical JPEG is not supported"); return;
    default: break;
    }
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    char *cause = message + (strncmp(message, CORRUPT, strlen(CORRUPT)) ? 0 : strlen(CORRUPT));
    if (islower((unsigned char)cause[1])) cause[0] = (char)tolower((unsigned char)cause[0]);
    error_set(error, "%s: %s", codec->is_decompressor ? "damaged JPEG" : "cannot encode JPEG", cause);
}

static void fail(j_common_ptr codec) {
    JpegTrap *trap = (JpegTrap *)codec->err;
    describe(codec, trap->error);
    jpeg_trap_spring(trap);
}

static void fail_on_warning(j_common_ptr codec, int level) {
    if (level < 0) fail(codec);
}

struct jpeg_error_mgr *jpeg_trap_init(JpegTrap *trap, Error *error) {
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = fail;
    trap->manager.emit_message = fail_on_warning;
    trap->error = error;
    return &trap->manager;
}

static void make_room(j_compress_ptr codec) {
    JpegDestination *self = (JpegDestination *)codec->dest;
    JpegTrap *trap = (JpegTrap *)codec->err;
    if (!buffer_reserve(self->out, GROWTH_BYTES, trap->error)) jpeg_trap_spring(trap);
    self->manager.next_output_byte = self->out->data + self->out->size;
    self->manager.free_in_buffer = self->out->capacity - self->out->size;
}

static boolean grow(j_compress_ptr codec) {
    JpegDestination *self = (JpegDestination *)codec->dest;
    self->out->size = self->out->capacity;
    make_room(codec);
    return TRUE;
}

static void note_written(j_compress_ptr codec) {
    JpegDestination *self = (JpegDestination *)codec->dest;
    self->out->size = self->out->capacity - self->manager.free_in_buffer;
}

JpegDestination jpeg_destination(Buffer *out) {
    return (JpegDestination){
        .manager = {.init_destination = make_room, .empty_output_buffer = grow, .term_destination = note_written},
        .out = out,
    };
}
