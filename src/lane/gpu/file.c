#include "lane/gpu/file.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/gpu/staging.h"
#include "job/process.h"
#include "job/survey.h"

/* So that a worker can gather many small files without holding their descriptors. */
static bool read_whole(LaneFile *file, Error *error) {
    Input *input = &file->source.input;
    size_t size = (size_t)input->size;
    if (!buffer_reserve(&file->bytes, size, error) || !input_read(input, 0, file->bytes.data, size, error))
        return false;
    input_close(input);
    close(file->fd);
    file->fd = -1;
    *input = input_from_memory(file->bytes.data, size);
    return true;
}

/* A pipe or a device is not even opened, since the CPU's path must be able to start afresh. */
static bool open_input(LaneFile *file, Error *error) {
    const char *path = file->job.input;
    const struct stat *status = &file->job.input_status;
    if (name_is_stdin(path) || !S_ISREG(status->st_mode)) return false;
    file->fd = input_open_file(path);
    file->source.input = (Input){.fd = file->fd, .size = status->st_size};
    return file->fd >= 0 && (status->st_size > STAGING_BYTES || read_whole(file, error));
}

static bool choose_formats(LaneFile *file, Error *error) {
    Sniffed sniffed;
    if (!format_sniff(&file->source.input, &sniffed, error)) return false;
    file->input_format = sniffed.format;
    return sniffed.format && job_choose_format(&file->job, sniffed.format, error);
}

/* What was written to a stream cannot be taken back if the GPU then fails. Only the CPU's path has the readers by which
 * the pages of --split are verified one by one. */
static bool can_take(const Job *job) {
    const Request *request = job->queue->request;
    if (request->split) return !request->verify;
    return job->clearance.found != FOUND_STREAM || request->destination == TO_NOWHERE;
}

LaneFile *file_open(const Job *job) {
    Error found_again_later;
    LaneFile *file = allocate(sizeof *file, &found_again_later);
    if (!file) return NULL;
    *file = (LaneFile){.job = *job, .holders = 1, .input_holders = 1, .fd = -1, .noting = PTHREAD_MUTEX_INITIALIZER};
    if (!can_take(job) || !open_input(file, &found_again_later) || !choose_formats(file, &found_again_later))
        file->refused = true;
    return file;
}

void file_pass_published_pages(LaneFile *file) {
    size_t count;
    page_log_pages(&file->job.pages, &count);
    if (!count || file->refused) return;
    Error found_again_later;
    ReadOptions options = job_read_options(&file->job);
    bool ok = source_reader(&file->source, &options, &found_again_later) != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = source_next(&file->source, &found_again_later) && source_has_page(&file->source);
    file->refused = !ok;
}

bool file_has_page(const LaneFile *file) {
    return !file->refused && (!file->pages_read || source_has_page(&file->source));
}

void file_hold(LaneFile *file) {
    assert(file->input_holders > 0);
    file->holders++;
    file->input_holders++;
}

void file_release_input(LaneFile *file) {
    if (--file->input_holders) return;
    source_close(&file->source);
    buffer_free(&file->bytes);
    if (file->fd >= 0) close(file->fd);
}

static void end_split_job(LaneFile *file) {
    assert(file->job.queue->request->split);
    Error error;
    remarks_merge(&file->job.remarks, &file->source.last_remarks);
    job_finish(&file->job, split_status(&file->job, &error), &error);
}

static void end_job_on_cpu(LaneFile *file) {
    lane_output_discard(file->output);
    job_start_again(&file->job);
    job_run(&file->job);
}

void file_release(LaneFile *file) {
    if (--file->holders) return;
    assert(!file->input_holders);
    if (!file->job_has_ended) (file->refused ? end_job_on_cpu : end_split_job)(file);
    free(file);
}

void file_end_reading(LaneFile *file) {
    file_release_input(file);
    file_release(file);
}

void file_forget(LaneFile *file) {
    assert(file->holders == 1 && !file->output);
    file_release_input(file);
    free(file);
}

/* A failure of --verify must not be left to the CPU's path, as that would hide it. */
bool file_publish(LaneFile *file) {
    Job *job = &file->job;
    Error error;
    remarks_merge(&job->remarks, &file->source.last_remarks);
    if (job->queue->request->is_report)
        job_finish(job, survey_verify(job, &error) ? STATUS_OK : STATUS_FAILED, &error);
    else if (!file->output)
        job_finish(job, STATUS_SKIPPED, &(Error){EVERY_PAGE_IS_BLANK});
    else if (lane_output_complete(file->output))
        job_finish(job, lane_output_publish(file->output, &error), &error);
    else
        return false;
    file->output = NULL;
    file->job_has_ended = true;
    return true;
}

bool file_note_split_page(LaneFile *file, const SplitPage *page) {
    Error found_again_later;
    pthread_mutex_lock(&file->noting);
    bool ok = split_page_note(&file->job, page, &found_again_later);
    pthread_mutex_unlock(&file->noting);
    return ok;
}
