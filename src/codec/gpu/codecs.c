#include "codec/gpu/codecs.h"

#include "codec/pdf/compress.h"

const GpuDecoder *const gpu_decoders[] = {&png_gpu_decoder, &jpeg_gpu_decoder, &tiff_gpu_decoder, &raw_gpu_decoder,
                                          NULL};
const GpuEncoder *const gpu_encoders[] = {&png_gpu_encoder, &jpeg_gpu_encoder, &tiff_gpu_encoder, &raw_gpu_encoder,
                                          NULL};

const GpuDecoder *gpu_decoder_for(GpuDecoding *decoding) {
    for (const GpuDecoder *const *decoder = gpu_decoders; *decoder; decoder++) {
        /* A channel is picked by a wrapper around a Reader, so a decoder on the GPU would give them all. */
        if (decoding->options.one_channel && (*decoder)->launch) continue;
        Error found_again_later;
        decoding->seconds = (LaunchSeconds){0};
        if ((*decoder)->accept(decoding, &found_again_later) && watchdog_allows(decoding->seconds)) return *decoder;
        gpu_decoding_free(*decoder, decoding);
    }
    return NULL;
}

/* Encoders work on small units, so no block takes long. The rate allows for a search for matches in every unit. */
double gpu_encoding_seconds(const GpuEncoder *encoder, const GpuEncoding *encoding) {
    return encoder->launch ? (double)image_bytes(&encoding->shape) * 10e-9 : 0;
}

const GpuEncoder *gpu_encoder_for(const GpuEncoding *encoding) {
    for (const GpuEncoder *const *encoder = gpu_encoders; *encoder; encoder++)
        if ((*encoder)->accept(encoding) && gpu_encoding_seconds(*encoder, encoding) <= watchdog_launch_seconds())
            return *encoder;
    return NULL;
}

Format gpu_encoding_coder(const GpuEncoding *encoding) {
    return encoding->format == FORMAT_PDF ? pdf_coding(&encoding->shape, &encoding->options) : encoding->format;
}

/* The options were foreseen from the file's first page, but the Writer goes by the first that it is given. */
Writer *gpu_encoding_begin_page(const GpuEncoding *encoding, const Metadata *metadata, PageSink *sink, Error *error) {
    Writer *writer = sink_writer(sink, error);
    if (!writer || !writer_page(writer, &(Page){encoding->shape, metadata}, error)) return NULL;
    const WriteOptions *used = &encoding->options;
    if (writer->options.uncompressed == used->uncompressed && writer->options.no_predictor == used->no_predictor)
        return writer;
    error_set(error, "the page was coded with other options than its file");
    return NULL;
}

void gpu_decoding_free(const GpuDecoder *decoder, GpuDecoding *decoding) {
    if (decoding->state) decoder->release(decoding->state);
    decoding->state = NULL;
    metadata_free(&decoding->metadata);
    decoding->metadata = (Metadata){0};
}

Reader *gpu_decoding_describe(GpuDecoding *decoding, Error *error) {
    Reader *reader = source_reader(decoding->source, &decoding->options, error);
    if (!reader) return NULL;
    decoding->shape = reader->shape;
    return metadata_copy(&decoding->metadata, &reader->metadata, error) ? reader : NULL;
}

bool upload_from_input(Transfer *transfer, uint8_t *device, Input *input, int64_t offset, size_t size, Error *error) {
    for (size_t done = 0; done < size;) {
        size_t bytes = size - done;
        uint8_t *pinned = transfer_window(transfer, device + done, &bytes, error);
        if (!pinned || !input_read(input, offset + (int64_t)done, pinned, bytes, error)) return false;
        done += bytes;
    }
    return true;
}

bool download_to_output(Transfer *transfer, const uint8_t *device, size_t size, Output *output, Error *error) {
    for (size_t done = 0; done < size;) {
        size_t bytes = size - done;
        const uint8_t *pinned = transfer_window(transfer, device + done, &bytes, error);
        if (!pinned || !output_write(output, pinned, bytes, error)) return false;
        done += bytes;
    }
    return true;
}
