#include "job/job.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "job/join.h"
#include "job/listing.h"
#include "output/in_place.h"

bool job_streams_facts(const Job *job) {
    const Queue *queue = job->queue;
    return listing_streams(queue->listing) && !S_ISREG(job->input_status.st_mode) && !queue->request->verify;
}

/* A job that was skipped has only the name of its output. */
static Format output_format_so_far(const Job *job) {
    return job->format || !job->output ? job->format : format_from_extension(name_extension(job->output));
}

static void report(Job *job, Status status, const char *cause) {
    Queue *queue = job->queue;
    /* How far a job had come when it failed depends on the device, and matters only if its pages are files. */
    if (status == STATUS_FAILED && !queue->request->split) page_log_free(&job->pages);
    if (status == STATUS_FAILED && queue->listing && !job_streams_facts(job)) listing_drop(queue->listing, &job->facts);
    if (queue->request->split) page_log_sort(&job->pages);
    Outcome outcome = {.request = queue->request,
                       .input = job->input,
                       .output = job->output,
                       .status = status,
                       .cause = status == STATUS_OK ? NULL : cause,
                       .timings = job->timings,
                       .remarks = &job->remarks,
                       .pages = &job->pages,
                       .seconds = clock_seconds() - job->start};
    if (queue->join)
        join_add(queue->join, job->index, &outcome, job->recording);
    else if (queue->listing)
        listing_add(queue->listing, job->index, &outcome, &job->facts);
    else
        queue->report(&outcome);
    queue->failed += status == STATUS_FAILED;
    queue->succeeded += status == STATUS_OK;
    queue->with_quality += format_info(output_format_so_far(job))->quality;
    queue->finished++;
    page_log_free(&job->pages);
    free(job->output);
}

void job_finish(Job *job, Status status, const Error *error) {
    if (status != STATUS_FAILED || job->queue->request->destination != TO_INPUT) {
        report(job, status, error->text);
        return;
    }
    /* A file that is rewritten while it is read looks damaged, but that is not the cause to report. */
    OutputRules rules = queue_output_rules(job->queue);
    Error cause = *error;
    status = in_place_explain_failure(&rules, job->input, &job->input_status, &cause);
    report(job, status, cause.text);
}

static bool name_output(Job *job, size_t index, Error *error) {
    if (job->queue->request->is_report) return true;
    char output[PATH_MAX];
    if (!output_name(job->queue->request, plan_name(job->queue->plan, index), output, error)) return false;
    job->output = allocate(strlen(output) + 1, error);
    if (job->output) strcpy(job->output, output);
    return job->output != NULL;
}

static Status clear_output(Job *job, const OutputRules *rules, Error *error) {
    if (rules->request->is_report) return STATUS_OK;
    if (job->queue->join) return join_clearance(job->queue->join, error);
    if (rules->request->split) return STATUS_OK; /* each page's is looked at in its turn */
    return target_clear(rules, job->output, plan_entry(rules->plan, job->index)->output_listed, &job->clearance, error);
}

static Status look_at_files(Job *job, size_t index, Error *error) {
    OutputRules rules = queue_output_rules(job->queue);
    if (!plan_readable(rules.plan, index, error) || !name_output(job, index, error)) return STATUS_FAILED;
    Status status = clear_output(job, &rules, error);
    if (status != STATUS_OK) return status;
    if (rules.request->destination == TO_INPUT) {
        job->input_status = job->clearance.status;
    } else if (!input_status(job->input, &job->input_status)) {
        error_set_errno(error, "cannot open");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

static const char *why_no_input(const Job *job) {
    const Queue *queue = job->queue;
    if (queue->join) return "it has the name of the output";
    bool replaced = plan_entry(queue->plan, job->index)->produced && target_replaces_listed(queue->request, job->input);
    return replaced ? "it is another input's earlier output, which --force replaces"
                    : "it has the name of another input's output";
}

bool job_begin(Job *job, Queue *queue, size_t index) {
    *job = (Job){.queue = queue, .index = index, .input = plan_name(queue->plan, index).path, .start = clock_seconds()};
    if (plan_is_output(queue->plan, index)) {
        report(job, STATUS_SKIPPED, why_no_input(job));
        return false;
    }
    Error error;
    Status status = look_at_files(job, index, &error);
    if (status != STATUS_OK) report(job, status, error.text);
    return status == STATUS_OK;
}

bool job_choose_format(Job *job, Format content, Error *error) {
    const Request *request = job->queue->request;
    return output_format(request, job->input, content, &job->format, error) &&
           output_limits(request, job->format, &job->limits, error);
}

Writer *job_open_writer(Job *job, Output *output, Error *error) {
    const Queue *queue = job->queue;
    if (!queue->join) return writer_open(output, job->format, &queue->request->write, error);
    assert(!job->recording);
    job->recording = join_open_recording(queue->join, error);
    return job->recording ? recording_writer(job->recording, job->format, &queue->request->write, error) : NULL;
}

Workers job_workers(Job *job) {
    const Queue *queue = job->queue;
    int threads = (int)divide_up(pool_size(queue->dispatcher->resources.pool), (int64_t)queue->total);
    return (Workers){queue->dispatcher, queue->request->device, threads, &job->timings, NULL};
}

bool job_drops_page(const Job *job, const Chain *chain) {
    return job->queue->request->drop_blank && chain_found_blank(chain);
}

/* A stream of frames may have no end, so only what will be reported is kept. */
bool job_note_page(Job *job, int64_t number, const Chain *chain, Error *error) {
    const Request *request = job->queue->request;
    bool is_dropped = job_drops_page(job, chain);
    if (is_dropped) remarks_omit_content(&job->remarks, "its blank pages");
    if (!is_dropped && !request->reports_pages && !request->split) return true;
    return page_log_add(&job->pages, number, is_dropped ? PAGE_DROPPED : PAGE_WRITTEN, chain->reports,
                        request->reports_pages ? chain->report_count : 0, error);
}

void job_start_again(Job *job) {
    if (job->queue->request->split) return;
    page_log_free(&job->pages);
    recording_close(job->recording);
    job->recording = NULL;
    if (job->queue->listing) listing_drop(job->queue->listing, &job->facts);
    job->timings = (Timings){0};
    job->remarks = (Remarks){0};
}
