/* The two ends of the lane (lane/lane.h). A decoder turns a page into pixels in device memory, and an encoder turns
 * such pixels into a page. Each has a part on the host, which worker threads call for one page at a time, and a part on
 * the GPU, which is launched for many pages at once. The last entry of each table has no part on the GPU: it runs any
 * Reader or Writer, and moves raw pixels across the bus.
 *
 * A codec gives no verdict on an input. One that it does not accept, or refuses later, is done again by the CPU's path,
 * which says what is wrong with it. */
#pragma once

#include "backend/gpu/staging.h"
#include "backend/gpu/timed_stream.h"
#include "backend/gpu/watchdog.h"
#include "codec/gpu/sink.h"
#include "codec/gpu/source.h"

/* One page on its way in. */
typedef struct {
    /* Given to `accept`. The source is at this page. A decoder without `launch` reads the rows from it in `upload`, and
     * then calls source_next. The others do not use it after `accept`, so they can upload many pages of a file at once.
     */
    PageSource *source;
    Input *input; /* the same bytes as the source's, for this page alone; it is closed after `upload` */
    Format format;
    ReadOptions options;
    /* Set by `accept`. The shape and the metadata are those that a Reader would give. */
    Shape shape;
    Metadata metadata;
    size_t upload_bytes;
    LaunchSeconds seconds; /* only by a decoder with `launch` */
    void *state;           /* the decoder's own */
    /* Device memory, given to `upload` and `launch`. */
    uint8_t *uploaded;
    Band pixels;

    bool refused; /* set by `launch` */
} GpuDecoding;

typedef struct {
    /* Reads the page's headers, and says whether this decoder takes it. It makes no CUDA call. */
    bool (*accept)(GpuDecoding *decoding, Error *error);
    /* Fills `uploaded` through the transfer. Failing refuses the page. */
    bool (*upload)(GpuDecoding *decoding, Transfer *transfer, Error *error);
    /* The most that a page takes from `scratch` in `launch`. */
    size_t (*cost)(const GpuDecoding *decoding);
    /* Makes the pixels of the pages, and waits for that. It fails only if the GPU or an allocation does, and must be
     * safe on any uploaded bytes. If it is NULL, so is `cost`, and what was uploaded is the pixels. */
    bool (*launch)(GpuDecoding *const *decodings, size_t count, Arena scratch, TimedStream *stream, Error *error);
    /* Frees `state`, which is not NULL. A decoder that has no state needs none. */
    void (*release)(void *state);
} GpuDecoder;

/* One result on its way out. */
typedef struct {
    Format format;
    WriteOptions options; /* as sink_coding_options gives them */
    Resources resources;
    Shape shape; /* `accept` and `cost` are asked about a forecast first, and then about the truth */
    Band pixels; /* on the device */
    /* That from which the metadata given to `write` is made. */
    const Metadata *input_metadata;
    /* Set by `launch`: the device memory that `write` will download. */
    const uint8_t *encoded;
    size_t encoded_bytes;
    bool refused;
} GpuEncoding;

typedef struct {
    /* Whether this encoder writes the very bytes that the format's Writer would. It makes no CUDA call. */
    bool (*accept)(const GpuEncoding *encoding);
    /* The most that a result takes from `arena` in `launch`. */
    size_t (*cost)(const GpuEncoding *encoding);
    /* Encodes the results, and waits for that. They should lie close together and in order, so that small ones can be
     * downloaded at once. If it is NULL, so is `cost`, and `encoded` is the pixels. */
    bool (*launch)(GpuEncoding *const *encodings, size_t count, Arena *arena, TimedStream *stream, Error *error);
    /* Writes the sink's next page, reading `encoded` through the transfer. */
    bool (*write)(const GpuEncoding *encoding, const Metadata *metadata, Transfer *transfer, PageSink *sink,
                  Error *error);
} GpuEncoder;

extern const GpuDecoder png_gpu_decoder, jpeg_gpu_decoder, tiff_gpu_decoder, raw_gpu_decoder;
extern const GpuEncoder png_gpu_encoder, jpeg_gpu_encoder, tiff_gpu_encoder, raw_gpu_encoder;

/* In the order in which they are offered a page. Each ends with NULL. */
extern const GpuDecoder *const gpu_decoders[];
extern const GpuEncoder *const gpu_encoders[];

/* The first that accepts, and whose launches a watchdog would allow; or NULL. */
const GpuDecoder *gpu_decoder_for(GpuDecoding *decoding);
const GpuEncoder *gpu_encoder_for(const GpuEncoding *encoding);

/* What a result adds to the slowest launch of its encoder, as in backend/gpu/watchdog.h. */
double gpu_encoding_seconds(const GpuEncoder *encoder, const GpuEncoding *encoding);

/* The format whose encoder codes a result. For a PDF that is one of the formats whose codings it has. */
Format gpu_encoding_coder(const GpuEncoding *encoding);

/* Frees what `accept` has made, also if it failed. */
void gpu_decoding_free(const GpuDecoder *decoder, GpuDecoding *decoding);

/* For decoders: sets the shape and the metadata from the source's Reader, and returns that, or NULL on failure. */
Reader *gpu_decoding_describe(GpuDecoding *decoding, Error *error);

/* For encoders: begins a page in the sink's Writer, and returns that, or NULL on failure. */
Writer *gpu_encoding_begin_page(const GpuEncoding *encoding, const Metadata *metadata, PageSink *sink, Error *error);

/* For codecs: these copy bytes as they are, from a file to the device and from the device to a file. */
bool upload_from_input(Transfer *transfer, uint8_t *device, Input *input, int64_t offset, size_t size, Error *error);
bool download_to_output(Transfer *transfer, const uint8_t *device, size_t size, Output *output, Error *error);
