#include "job/frames.h"

#include "base/clock.h"
#include "base/ordered.h"
#include "pipeline/page.h"

enum { LARGEST_FRAME = 32 << 20 };

typedef struct {
    Job *job;
    Document *document;
    Writer *writer;
    bool more;
} FrameStream;

typedef struct {
    int64_t number;
    Chain chain;
    Buffer in_buffer, out_buffer;
    Band in, out;
    Timings timings;
} Frame;

/* Every thread holds a frame and its result, and an extra thread those of its own file. They may have half of the
 * budget; the rest is for their bands. */
static bool small_enough(Resources resources, const Shape *shape) {
    int threads = pool_size(resources.pool) + pool_extra_threads(resources.pool);
    return (int64_t)image_bytes(shape) <= min64(LARGEST_FRAME, budget_size(resources.budget) / 4 / threads);
}

bool chain_fits_each_thread(const Job *job, const Chain *chain) {
    Resources resources = job->queue->dispatcher->resources;
    Shape in = chain_page_in(chain);
    Shape out = chain_page_out(chain);
    return small_enough(resources, &in) && small_enough(resources, &out);
}

bool page_fits_each_thread(const Job *job, const Reader *reader) {
    Chain chain;
    Error found_again_later;
    bool fits = job_lower(job, &reader->shape, &reader->metadata, &chain, &found_again_later) &&
                chain_fits_each_thread(job, &chain);
    chain_free(&chain);
    return fits;
}

bool frames_apply(const Job *job, const Document *document) {
    /* Frames are written without metadata, and in place each keeps its comments. */
    if (job->queue->request->destination == TO_INPUT) return false;
    return format_info(document->reader->format)->any_maxval && format_info(job->format)->any_maxval &&
           pool_size(job->queue->dispatcher->resources.pool) > 1 && page_fits_each_thread(job, document->reader);
}

static bool take_frame(void *context, void *slot, int64_t index, bool *found, Error *error) {
    FrameStream *stream = context;
    Frame *frame = slot;
    if (index && !document_next(stream->document, &stream->more, error)) return false;
    const Shape *shape = &stream->document->reader->shape;
    *found = stream->more && (same_shape(shape, &frame->chain.in) || frames_apply(stream->job, stream->document));
    if (!*found) return true;
    frame->number = stream->document->reader->number;
    chain_free(&frame->chain);
    remarks_merge(&stream->job->remarks, &stream->document->reader->metadata.remarks);
    double start = trace_timed("decode");
    bool ok = job_lower(stream->job, shape, &stream->document->reader->metadata, &frame->chain, error) &&
              document_load(stream->document, &frame->in_buffer, &frame->in, error);
    frame->timings = (Timings){.decode = trace_elapsed(start)};
    return ok;
}

static bool work_frame(void *context, void *slot, Error *error) {
    Frame *frame = slot;
    const Queue *queue = ((FrameStream *)context)->job->queue;
    Workers workers = {queue->dispatcher, queue->request->device, 1, &frame->timings, NULL};
    return page_to_memory((PageInput){.pixels = &frame->in}, &frame->chain, &workers, &frame->out_buffer, &frame->out,
                          error);
}

static bool put_frame(void *context, void *slot, Error *error) {
    FrameStream *stream = context;
    Frame *frame = slot;
    Pass pass = {.source.pixels = &frame->out,
                 .in = frame->chain.out,
                 .out = frame->chain.out,
                 .sink = {.writer = stream->writer},
                 .workers = {stream->job->queue->dispatcher, DEVICE_CPU, 1, &frame->timings, NULL}};
    bool ok = (job_drops_page(stream->job, &frame->chain) || pass_run(&pass, error)) &&
              job_note_page(stream->job, frame->number, &frame->chain, error);
    timings_add(&stream->job->timings, &frame->timings);
    return ok;
}

static void release_frame(void *context, void *slot) {
    (void)context;
    Frame *frame = slot;
    chain_free(&frame->chain);
    buffer_free(&frame->in_buffer);
    buffer_free(&frame->out_buffer);
}

bool frames_run(Job *job, Document *document, Writer *writer, bool *more, Error *error) {
    static const Ordered steps = {sizeof(Frame), NULL, take_frame, work_frame, put_frame, release_frame};
    FrameStream stream = {job, document, writer, true};
    bool ok = ordered_run(job->queue->dispatcher->resources.pool, &steps, &stream, INT64_MAX, error);
    *more = stream.more;
    return ok;
}
