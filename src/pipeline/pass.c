#include "pipeline/pass.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/ordered.h"

enum {
    /* Threads share a large image, and its decoder changes core with every band. Fewer bands make that 8% faster. */
    LARGE_IMAGE_BYTES = 64 << 20,
    LARGE_IMAGE_BAND_BYTES = 1 << 20,
    /* At 16 bits, each band of CLAHE draws megabytes of curves into the cache. */
    LARGE_CURVES_BAND_BYTES = 1 << 20,
    /* Rows that no band needs are read and dropped in pieces of this size. */
    SKIPPED_BYTES = 256 << 10,
};

/* What the threads of a pass share. */
typedef struct {
    const Pass *pass;
    Banding banding;
    int64_t rows_read;
    Buffer halo_buffer;
    Band halo; /* the last rows read, which the next band needs too */
    pthread_mutex_t counting;
} Progress;

/* What one thread holds for the band that it works on. */
typedef struct {
    bool admitted;
    Buffer in_buffer, out_buffer, srgb_buffer;
    Band in, out;
    Band written; /* `out` as the writer gets it */
    Piece piece;
    uint64_t *counts;
    Timings timings;
} Slot;

static bool has_large_curves(const Pass *pass) {
    for (int i = 0; i < pass->count; i++)
        if (pass->stages[i].kind == STAGE_EQUALIZE && sample_bytes(&pass->stages[i].in) == 2) return true;
    return false;
}

Banding pass_banding(const Pass *pass) {
    const Workers *workers = &pass->workers;
    int64_t bytes = workers->dispatcher->band_bytes(workers->dispatcher, workers->device);
    if (image_bytes(&pass->in) > LARGE_IMAGE_BYTES) bytes = max64(bytes, LARGE_IMAGE_BAND_BYTES);
    if (has_large_curves(pass)) bytes = max64(bytes, LARGE_CURVES_BAND_BYTES);
    if (workers->device == DEVICE_REFERENCE || workers->times) bytes = INT64_MAX;
    if (pass->count && stage_makes_whole_image(pass->stages)) bytes = INT64_MAX;
    int64_t unit_rows = pass->sink.writer ? writer_unit_rows(pass->sink.writer, &pass->out) : 1;
    /* The CPU reads an image that is in memory where it lies, so a band costs no more for drawing on all of it. The
     * GPU must be sent all of it for each band, which makes its bands few. */
    if (pass->count && stage_needs_whole_image(pass->stages) && workers->device != DEVICE_GPU)
        return choose_banding(pass->stages + 1, pass->count - 1, &pass->stages->out, &pass->out, bytes,
                              workers->threads, unit_rows);
    return choose_banding(pass->stages, pass->count, &pass->in, &pass->out, bytes, workers->threads, unit_rows);
}

static Rows result_rows(const Progress *progress, int64_t index) {
    int64_t top = index * progress->banding.rows;
    return (Rows){top, min64(top + progress->banding.rows, progress->pass->out.height)};
}

static Rows needed_rows(const Progress *progress, int64_t index) {
    Rows rows[MAX_STAGES + 1];
    chain_rows(progress->pass->stages, progress->pass->count, result_rows(progress, index), rows);
    return rows[0];
}

/* Fills a band that starts at the first row that has not been read. */
static bool read_rows(Progress *progress, const Band *band, Error *error) {
    const Source *source = &progress->pass->source;
    assert(band->rows.top == progress->rows_read);
    progress->rows_read = band->rows.bottom;
    if (!row_count(band->rows)) return true;
    if (source->reader) return reader_rows(source->reader, band, error);
    return input_read(source->spool, band->rows.top * (int64_t)band->stride, band->data,
                      (size_t)row_count(band->rows) * band->stride, error);
}

/* Rows that no band needs are read all the same, because only then has the decoder checked the file. No halo is held
 * when there are such rows, so its buffer is free for them. */
static bool skip_rows(Progress *progress, int64_t end, Error *error) {
    const Shape *shape = &progress->pass->in;
    int64_t piece_rows = divide_up(SKIPPED_BYTES, (int64_t)row_bytes(shape));
    while (progress->rows_read < end) {
        Rows rows = {progress->rows_read, min64(progress->rows_read + piece_rows, end)};
        Band skipped;
        if (!buffer_band(&progress->halo_buffer, shape, rows, &skipped, error) || !read_rows(progress, &skipped, error))
            return false;
    }
    return true;
}

static bool save_halo(Progress *progress, const Band *band, int64_t from, Error *error) {
    Rows rows = {min64(from, band->rows.bottom), band->rows.bottom};
    progress->halo.rows = rows;
    if (!row_count(rows)) return true;
    if (!buffer_band(&progress->halo_buffer, &progress->pass->in, rows, &progress->halo, error)) return false;
    band_copy(&progress->pass->in, band, &progress->halo);
    return true;
}

static bool read_band(Progress *progress, Slot *slot, int64_t index, Error *error) {
    const Pass *pass = progress->pass;
    Rows rows = needed_rows(progress, index);
    if (!skip_rows(progress, rows.top, error)) return false;
    rows.bottom = max64(rows.bottom, progress->rows_read);
    if (!pass->count && pass->sink.pixels)
        slot->in = band_part(pass->sink.pixels, rows);
    else if (!buffer_band(&slot->in_buffer, &pass->in, rows, &slot->in, error))
        return false;

    Band from_halo = band_part(&slot->in, (Rows){rows.top, progress->rows_read});
    Band fresh = band_part(&slot->in, (Rows){progress->rows_read, rows.bottom});
    if (row_count(from_halo.rows)) band_copy(&pass->in, &progress->halo, &from_halo);
    if (!read_rows(progress, &fresh, error)) return false;

    if (slot->out.rows.bottom == pass->out.height) return skip_rows(progress, pass->in.height, error);
    return save_halo(progress, &slot->in, needed_rows(progress, index + 1).top, error);
}

static bool take_band(void *context, void *slot_memory, int64_t index, bool *found, Error *error) {
    Progress *progress = context;
    Slot *slot = slot_memory;
    const Band *pixels = progress->pass->source.pixels;
    slot->out = (Band){.rows = result_rows(progress, index)};
    *found = row_count(slot->out.rows) > 0;
    if (pixels) slot->in = *pixels;
    if (!*found || pixels) return true;
    double start = trace_timed("decode");
    bool ok = read_band(progress, slot, index, error);
    slot->timings.decode += trace_elapsed(start);
    return ok;
}

/* Gives the slot's result a place. If only a histogram is wanted it gets none, so that a GPU need not send it back. */
static bool place_result(const Pass *pass, Slot *slot, Error *error) {
    const Sink *sink = &pass->sink;
    if (sink->pixels) {
        slot->out = band_part(sink->pixels, slot->out.rows);
        return true;
    }
    bool wanted = sink->writer || sink->spool || sink->patches;
    return !wanted || buffer_band(&slot->out_buffer, &pass->out, slot->out.rows, &slot->out, error);
}

static bool compute(const Pass *pass, Slot *slot, Error *error) {
    const Sink *sink = &pass->sink;
    /* Without stages, the rows that were read are the result, unless they must be copied from one image to another. */
    bool input_is_result = !pass->count && !(sink->pixels && pass->source.pixels);
    if (!input_is_result && !place_result(pass, slot, error)) return false;
    if (sink->counts && !slot->counts) {
        slot->counts = allocate_zeroed(histogram_length(&pass->out), sizeof *slot->counts, error);
        if (!slot->counts) return false;
    }
    Work work = {pass->stages, pass->count, pass->out, slot->in, slot->out, slot->counts, sink->visible_only};
    if (input_is_result) slot->out = band_part(&slot->in, slot->out.rows);
    if (input_is_result && !sink->counts) return true;
    const Workers *workers = &pass->workers;
    return workers->dispatcher->run_band(workers->dispatcher, workers->device, &work, workers->times,
                                         &slot->timings.computed_on_gpu, error);
}

static bool encode(const Pass *pass, Slot *slot, Error *error) {
    Rows rows = slot->out.rows;
    slot->written = slot->out;
    if (pass->sink.to_srgb) {
        if (!buffer_band(&slot->srgb_buffer, &pass->out, rows, &slot->written, error)) return false;
        for (int64_t y = rows.top; y < rows.bottom; y++)
            colour_convert(pass->sink.to_srgb, band_row(&slot->out, y), band_row(&slot->written, y), pass->out.width);
    }
    return writer_encode(pass->sink.writer, &slot->written, &slot->piece, error);
}

static bool work_band(void *context, void *slot_memory, Error *error) {
    const Pass *pass = ((Progress *)context)->pass;
    Slot *slot = slot_memory;
    double start = trace_timed("compute");
    bool ok = compute(pass, slot, error);
    if (ok && pass->sink.patches) patches_gather(pass->sink.patches, &slot->out);
    slot->timings.compute += trace_elapsed(start);
    if (!ok || !pass->sink.writer) return ok;
    start = trace_timed("encode");
    ok = encode(pass, slot, error);
    slot->timings.encode += trace_elapsed(start);
    return ok;
}

static bool put_band(void *context, void *slot_memory, Error *error) {
    const Pass *pass = ((Progress *)context)->pass;
    const Sink *sink = &pass->sink;
    Slot *slot = slot_memory;
    int64_t rows = row_count(slot->out.rows);
    double start = trace_timed("write");
    bool ok = (!sink->writer || writer_put(sink->writer, &slot->written, &slot->piece, error)) &&
              (!sink->spool || output_write(sink->spool, slot->out.data, (size_t)rows * slot->out.stride, error));
    slot->timings.encode += trace_elapsed(start);

    Dispatcher *dispatcher = pass->workers.dispatcher;
    double share_read = pass->source.reader ? (double)rows / (double)pass->out.height : 0;
    dispatcher->note_band(dispatcher, slot->timings.decode + slot->timings.compute + slot->timings.encode, share_read);
    timings_add(pass->workers.timings, &slot->timings);
    slot->timings = (Timings){0};
    return ok;
}

static Resources resources_of(const Progress *progress) {
    return progress->pass->workers.dispatcher->resources;
}

static bool admit(void *context, void *slot_memory) {
    const Progress *progress = context;
    Slot *slot = slot_memory;
    slot->admitted = budget_try(resources_of(progress).budget, progress->banding.bytes);
    return slot->admitted;
}

static void release(void *context, void *slot_memory) {
    Progress *progress = context;
    const Pass *pass = progress->pass;
    Slot *slot = slot_memory;
    if (slot->counts) {
        pthread_mutex_lock(&progress->counting);
        for (size_t i = 0; i < histogram_length(&pass->out); i++) pass->sink.counts[i] += slot->counts[i];
        pthread_mutex_unlock(&progress->counting);
    }
    free(slot->counts);
    buffer_free(&slot->in_buffer);
    buffer_free(&slot->out_buffer);
    buffer_free(&slot->srgb_buffer);
    piece_free(&slot->piece);
    if (slot->admitted) budget_give(resources_of(progress).budget, progress->banding.bytes);
}

bool pass_run(const Pass *pass, Error *error) {
    static const Ordered steps = {sizeof(Slot), admit, take_band, work_band, put_band, release};
    for (int i = 0; i < pass->count; i++)
        assert(!stage_needs_whole_image(&pass->stages[i]) || (i == 0 && pass->source.pixels));
    Progress progress = {.pass = pass, .banding = pass_banding(pass), .counting = PTHREAD_MUTEX_INITIALIZER};
    Page page = {pass->out, pass->sink.metadata};
    int64_t bands = divide_up(pass->out.height, progress.banding.rows);
    bool ok = (!pass->sink.writer || writer_page(pass->sink.writer, &page, error)) &&
              ordered_run(resources_of(&progress).pool, &steps, &progress, bands, error);
    buffer_free(&progress.halo_buffer);
    return ok;
}
