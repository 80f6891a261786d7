/* PNG at either end of the lane. The host does every chunk but the IDAT chunks, which cross the bus as they are. */
#include <stdlib.h>
#include <string.h>

#include "codec/gpu/stream_seconds.h"
#include "codec/gpu/units.h"
#include "codec/png/emit.h"
#include "codec/png/expand.h"
#include "codec/png/gpu/launch.h"
#include "codec/png/indices.h"
#include "kernels/deflate/zlib_frame.h"

/* The upload is the table of colours, if there is one, and then the chunks. */
typedef struct {
    PngDecoding decoding; /* without the device's addresses */
    int64_t chunks_offset;
    size_t table_bytes;
    uint8_t table[][MAX_CHANNELS];
} PngState;

static bool take_file(GpuDecoding *decoding, const PngFile *file, Error *error) {
    PngDecoding described;
    int64_t chunks_offset;
    if (decoding->metadata.orientation > 1 ||
        png_keeps_indices(&decoding->options, file, &decoding->metadata.remarks) ||
        !gpu_png_describe(file, &described, &chunks_offset))
        return false;
    size_t table_bytes = described.expansion == EXPANSION_TABLE ? PNG_TABLE_COLOURS * MAX_CHANNELS : 0;
    PngState *state = allocate_zeroed(1, sizeof *state + table_bytes, error);
    if (!state) return false;
    *state = (PngState){described, chunks_offset, table_bytes};
    for (int value = 0; table_bytes && value < 1 << file->header.depth; value++)
        png_look_up(file, value, state->table[value]);
    decoding->state = state;
    decoding->shape = file->shape;
    decoding->upload_bytes = table_bytes + described.chunk_bytes + GPU_PNG_SLACK;
    double seconds = deflate_stream_seconds(described.chunk_bytes, (int64_t)png_inflated_bytes(&file->header));
    decoding->seconds = (LaunchSeconds){seconds, seconds};
    return true;
}

static bool accept_file(GpuDecoding *decoding, Error *error) {
    if (decoding->format != FORMAT_PNG) return false;
    PngFile file;
    bool ok = png_parse(decoding->input, &decoding->options, &file, &decoding->metadata, error) &&
              take_file(decoding, &file, error);
    png_file_free(&file);
    return ok;
}

static bool upload_chunks(GpuDecoding *decoding, Transfer *transfer, Error *error) {
    const PngState *state = decoding->state;
    Input table = input_from_memory((const uint8_t *)state->table, state->table_bytes);
    return upload_from_input(transfer, decoding->uploaded, &table, 0, state->table_bytes, error) &&
           upload_from_input(transfer, decoding->uploaded + state->table_bytes, decoding->input, state->chunks_offset,
                             state->decoding.chunk_bytes, error);
}

static size_t decoding_cost(const GpuDecoding *decoding) {
    const PngState *state = decoding->state;
    return gpu_png_decode_cost(&state->decoding);
}

static bool decode(GpuDecoding *const *decodings, size_t count, Arena scratch, TimedStream *stream, Error *error) {
    PngDecoding *table = allocate(count * sizeof *table, error);
    if (!table) return false;
    for (size_t i = 0; i < count; i++) {
        const PngState *state = decodings[i]->state;
        table[i] = state->decoding;
        table[i].colours = (const uint32_t *)decodings[i]->uploaded;
        table[i].chunks = decodings[i]->uploaded + state->table_bytes;
        table[i].image.pixels = decodings[i]->pixels;
    }
    bool ok = gpu_png_decode(table, count, &scratch, stream, error);
    for (size_t i = 0; ok && i < count; i++) decodings[i]->refused = table[i].verdict != VERDICT_SOUND;
    free(table);
    return ok;
}

const GpuDecoder png_gpu_decoder = {
    .accept = accept_file, .upload = upload_chunks, .cost = decoding_cost, .launch = decode, .release = free};

static bool accept_result(const GpuEncoding *encoding) {
    const WriteOptions *options = &encoding->options;
    if (gpu_encoding_coder(encoding) != FORMAT_PNG || options->small || options->uncompressed ||
        encoding->shape.indexed)
        return false;
    /* A PDF keeps alpha apart from the colours. */
    if (encoding->format == FORMAT_PDF && has_alpha(&encoding->shape)) return false;
    PngHeader header = png_header_for(&encoding->shape);
    return gpu_png_can_encode(&header);
}

static size_t encoding_cost(const GpuEncoding *encoding) {
    PngHeader header = png_header_for(&encoding->shape);
    return gpu_png_encode_cost(&header);
}

static bool encode(GpuEncoding *const *encodings, size_t count, Arena *arena, TimedStream *stream, Error *error) {
    PngEncoding *table = allocate_zeroed(count, sizeof *table, error);
    if (!table) return false;
    for (size_t i = 0; i < count; i++)
        table[i].image = (PngImage){png_header_for(&encodings[i]->shape), encodings[i]->pixels};
    const uint8_t *chunks;
    bool ok = gpu_png_encode(table, count, arena, stream, &chunks, error);
    for (size_t i = 0; ok && i < count; i++) {
        encodings[i]->encoded = chunks + table[i].offset;
        encodings[i]->encoded_bytes = table[i].chunk_bytes;
    }
    free(table);
    return ok;
}

/* Makes one strip of a page's IDAT chunks, as pdf_compress does: their data without the zlib header. */
static bool unwrap_chunks(Piece *piece, Error *error) {
    uint8_t *bytes = piece->bytes.data;
    size_t end = piece->bytes.size;
    piece->bytes.size = 0;
    for (size_t at = 0; at < end;) {
        size_t size = png_get32(bytes + at);
        size_t skipped = at ? 0 : ZLIB_HEADER_BYTES;
        memmove(bytes + piece->bytes.size, bytes + at + PNG_CHUNK_BEFORE + skipped, size - skipped);
        piece->bytes.size += size - skipped;
        at += PNG_CHUNK_BEFORE + size + PNG_CHUNK_AFTER;
    }
    return piece_end_strip(piece, 0, error);
}

static bool write_pdf_page(const GpuEncoding *encoding, const Metadata *metadata, Transfer *transfer, PageSink *sink,
                           Error *error) {
    Writer *writer = gpu_encoding_begin_page(encoding, metadata, sink, error);
    if (!writer) return false;
    Piece piece = {0};
    budget_take(encoding->resources.budget, (int64_t)encoding->encoded_bytes);
    bool ok = buffer_reserve(&piece.bytes, encoding->encoded_bytes, error) &&
              units_download(transfer, encoding->encoded, encoding->encoded_bytes, &piece.bytes, error) &&
              unwrap_chunks(&piece, error) && writer_put_coded(writer, all_rows(&encoding->shape), &piece, error);
    piece_free(&piece);
    budget_give(encoding->resources.budget, (int64_t)encoding->encoded_bytes);
    return ok;
}

static bool write_file(const GpuEncoding *encoding, const Metadata *metadata, Transfer *transfer, PageSink *sink,
                       Error *error) {
    if (encoding->format == FORMAT_PDF) return write_pdf_page(encoding, metadata, transfer, sink, error);
    Output *output = sink->output;
    Page page = {.shape = encoding->shape, .metadata = metadata};
    Buffer chunks = {0};
    bool ok = png_emit_head(&chunks, &page, error) && output_write(output, chunks.data, chunks.size, error) &&
              download_to_output(transfer, encoding->encoded, encoding->encoded_bytes, output, error);
    chunks.size = 0;
    ok = ok && png_emit_tail(&chunks, error) && output_write(output, chunks.data, chunks.size, error);
    buffer_free(&chunks);
    return ok;
}

const GpuEncoder png_gpu_encoder = {
    .accept = accept_result, .cost = encoding_cost, .launch = encode, .write = write_file};
