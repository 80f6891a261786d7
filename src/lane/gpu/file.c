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

/* What was written to a stream cannot be taken back if the GPU then fails, and nor can the files of --split. */
static bool can_write_again(const Job *job) {
    const Request *request = job->queue->request;
    return !request->split && (job->clearance.found != FOUND_STREAM || request->destination == TO_NOWHERE);
}

LaneFile *file_open(const Job *job) {
    Error found_again_later;
    LaneFile *file = allocate(sizeof *file, &found_again_later);
    if (!file) return NULL;
    *file = (LaneFile){.job = *job, .holders = 1, .input_holders = 1, .fd = -1};
    if (!can_write_again(job) || !open_input(file, &found_again_later) || !choose_formats(file, &found_again_later))
        file->refused = true;
    return file;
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

static void discard_output(FileOutput *output) {
    if (!output) return;
    sink_close(&output->sink);
    result_discard(&output->result);
    free(output);
}

void file_release(LaneFile *file) {
    if (--file->holders) return;
    assert(!file->input_holders && (file->job_has_ended || file->refused));
    if (!file->job_has_ended) {
        discard_output(file->output);
        job_start_again(&file->job);
        job_run(&file->job);
    }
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

static FileOutput *open_output(Job *job, bool will_pause, Error *error) {
    FileOutput *output = allocate(sizeof *output, error);
    if (!output || !(will_pause ? result_open_unlocked : result_open)(&output->result, job, error)) {
        free(output);
        return NULL;
    }
    output->sink =
        (PageSink){.output = output->result.output, .format = job->format, .options = job->queue->request->write};
    if (!job->queue->join) return output;
    output->sink.writer = job_open_writer(job, NULL, error);
    if (output->sink.writer) return output;
    discard_output(output);
    return NULL;
}

PageSink *file_sink(LaneFile *file, bool will_pause, Error *error) {
    if (!file->output) file->output = open_output(&file->job, will_pause, error);
    return file->output ? &file->output->sink : NULL;
}

/* A loss is left to the CPU's path to put into words. A failure of --verify must not be, as that would hide it. */
bool file_publish(LaneFile *file) {
    Job *job = &file->job;
    FileOutput *output = file->output;
    Error error;
    remarks_merge(&job->remarks, &file->source.last_remarks);
    if (job->queue->request->is_report) {
        job_finish(job, survey_verify(job, &error) ? STATUS_OK : STATUS_FAILED, &error);
        file->job_has_ended = true;
        return true;
    }
    if (!output) {
        job_finish(job, STATUS_SKIPPED, &(Error){EVERY_PAGE_IS_BLANK});
        file->job_has_ended = true;
        return true;
    }
    if (!sink_finish(&output->sink, &error)) return false;
    remarks_merge(&job->remarks, &output->sink.remarks);
    if (!job_check_losses(job, &error)) return false;
    job_finish(job, result_publish(&output->result, NULL, &error), &error);
    free(output);
    file->output = NULL;
    file->job_has_ended = true;
    return true;
}
