/* Encodes the restart intervals of a JPEG that is written with the tables of write_tables.h. The bytes are libjpeg's
 * own, in a fraction of its time. */
#pragma once

#include "base/memory.h"
#include "codec/jpeg/interval_coder.h"

/* Returns false if the processor lacks AVX2. libjpeg has vector code for others, and we have none. */
bool jpeg_interval_coder_for(JpegForm form, int quality, JpegIntervalCoder *coder);

/* Appends the interval for a band that holds one row of MCUs, without its marker. */
bool jpeg_encode_interval(const JpegIntervalCoder *coder, const Band *band, int64_t width, Buffer *out, Error *error);

/* The rest is for the step that is compiled for each instruction set. A *span* is as much of an interval as has a block
 * of luma across for each 16 bits of a vector. */
enum { JPEG_WIDEST_SPAN = 256, JPEG_SPAN_SLACK = 16 };

typedef struct {
    const uint8_t *pixels; /* a row has a whole span's, and JPEG_SPAN_SLACK more bytes may be read */
    size_t stride;
    int width, height; /* of what lies in the picture; the last column is repeated to the end of its MCU */
} JpegSpan;

typedef struct {
    int width;
    void (*encode)(const JpegIntervalCoder *coder, const JpegSpan *span, JpegIntervalState *state);
} JpegSpanEncoder;

ISA_TABLES(JpegSpanEncoder, jpeg_span_encoders);
