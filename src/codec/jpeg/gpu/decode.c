/* JPEG at the start of the lane. libjpeg reads the headers, and the scan crosses the bus as it is, after its tables. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "backend/gpu/chains.h"
#include "codec/codecs.h"
#include "codec/gpu/codecs.h"
#include "codec/jpeg/scan.h"
#include "codec/wrapper.h"
#include "kernels/jpeg/cuda/decode.h"

enum { END_MARKER_BYTES = 2 };

_Static_assert(sizeof(JpegTables) % 16 == 0, "the scan that follows the tables must be aligned");

typedef struct {
    JpegScanInFile file;
    Shape stored;
    bool is_turned;
    Stage turn; /* from `stored` to upright */
} JpegState;

static size_t scan_bytes(const JpegState *state) {
    return (size_t)(state->file.end - state->file.start);
}

/* One block locates all of a scan's blocks. It may walk the scan ten times with all its threads, and then half a
 * megabyte of it with one at a time. The later steps go by the pixels, and are shared among many blocks. */
static LaunchSeconds launch_seconds(const JpegState *state) {
    int64_t bytes = (int64_t)scan_bytes(state);
    double locating = (double)bytes * 8e-9 + (double)min64(bytes, 512 << 10) * 190e-9;
    double transforming = (double)jpeg_scan_blocks(&state->file.scan) * JPEG_BLOCK_SIZE * 2e-9;
    return (LaunchSeconds){locating, fmax(locating, transforming)};
}

/* Takes over the reader. */
static bool describe_upright(GpuDecoding *decoding, Reader *reader, Error *error) {
    JpegState *state = decoding->state;
    int orientation = reader->metadata.orientation;
    state->stored = reader->shape;
    state->is_turned = orientation > 1;
    if (state->is_turned) reader = wrapper_open(&upright_wrapper, reader, &decoding->options, error);
    if (!reader) return false;
    state->turn = (Stage){.kind = STAGE_MOVE,
                          .in = state->stored,
                          .out = reader->shape,
                          .move = upright_move(orientation, &state->stored)};
    decoding->shape = reader->shape;
    decoding->metadata = reader->metadata;
    reader->metadata = (Metadata){0};
    reader_close(reader);
    return true;
}

static bool accept_file(GpuDecoding *decoding, Error *error) {
    if (decoding->format != FORMAT_JPEG) return false;
    JpegState *state = allocate(sizeof *state, error);
    if (!state) return false;
    decoding->state = state;
    Reader *reader = jpeg_reader_open(decoding->input, FORMAT_JPEG, &decoding->options, error);
    if (!reader || !jpeg_describe_scan((JpegReader *)reader, &state->file, error) ||
        scan_bytes(state) > GPU_JPEG_MAX_BYTES) {
        reader_close(reader);
        return false;
    }
    decoding->upload_bytes = sizeof(JpegTables) + scan_bytes(state) + END_MARKER_BYTES + GPU_JPEG_SLACK;
    decoding->seconds = launch_seconds(state);
    return describe_upright(decoding, reader, error);
}

static bool upload_scan(GpuDecoding *decoding, Transfer *transfer, Error *error) {
    const JpegState *state = decoding->state;
    Input tables = input_from_memory((const uint8_t *)&state->file.tables, sizeof(JpegTables));
    return upload_from_input(transfer, decoding->uploaded, &tables, 0, sizeof(JpegTables), error) &&
           upload_from_input(transfer, decoding->uploaded + sizeof(JpegTables), decoding->input, state->file.start,
                             scan_bytes(state) + END_MARKER_BYTES, error);
}

/* Describes a file to the kernels, less what was uploaded, and gives it its scratch. */
static JpegDecoding lay_out(const GpuDecoding *decoding, Arena *arena) {
    const JpegState *state = decoding->state;
    const JpegScan *scan = &state->file.scan;
    JpegDecoding image = {.scan = *scan, .byte_count = (uint32_t)scan_bytes(state)};
    image.stream = arena_place(arena, image.byte_count + GPU_JPEG_SLACK);
    image.interval_starts = arena_place(arena, (jpeg_scan_intervals(scan) + 2) * sizeof *image.interval_starts);
    image.block_ends = arena_place(arena, jpeg_scan_blocks(scan) * sizeof *image.block_ends);
    image.pixels = state->is_turned ? arena_place_image(arena, &state->stored) : decoding->pixels;
    for (int c = 0; c < (int)scan->wanted_count; c++) {
        JpegPlane *plane = &image.planes[c];
        Shape shape = plain_shape(scan->components[c].width, scan->components[c].height, 1, 255);
        plane->ac_lookup = arena_place(arena, sizeof *plane->ac_lookup);
        plane->blocks = arena_place(arena, jpeg_component_blocks(scan, c) * sizeof *plane->blocks);
        plane->samples = scan->wanted_count == 1 ? image.pixels : arena_place_image(arena, &shape);
    }
    return image;
}

static Work turning_work(const GpuDecoding *decoding, Band stored) {
    const JpegState *state = decoding->state;
    Work work = {.stages = &state->turn, .count = 1, .shape = decoding->shape, .in = stored, .out = decoding->pixels};
    work.out.rows = all_rows(&decoding->shape);
    return work;
}

static size_t decoding_cost(const GpuDecoding *decoding) {
    const JpegState *state = decoding->state;
    Arena arena = arena_for_measuring();
    JpegDecoding image = lay_out(decoding, &arena);
    arena_place(&arena, sizeof image);
    if (!state->is_turned) return arena.used;
    /* chains_cost looks only at whether the result has a place. */
    uint8_t somewhere;
    Work work = turning_work(decoding, image.pixels);
    work.out.data = &somewhere;
    return arena.used + chains_cost(&work);
}

/* The host's lists for one launch. */
typedef struct {
    JpegDecoding *images;
    Work *turns;
    uint32_t count;
    size_t turn_count;
    int64_t most_stored_pixels, most_colour_pixels; /* of an image, before and after any reduction */
} JpegLaunch;

static void add_file(JpegLaunch *launch, const GpuDecoding *decoding, Arena *scratch) {
    const JpegState *state = decoding->state;
    JpegDecoding *image = &launch->images[launch->count++];
    *image = lay_out(decoding, scratch);
    image->tables = (const JpegTables *)decoding->uploaded;
    image->bytes = decoding->uploaded + sizeof(JpegTables);
    if (state->is_turned) launch->turns[launch->turn_count++] = turning_work(decoding, image->pixels);
    int64_t stored_pixels = (int64_t)jpeg_component_blocks(&image->scan, 0) * JPEG_BLOCK_SIZE;
    int64_t colour_pixels = image->scan.wanted_count > 1 ? state->stored.width * state->stored.height : 0;
    launch->most_stored_pixels = max64(launch->most_stored_pixels, stored_pixels);
    launch->most_colour_pixels = max64(launch->most_colour_pixels, colour_pixels);
}

static bool run_kernels(const JpegLaunch *launch, Arena *scratch, TimedStream *stream, Error *error) {
    uint32_t count = launch->count;
    size_t bytes = count * sizeof(JpegDecoding);
    JpegDecoding *table = arena_place(scratch, bytes);
    cudaStream_t cuda = stream->cuda;
    if (!cuda_ok(cudaMemcpyAsync(table, launch->images, bytes, cudaMemcpyHostToDevice, cuda), error) ||
        !timed_stream_begin(stream, error) ||
        !timed_stream_launched(stream, jpeg_launch_unstuff(table, count, cuda), "unstuff", error) ||
        !timed_stream_launched(stream, jpeg_launch_locate(table, count, cuda), "locate", error) ||
        !timed_stream_launched(stream, jpeg_launch_idct(table, count, launch->most_stored_pixels, cuda), "idct", error))
        return false;
    if (launch->most_colour_pixels &&
        !timed_stream_launched(stream, jpeg_launch_colour(table, count, launch->most_colour_pixels, cuda), "to_rgb",
                               error))
        return false;
    if (launch->turn_count && (!chains_run(launch->turns, launch->turn_count, scratch, cuda, error) ||
                               !timed_stream_step(stream, "turn", error)))
        return false;
    return timed_stream_finish(stream, launch->images, table, bytes, error);
}

static bool decode(GpuDecoding *const *decodings, size_t count, Arena scratch, TimedStream *stream, Error *error) {
    assert(count);
    JpegLaunch launch = {.images = allocate(count * sizeof(JpegDecoding), error),
                         .turns = allocate(count * sizeof(Work), error)};
    bool ok = launch.images && launch.turns;
    for (size_t i = 0; ok && i < count; i++) add_file(&launch, decodings[i], &scratch);
    ok = ok && run_kernels(&launch, &scratch, stream, error);
    for (size_t i = 0; ok && i < count; i++)
        decodings[i]->refused = launch.images[i].unreadable || launch.images[i].out_of_range;
    free(launch.turns);
    free(launch.images);
    return ok;
}

const GpuDecoder jpeg_gpu_decoder = {
    .accept = accept_file, .upload = upload_scan, .cost = decoding_cost, .launch = decode, .release = free};
