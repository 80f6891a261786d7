/* TIFF at the start of the lane. The CPU's reader opens the page, and so makes every check but those of the compressed
 * data. What is uploaded is a list of the strips or tiles, and the part of the file from the first to the last. */
#include <assert.h>
#include <stdlib.h>

#include "codec/gpu/codecs.h"
#include "codec/gpu/stream_seconds.h"
#include "codec/tiff/convert.h"
#include "codec/tiff/gpu/decode_launch.h"
#include "codec/tiff/read.h"

enum {
    /* One block of threads takes a few milliseconds for a chunk of this size. Sharing it costs half as much work again,
     * so smaller ones are not shared. */
    LONG_LZW_BYTES = 1 << 20,
    /* Each chunk has a block of threads, and each of its rows a warp, so very many tiny ones are slow. */
    MOST_CHUNKS = 1 << 18,
    MOST_CHUNK_ROWS = 1 << 22,
};

typedef struct {
    TiffDecoding image;  /* without the device's addresses */
    CodedRange *ranges;  /* until they are uploaded */
    int64_t coded_start; /* in the file */
} TiffState;

static bool find_coding(const TiffPage *page, int64_t chunk_bytes, ChunkCoding *coding) {
    switch (page->chunks.compression) {
    case COMPRESSION_NONE: *coding = CODING_PLAIN; return true;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: *coding = CODING_DEFLATE; return true;
    case COMPRESSION_PACKBITS: *coding = CODING_PACKBITS; return true;
    case COMPRESSION_LZW: *coding = chunk_bytes > LONG_LZW_BYTES ? CODING_LONG_LZW : CODING_LZW; return true;
    default: return false;
    }
}

/* Whether the reader gives the page's pixels as they are stored, with all their channels. */
static bool is_as_stored(const GpuDecoding *decoding) {
    return !decoding->metadata.applied_orientation && !decoding->metadata.layout.selection.made;
}

static bool has_plain_form(const TiffPage *page) {
    return page->route == BY_STREAM && !page->chunks.absent && !tiff_page_is_bit_reversed(page) &&
           tiff_only_flips_bits(&page->pixels) && page->pixels.shape.channels <= MAX_CHANNELS;
}

/* Returns whether the kernels take the page. */
static bool describe(const TiffPage *page, TiffDecoding *image) {
    const TiffChunks *chunks = &page->chunks;
    const Shape *shape = &page->pixels.shape;
    int64_t chunk_row_bytes = tiff_row_bytes(&page->pixels, chunks->width);
    int64_t stored_height = tiff_page_stored_height(page);
    *image = (TiffDecoding){.height = (uint32_t)shape->height,
                            .row_bytes = (uint32_t)row_bytes(shape),
                            .stored_height = (uint32_t)stored_height,
                            .chunk_rows = (uint32_t)chunks->rows,
                            .chunk_row_bytes = (uint32_t)chunk_row_bytes,
                            .chunks_across = (uint32_t)chunks->across,
                            .chunk_count = (uint32_t)(chunks->across * chunks->down),
                            .channels = shape->channels,
                            .sample_bytes = sample_bytes(shape),
                            .swapped = tiff_page_is_byte_swapped(page),
                            .predicted = tiff_page_predictor(page) == PREDICTOR_HORIZONTAL,
                            .pixels.stride = device_stride(shape)};
    /* What zeros are converted to is the bits that are flipped. */
    const uint32_t zeros[PIXEL_GROUP_WORDS] = {0};
    tiff_convert(&page->pixels, (const uint8_t *)zeros, 0, PIXEL_GROUP_BYTES / pixel_bytes(shape),
                 (uint8_t *)image->flips);
    return chunks->across * chunks->down <= MOST_CHUNKS && chunks->across * stored_height <= MOST_CHUNK_ROWS &&
           chunk_row_bytes * chunks->across * stored_height <= STREAM_MAX_BYTES &&
           (chunks->across == 1 || chunk_row_bytes % 8 == 0) &&
           find_coding(page, chunk_row_bytes * chunks->rows, &image->coding);
}

/* A plain chunk may claim more bytes than it needs, even beyond the end of the file. */
static ChunkPlace place_in_file(const TiffPage *page, uint32_t index) {
    ChunkPlace place = tiff_chunk_place(page->file->tiff, index);
    place.offset += page->shift;
    place.size = min64(min64(place.size, page->chunks.largest), page->file->input->size - place.offset);
    return place;
}

/* Chunks may share their bytes, so the work is bounded by the sum of their sizes, and the upload by their span. */
static bool list_ranges(const TiffPage *page, TiffState *state, Error *error) {
    uint32_t count = state->image.chunk_count;
    int64_t start = INT64_MAX;
    int64_t end = 0;
    int64_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        ChunkPlace place = place_in_file(page, i);
        start = min64(start, place.offset);
        end = max64(end, place.offset + place.size);
        sum += place.size;
        if (max64(sum, end - start) > STREAM_MAX_BYTES) return false;
    }
    state->coded_start = start;
    state->image.coded_bytes = (uint32_t)(end - start);
    state->ranges = allocate(count * sizeof *state->ranges, error);
    if (!state->ranges) return false;
    for (uint32_t i = 0; i < count; i++) {
        ChunkPlace place = place_in_file(page, i);
        state->ranges[i] = (CodedRange){(uint32_t)(place.offset - start), (uint32_t)place.size};
    }
    return true;
}

static size_t range_bytes(const TiffState *state) {
    return state->image.chunk_count * sizeof *state->ranges;
}

/* Each chunk has a block of threads, but the rows of a plain one are shared among many. */
static LaunchSeconds launch_seconds(const TiffState *state) {
    const TiffDecoding *image = &state->image;
    int64_t chunk_bytes = (int64_t)image->chunk_row_bytes * image->chunk_rows;
    LaunchSeconds all = {0};
    for (uint32_t i = 0; i < image->chunk_count; i++) {
        int64_t coded_bytes = state->ranges[i].size;
        double seconds = image->coding == CODING_DEFLATE ? deflate_stream_seconds(coded_bytes, chunk_bytes)
                                                         : stream_seconds(coded_bytes, chunk_bytes);
        if (image->coding != CODING_PLAIN && seconds > all.longest_block) all.longest_block = seconds;
        all.all_blocks += seconds;
    }
    return all;
}

static bool accept_page(GpuDecoding *decoding, Error *error) {
    if (decoding->format != FORMAT_TIFF) return false;
    TiffState *state = allocate_zeroed(1, sizeof *state, error);
    if (!state) return false;
    decoding->state = state;
    const Reader *reader = gpu_decoding_describe(decoding, error);
    if (!reader) return false;
    const TiffPage *page = tiff_reader_page(reader);
    bool ok = is_as_stored(decoding) && !page->file->starved && has_plain_form(page) && describe(page, &state->image) &&
              list_ranges(page, state, error);
    decoding->upload_bytes = range_bytes(state) + state->image.coded_bytes + TIFF_DECODING_SLACK;
    if (ok) decoding->seconds = launch_seconds(state);
    return ok;
}

static bool upload_chunks(GpuDecoding *decoding, Transfer *transfer, Error *error) {
    TiffState *state = decoding->state;
    size_t listed = range_bytes(state);
    Input ranges = input_from_memory((const uint8_t *)state->ranges, listed);
    bool ok = upload_from_input(transfer, decoding->uploaded, &ranges, 0, listed, error) &&
              upload_from_input(transfer, decoding->uploaded + listed, decoding->input, state->coded_start,
                                state->image.coded_bytes, error);
    free(state->ranges);
    state->ranges = NULL;
    return ok;
}

static size_t decoding_cost(const GpuDecoding *decoding) {
    const TiffState *state = decoding->state;
    return gpu_tiff_decode_cost(&state->image);
}

static bool decode(GpuDecoding *const *decodings, size_t count, Arena scratch, TimedStream *stream, Error *error) {
    TiffDecoding *images = allocate(count * sizeof *images, error);
    if (!images) return false;
    for (size_t i = 0; i < count; i++) {
        const TiffState *state = decodings[i]->state;
        assert(decodings[i]->pixels.stride == state->image.pixels.stride);
        images[i] = state->image;
        images[i].ranges = (const CodedRange *)decodings[i]->uploaded;
        images[i].coded = decodings[i]->uploaded + range_bytes(state);
        images[i].pixels = decodings[i]->pixels;
    }
    bool ok = gpu_tiff_decode(images, count, scratch, stream, error);
    for (size_t i = 0; ok && i < count; i++) decodings[i]->refused = images[i].verdict != VERDICT_SOUND;
    free(images);
    return ok;
}

static void release_state(void *state) {
    free(((TiffState *)state)->ranges);
    free(state);
}

const GpuDecoder tiff_gpu_decoder = {
    .accept = accept_page, .upload = upload_chunks, .cost = decoding_cost, .launch = decode, .release = release_state};
