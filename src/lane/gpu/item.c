#include "lane/gpu/item.h"

#include <assert.h>
#include <stdlib.h>

#include "base/clock.h"
#include "job/survey.h"

void list_append(ItemList *list, BatchItem *item) {
    item->next = NULL;
    list_move(list, &(ItemList){item, item, 1});
}

BatchItem *list_take_first(ItemList *list) {
    assert(list->count);
    BatchItem *item = list->first;
    list->first = item->next;
    if (--list->count == 0) list->last = NULL;
    item->next = NULL;
    return item;
}

void list_move(ItemList *to, ItemList *from) {
    if (!from->first) return;
    if (to->last)
        to->last->next = from->first;
    else
        to->first = from->first;
    to->last = from->last;
    to->count += from->count;
    *from = (ItemList){0};
}

static void close_input(BatchItem *item) {
    if (!item->holds_input) return;
    item->holds_input = false;
    input_close(&item->input);
    file_release_input(item->file);
}

static bool choose_decoder(BatchItem *item) {
    LaneFile *file = item->file;
    const Input *shared = &file->source.input;
    item->input = (Input){.fd = shared->fd, .size = shared->size, .memory = shared->memory};
    item->decoding.source = &file->source;
    item->decoding.input = &item->input;
    item->decoding.format = file->input_format;
    item->decoding.options = job_read_options(&file->job);
    item->decoder = gpu_decoder_for(&item->decoding);
    const Reader *reader = file->source.reader;
    item->number = reader ? reader->number : 1;
    if (item->page == 0 && file->job.queue->request->split) split_choose_digits(&file->job, reader);
    /* Without a Reader, nothing would tell that the chosen pages do not exist. */
    return item->decoder && (reader || page_list_highest(item->decoding.options.pages) <= 1);
}

bool item_lower(BatchItem *item, Error *error) {
    return job_lower(&item->file->job, &item->decoding.shape, &item->decoding.metadata, &item->chain, error);
}

static bool accept_any(const GpuEncoding *encoding) {
    (void)encoding;
    return true;
}

/* A report's figures come down when its barrier is passed. Its pixels are neither encoded nor downloaded. */
static const GpuEncoder no_encoder = {.accept = accept_any};

static bool choose_encoder(BatchItem *item) {
    LaneFile *file = item->file;
    const Queue *queue = file->job.queue;
    const Request *request = queue->request;
    const Metadata *metadata = &item->decoding.metadata;
    /* Of what decides the options, the result's metadata has all that the input's has, unless it is stripped or
     * the page is joined to others. */
    if (item->page == 0 || request->split)
        file->coding_options = request->strip || request->join
                                   ? request->write
                                   : sink_coding_options(file->job.format, request->write, metadata);
    item->encoding = (GpuEncoding){.format = file->job.format,
                                   .options = file->coding_options,
                                   .resources = queue->dispatcher->resources,
                                   .shape = item->chain.out,
                                   .input_metadata = metadata};
    item->encoder = request->is_report ? &no_encoder : gpu_encoder_for(&item->encoding);
    return item->encoder != NULL;
}

/* A decoder on the GPU has all that it needs, so the source can move on at once. */
static bool look_for_next_page(BatchItem *item, Error *error) {
    PageSource *source = &item->file->source;
    if (item->decoder->launch && !source_next(source, error)) return false;
    item->may_have_next = item->decoder->launch ? source_has_page(source) : source_pages_left(source, 1) > 0;
    item->is_last = !item->may_have_next;
    return true;
}

BatchItem *item_open(LaneFile *file) {
    Error error;
    BatchItem *item = allocate(sizeof *item, &error);
    if (!item) return NULL;
    *item = (BatchItem){.file = file, .page = file->pages_read++, .holds_input = true};
    file_hold(file);
    bool is_report = file->job.queue->request->is_report;
    bool is_split = file->job.queue->request->split;
    bool has_place = item->page == 0 || is_report || is_split || format_info(file->job.format)->pages;
    if (!has_place || !choose_decoder(item) || !item_lower(item, &error) ||
        !job_suits_lane(&file->job, &item->chain, &item->decoding.metadata) || !choose_encoder(item) ||
        !look_for_next_page(item, &error)) {
        item_free(item);
        return NULL;
    }
    item->route = (Route){.from = item->decoding.format,
                          .to = item->encoding.format,
                          .gpu_decodes = item->decoder->launch != NULL,
                          .gpu_encodes = item->encoder->launch != NULL,
                          .in_bytes = (int64_t)image_bytes(&item->chain.in),
                          .out_bytes = is_report ? 0 : (int64_t)image_bytes(&item->chain.out),
                          .later_pages = item->may_have_next};
    item->host_bytes = sizeof *item + (item->page ? 0 : sizeof *file) + metadata_bytes(&item->decoding.metadata);
    return item;
}

bool item_name_output(BatchItem *item) {
    const Job *whole = &item->file->job;
    if (!whole->queue->request->split) return true;
    Error found_again_later;
    item->split = allocate(sizeof *item->split, &found_again_later);
    item->host_bytes += sizeof *item->split;
    return item->split && split_page_begin(item->split, whole, item->number, &found_again_later) &&
           item->split->status == STATUS_OK;
}

void item_free(BatchItem *item) {
    LaneFile *file = item->file;
    if (item->split) page_log_free(&item->split->job.pages);
    free(item->split);
    chain_free(&item->chain);
    gpu_decoding_free(item->decoder, &item->decoding);
    close_input(item);
    free(item);
    file_release(file);
}

/* A CPU codec may find a page that could not be foreseen, when no worker is left to read on. */
static bool upload_page(BatchItem *item, Transfer *transfer) {
    Error found_again_later;
    if (item->route.gpu_decodes) return item->decoder->upload(&item->decoding, transfer, &found_again_later);
    double before = clock_seconds();
    bool ok = item->decoder->upload(&item->decoding, transfer, &found_again_later);
    item->timings.decode = clock_seconds() - before;
    item->is_last = !source_has_page(&item->file->source);
    return ok && (item->is_last || item->may_have_next);
}

bool items_upload(const ItemList *items, Staging *staging, Error *error) {
    const uint8_t *start = items->first->decoding.uploaded;
    const uint8_t *end = items->last->decoding.uploaded + items->last->decoding.upload_bytes;
    Transfer transfer = transfer_begin(staging, UPLOAD, start, (size_t)(end - start));
    for (BatchItem *item = items->first; item; item = item->next) {
        item->refused = transfer.failed || item->file->refused || !upload_page(item, &transfer);
        if (item->refused) item->file->refused = true;
        close_input(item);
    }
    return transfer_end(&transfer, error) && cuda_ok(cudaStreamSynchronize(staging->stream), error);
}

/* The metadata is made only now, because a chain's true shape is known only once it has run. The output is opened for
 * its first page. */
static bool write_result(BatchItem *item, Job *job, LaneOutput **output, bool will_pause, Transfer *transfer) {
    Error found_again_later;
    if (!*output) *output = lane_output_open(job, will_pause, &found_again_later);
    if (!*output) return false;
    Metadata metadata = {0};
    double before = clock_seconds();
    bool ok = job_metadata(job, &item->chain, &item->decoding.metadata, &metadata, &found_again_later) &&
              item->encoder->write(&item->encoding, &metadata, transfer, &(*output)->sink, &found_again_later);
    if (!item->route.gpu_encodes) item->timings.encode = clock_seconds() - before;
    remarks_merge(&job->remarks, &metadata.remarks);
    metadata_free(&metadata);
    return ok;
}

static bool write_page(BatchItem *item, Job *job, LaneOutput **output, bool will_pause, Transfer *transfer) {
    assert(!item->refused);
    Error found_again_later;
    remarks_merge(&job->remarks, &item->decoding.metadata.remarks);
    bool ok = job->queue->request->is_report
                  ? survey_keep_page(job, item->decoding.format, item->number, &item->chain, &item->decoding.metadata,
                                     &found_again_later)
                  : job_drops_page(job, &item->chain) || write_result(item, job, output, will_pause, transfer);
    timings_add(&job->timings, &item->timings);
    return ok && job_check_losses(job, &found_again_later) &&
           job_note_page(job, item->number, &item->chain, &found_again_later);
}

static bool write_next_page(BatchItem *item, bool will_pause, Transfer *transfer) {
    LaneFile *file = item->file;
    assert(item->page == file->pages_written);
    file->pages_written++;
    return write_page(item, &file->job, &file->output, will_pause, transfer) && (!item->is_last || file_publish(file));
}

static bool write_split_page(BatchItem *item, Transfer *transfer) {
    SplitPage *page = item->split;
    LaneOutput *output = NULL;
    if (!write_page(item, &page->job, &output, false, transfer) || (output && !lane_output_complete(output))) {
        lane_output_discard(output);
        return false;
    }
    Error found_again_later;
    if (output) page->status = lane_output_publish(output, &found_again_later);
    return page->status != STATUS_FAILED && file_note_split_page(item->file, page);
}

bool items_write_results(const ItemList *items, Staging *staging, size_t *published, Error *error) {
    const uint8_t *start = items->first->encoding.encoded;
    const uint8_t *end = items->last->encoding.encoded + items->last->encoding.encoded_bytes;
    Transfer transfer = transfer_begin(staging, DOWNLOAD, start, (size_t)(end - start));
    for (BatchItem *item = items->first; item; item = item->next) {
        LaneFile *file = item->file;
        bool will_pause = file == items->last->file && !items->last->is_last;
        if (transfer.failed || file->refused ||
            !(item->split ? write_split_page(item, &transfer) : write_next_page(item, will_pause, &transfer)))
            file->refused = true;
        else
            *published += item->is_last;
    }
    return transfer_end(&transfer, error);
}
