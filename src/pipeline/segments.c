#include "pipeline/segments.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* An image that was measured is kept for the next segment up to this size; a larger one is made again. */
enum { KEPT_BYTES = 128 << 20 };

/* The result of so many stages. */
static Shape shape_after(const Chain *chain, int stages) {
    return stages < chain->count ? chain->stages[stages].in : chain->out;
}

static Pass pass_between(const Segments *segments, int start, int end, const Sink *sink) {
    const Chain *chain = segments->driven.chain;
    return (Pass){.source = segments->source,
                  .stages = chain->stages + start,
                  .count = end - start,
                  .in = start ? chain->stages[start - 1].out : chain->in,
                  .out = shape_after(chain, end),
                  .sink = *sink,
                  .workers = segments->workers};
}

static bool run_up_to(const Segments *segments, int end, const Sink *sink, Error *error) {
    Pass pass = pass_between(segments, segments->done, end, sink);
    return pass_run(&pass, error);
}

static bool can_keep(const Segments *segments, const Shape *shape) {
    int64_t budget = budget_size(segments->workers.dispatcher->resources.budget);
    return segments->workers.device == DEVICE_REFERENCE || (int64_t)image_bytes(shape) <= min64(KEPT_BYTES, budget / 4);
}

/* Whether the image at a barrier stays in memory. A summary may need that, whatever its size. */
static bool keeps_image(const Segments *segments, const Barrier *barrier) {
    return can_keep(segments, &barrier->shape) ||
           (barrier->summary_count && stage_needs_whole_image(barrier->summary_stages));
}

static bool run_and_keep(Segments *segments, int end, Sink sink, Error *error) {
    Shape shape = shape_after(segments->driven.chain, end);
    Buffer buffer = {0};
    Band kept;
    sink.pixels = &kept;
    bool ok = buffer_band(&buffer, &shape, all_rows(&shape), &kept, error) && run_up_to(segments, end, &sink, error);
    buffer_free(&segments->kept_buffer);
    segments->kept_buffer = buffer;
    segments->kept = kept;
    segments->source = (Source){.pixels = &segments->kept};
    segments->done = end;
    return ok;
}

static bool run_and_spool(Segments *segments, int end, Sink sink, Error *error) {
    Output spool;
    if (!output_temporary(&spool, error)) return false;
    sink.spool = &spool;
    bool ok = run_up_to(segments, end, &sink, error);
    segments->spool = (Input){.fd = spool.fd, .size = spool.size, .spooled = true};
    segments->source = (Source){.spool = &segments->spool};
    segments->done = end;
    return ok;
}

/* Replaces a reader that has been read to its end. */
static bool reopen(Segments *segments, Error *error) {
    const Document *document = segments->document;
    document_close(&segments->reopened);
    if (!document_reopen(&segments->reopened, document, &document->options, error)) return false;
    segments->source.reader = segments->reopened.reader;
    return same_shape(&segments->reopened.reader->shape, &segments->driven.chain->in) ||
           FAIL(error, "the file changed while it was read");
}

/* Whether the result of so many stages must be in memory, for the stages up to `end` to be run in bands. */
static bool must_be_whole(const Chain *chain, int stages, int end) {
    if (stages < end && stage_needs_whole_image(&chain->stages[stages])) return true;
    return stages > 0 && stage_makes_whole_image(&chain->stages[stages - 1]);
}

/* Brings each such image up to `end` into memory, so that one pass can do the rest. */
static bool gather_whole_inputs(Segments *segments, int end, Error *error) {
    for (int i = segments->done; i <= end; i++) {
        bool in_memory = i == segments->done && segments->source.pixels;
        if (must_be_whole(segments->driven.chain, i, end) && !in_memory && !run_and_keep(segments, i, (Sink){0}, error))
            return false;
    }
    return true;
}

/* Runs up to a barrier, and leaves a source from which the next segment can go on. */
static bool run_to_barrier(Segments *segments, const Barrier *barrier, const Sink *sink, Error *error) {
    int end = barrier->stage;
    if (!gather_whole_inputs(segments, end, error)) return false;
    bool already_kept = segments->source.pixels && segments->done == end;
    if (!already_kept && can_keep(segments, &barrier->shape)) return run_and_keep(segments, end, *sink, error);
    if (!segments->source.reader) return run_up_to(segments, end, sink, error);
    if (segments->document->input.size < 0) return run_and_spool(segments, end, *sink, error);
    return run_up_to(segments, end, sink, error) && reopen(segments, error);
}

/* How many of a summary's stages its first pass runs. If the last needs the whole result of others, it has its own. */
static int stages_in_first_pass(const Barrier *barrier) {
    int last = barrier->summary_count - 1;
    return last > 0 && stage_needs_whole_image(&barrier->summary_stages[last]) ? last : barrier->summary_count;
}

static Pass summary_pass(const Segments *segments, const Stage *stages, int count) {
    return (Pass){
        .stages = stages, .count = count, .in = stages->in, .out = stages[count - 1].out, .workers = segments->workers};
}

/* Runs the stages up to a barrier that have not been done, and then the first `count` of its summary's. */
static bool run_first_pass(const Segments *segments, const Barrier *barrier, int count, const Band *result,
                           Error *error) {
    Pass pass = pass_between(segments, segments->done, barrier->stage, &(Sink){.pixels = result});
    Stage stages[MAX_STAGES];
    memcpy(stages, pass.stages, (size_t)pass.count * sizeof *stages);
    memcpy(stages + pass.count, barrier->summary_stages, (size_t)count * sizeof *stages);
    pass.stages = stages;
    pass.count += count;
    pass.out = stages[pass.count - 1].out;
    return pass_run(&pass, error);
}

static bool run_summary(const Segments *segments, const Barrier *barrier, const Band *summary, Error *error) {
    int count = stages_in_first_pass(barrier);
    if (count == barrier->summary_count) return run_first_pass(segments, barrier, count, summary, error);
    Buffer buffer = {0};
    Band whole;
    Pass last = summary_pass(segments, barrier->summary_stages + count, 1);
    last.source.pixels = &whole;
    last.sink.pixels = summary;
    bool ok = buffer_band(&buffer, &last.in, all_rows(&last.in), &whole, error) &&
              run_first_pass(segments, barrier, count, &whole, error) && pass_run(&last, error);
    buffer_free(&buffer);
    return ok;
}

/* Like run_to_barrier, this leaves a source from which the next segment can go on. */
static bool summarize(Segments *segments, const Barrier *barrier, Error *error) {
    int end = barrier->stage;
    Measurement *measurement = &segments->driven.measurement;
    Shape shape = barrier_summary_shape(barrier);
    *measurement = (Measurement){.shape = barrier->shape, .summary_shape = shape};
    if (!buffer_band(&segments->sample_buffer, &shape, all_rows(&shape), &measurement->summary, error) ||
        !gather_whole_inputs(segments, end, error))
        return false;
    bool already_kept = segments->source.pixels && segments->done == end;
    bool ok = true;
    if (!already_kept && keeps_image(segments, barrier))
        ok = run_and_keep(segments, end, (Sink){0}, error);
    else if (segments->source.reader && segments->document->input.size < 0)
        ok = run_and_spool(segments, end, (Sink){0}, error);
    return ok && run_summary(segments, barrier, &measurement->summary, error) &&
           (!segments->source.reader || reopen(segments, error));
}

static bool measure(void *device, DrivenImage *const *images, size_t count, Error *error) {
    Segments *segments = device;
    assert(count == 1 && images[0] == &segments->driven);
    const Barrier *barrier = chain_next_barrier(segments->driven.chain);
    if (barrier->summary_count) return summarize(segments, barrier, error);
    free(segments->counts);
    segments->counts = allocate_zeroed(histogram_length(&barrier->shape), sizeof *segments->counts, error);
    if (!segments->counts) return false;
    Sink sink = {.counts = segments->counts, .visible_only = barrier->analysis.visible_only};
    if (barrier->analysis.wants_patches) {
        Patches *patches = &segments->patches;
        *patches = patches_of(&barrier->shape);
        if (!buffer_band(&segments->sample_buffer, &patches->shape, patches->pixels.rows, &patches->pixels, error))
            return false;
        sink.patches = patches;
    }
    segments->driven.measurement = (Measurement){
        .shape = barrier->shape, .counts = sink.counts, .patches = sink.patches, .patch_sets = sink.patches ? 1 : 0};
    return run_to_barrier(segments, barrier, &sink, error);
}

bool segments_pass_barriers(Segments *segments, Error *error) {
    DrivenImage *image = &segments->driven;
    if (!barriers_pass(&image, 1, measure, segments, NULL, error)) return false;
    if (image->failed) *error = image->cause;
    return !image->failed;
}

bool segments_finish(Segments *segments, const Sink *sink, Error *error) {
    const Chain *chain = segments->driven.chain;
    assert(chain->passed == chain->barrier_count);
    return gather_whole_inputs(segments, chain->count, error) && run_up_to(segments, chain->count, sink, error);
}

int64_t segments_working_bytes(const Segments *segments, Writer *writer) {
    const Chain *chain = segments->driven.chain;
    int64_t images = 0;
    int64_t bands = 0;
    int start = 0;
    for (int i = 0; i <= chain->count; i++) {
        if (!must_be_whole(chain, i, chain->count)) continue;
        Pass pass = pass_between(segments, start, i, &(Sink){0});
        bands = max64(bands, pass_banding(&pass).bytes);
        images += (int64_t)image_bytes(&pass.out);
        start = i;
    }
    Pass last = pass_between(segments, start, chain->count, &(Sink){.writer = writer});
    bands = max64(bands, pass_banding(&last).bytes);
    for (int i = 0; i < chain->barrier_count; i++) {
        const Barrier *barrier = &chain->barriers[i];
        bool same_image = i > 0 && barrier->stage == barrier[-1].stage;
        if (!same_image && keeps_image(segments, barrier)) images += (int64_t)image_bytes(&barrier->shape);
        images += (int64_t)barrier_host_bytes(barrier);
        if (!barrier->summary_count) continue;
        Pass first = summary_pass(segments, barrier->summary_stages, stages_in_first_pass(barrier));
        bands = max64(bands, pass_banding(&first).bytes);
        if (first.count < barrier->summary_count) images += (int64_t)image_bytes(&first.out);
    }
    return images + bands;
}

void segments_close(Segments *segments) {
    buffer_free(&segments->kept_buffer);
    buffer_free(&segments->sample_buffer);
    document_close(&segments->reopened);
    input_close(&segments->spool);
    free(segments->counts);
}
