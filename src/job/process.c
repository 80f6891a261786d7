#include "job/process.h"

#include "job/result.h"
#include "job/split.h"
#include "job/survey.h"

static Status process(Job *job, Document *document, PageWatch *watch, Error *error) {
    const Request *request = job->queue->request;
    if (!job_choose_format(job, document->reader->format, error)) return STATUS_FAILED;
    if (request->is_report) return survey_pages(job, document, error) ? STATUS_OK : STATUS_FAILED;
    if (request->split) return split_pages(job, document, watch, error);
    if (request->dry_run)
        return request->destination != TO_INPUT || transcode_headers(job, document, error) ? STATUS_OK : STATUS_FAILED;
    Result result;
    if (!result_open(&result, job, error)) return STATUS_FAILED;
    Status status = transcode(job, document, result.output, watch, error);
    if (status == STATUS_OK) return result_publish(&result, document, error);
    result_discard(&result);
    return status;
}

void job_run_watched(Job *job, PageWatch *watch) {
    Document document;
    Error error;
    Status status = job_open_input(job, &document, &error) ? process(job, &document, watch, &error) : STATUS_FAILED;
    document_close(&document);
    if (watch->has_stopped)
        job_start_again(job);
    else
        job_finish(job, status, &error);
}

void job_run(Job *job) {
    job_run_watched(job, &(PageWatch){0});
}
