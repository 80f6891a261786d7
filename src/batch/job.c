#include "batch/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "batch/transcode.h"
#include "batch/verify.h"

static void job_end(Job *job, Status status, const char *cause) {
    Batch *batch = job->batch;
    Outcome outcome = {job->input,   job->output,
                       status,       status == STATUS_OK ? NULL : cause,
                       job->timings, clock_seconds() - job->start};
    batch->report(&outcome);
    batch->failed += status == STATUS_FAILED;
    batch->finished++;
    free(job->output);
}

void job_finish(Job *job, Status status, const Error *error) {
    job_end(job, status, status == STATUS_SKIPPED ? "its output exists" : error->text);
}

static Status clear_output(Job *job, size_t index, Error *error) {
    Batch *batch = job->batch;
    char output[PATH_MAX];
    if (!plan_readable(batch->plan, index, error) ||
        !output_name(batch->request, plan_name(batch->plan, index), output, error) ||
        !(job->output = allocate(strlen(output) + 1, error)))
        return STATUS_FAILED;
    strcpy(job->output, output);
    return target_clear(batch->request, batch->plan, output, &job->clearance, error);
}

bool job_begin(Job *job, Batch *batch, size_t index) {
    *job = (Job){.batch = batch, .input = plan_name(batch->plan, index).path, .start = clock_seconds()};
    if (plan_is_output(batch->plan, index)) {
        job_end(job, STATUS_SKIPPED, "it is another input's output");
        return false;
    }
    Error error;
    Status status = clear_output(job, index, &error);
    if (status != STATUS_OK) job_finish(job, status, &error);
    return status == STATUS_OK;
}

ReadOptions job_read_options(const Request *request) {
    return (ReadOptions){.max_pixels = request->recipe.max_pixels, .luma = request->yield.luma};
}

bool job_choose_format(Job *job, Format content, Error *error) {
    const Request *request = job->batch->request;
    return output_format(request, job->input, content, &job->format, error) &&
           output_fit(request, job->format, &job->fit, error);
}

bool job_lower(const Job *job, const Shape *shape, Chain *chain, Error *error) {
    const Request *request = job->batch->request;
    if (!recipe_lower(&request->recipe, shape, &job->fit, chain, error)) return false;
    if (request->format == FORMAT_PGM && chain->out.channels > 1)
        return FAIL(error, "PGM cannot hold colour; add + grayscale, or write PPM");
    return true;
}

bool job_metadata(const Job *job, const Chain *chain, const Metadata *from, Metadata *to, Error *error) {
    *to = (Metadata){0};
    return job->batch->request->strip ||
           (metadata_copy(to, from, error) && metadata_adapt(to, &chain->in, &chain->out, error));
}

static Status write_document(Job *job, Document *document, Error *error) {
    const Request *request = job->batch->request;
    Target target;
    if (!job_choose_format(job, document->reader->format, error)) return STATUS_FAILED;
    if (request->dry_run) return STATUS_OK;
    if (!target_open(&target, request, job->output, &job->clearance, error)) return STATUS_FAILED;
    return target_close(&target, transcode(job, document, &target.output, error), error);
}

void job_run(Job *job) {
    const Request *request = job->batch->request;
    ReadOptions options = job_read_options(request);
    Document document;
    Error error;
    Status status = document_open(&document, job->input, &options, request->verify, &error)
                        ? write_document(job, &document, &error)
                        : STATUS_FAILED;
    document_close(&document);
    job_finish(job, status, &error);
}

static Status write_target(Job *job, Producer *produce, void *context, Error *error) {
    Target target;
    if (!target_open(&target, job->batch->request, job->output, &job->clearance, error)) return STATUS_FAILED;
    return target_close(&target, produce(context, &target.output, error), error);
}

static bool copy_buffer(void *buffer, Output *output, Error *error) {
    return output_write(output, ((Buffer *)buffer)->data, ((Buffer *)buffer)->size, error);
}

Status job_write(Job *job, Producer *produce, void *context, Error *error) {
    if (!job->batch->request->verify) return write_target(job, produce, context, error);
    Output file = output_to_memory();
    Status status = produce(context, &file, error) && verify_encoded(job, &file.memory, error)
                        ? write_target(job, copy_buffer, &file.memory, error)
                        : STATUS_FAILED;
    buffer_free(&file.memory);
    return status;
}
