#include "cli/batch.h"

#include <stdlib.h>
#include <string.h>

#include "cli/console.h"
#include "cli/identity.h"
#include "cli/report.h"
#include "cli/text.h"
#include "cli/watcher.h"
#include "job/join.h"
#include "plan/natural_order.h"
#include "run/run.h"

static int refuse_clash(const char *clash[2], const Error *error) {
    console_lock();
    fputs("gpuimg: ", stderr);
    print_escaped(stderr, clash[0]);
    fputs(" and ", stderr);
    print_escaped(stderr, clash[1]);
    fputs(": ", stderr);
    print_escaped(stderr, error->text);
    fputs("; nothing was written\n", stderr);
    console_unlock();
    return EXIT_USAGE;
}

static int refuse(const char *file, const char *cause, int status) {
    complain(file, cause);
    return status;
}

/* What a file's name already shows is wrong usage; what only its content shows fails that file alone. */
static int check_in_place(const Plan *plan, const Request *request) {
    for (size_t i = 0; request->destination == TO_INPUT && request->format && i < plan_entry_count(plan); i++) {
        const char *path = plan_name(plan, i).path;
        Format named = format_from_extension(name_extension(path));
        Format format;
        Error error;
        if (named && !output_format(request, path, named, &format, &error)) return refuse(path, error.text, EXIT_USAGE);
    }
    return 0;
}

int make_plan(Plan *plan, const Request *request) {
    Error error;
    const char *clash[2];
    bool writes = request->destination != TO_NOWHERE;
    if (!plan_gather(plan, request, &error)) return refuse(NULL, error.text, EXIT_FAILURE);
    if (!plan_entry_count(plan))
        return refuse(request->input_count == 1 ? request->inputs[0] : NULL,
                      request->recursive || !request->input_count ? "no images found"
                                                                  : "no images found; -r also looks in subdirectories",
                      EXIT_FAILURE);
    if ((request->destination == TO_FILE || request->destination == TO_STDOUT) && plan_entry_count(plan) > 1 &&
        !request->join)
        return refuse(NULL, "several inputs cannot share one output; end -o with / for a directory, or add --join",
                      EXIT_USAGE);
    if (writes && !plan_find_conflicts(plan, request, clash, &error))
        return clash[0] ? refuse_clash(clash, &error) : refuse(NULL, error.text, EXIT_FAILURE);
    plan_shard(plan, request);
    return check_in_place(plan, request);
}

static void warn(const char *message) {
    complain(NULL, message);
}

void quiet_queue(Queue *queue, Run *run, const Request *request, Plan *plan) {
    queue->dispatcher = run_dispatcher(run);
    queue->request = request;
    queue->plan = plan;
    queue->journal = NULL;
    queue->join = NULL;
    queue->listing = NULL;
    queue->report = report_failure;
    queue->warn = warn;
    queue_prepare(queue);
}

int run_with_progress(Run *run, Queue *queue) {
    Error error;
    watcher_show(queue);
    bool ran = run_queue(run, queue, &error);
    watcher_show(NULL);
    if (!ran) complain(NULL, error.text);
    return ran && !queue->failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_in_place(const Command *command, Run *run, Queue *queue) {
    Error error;
    queue->journal = journal_open(queue->plan, command_identity(command), command->request.dry_run, &error);
    if (!queue->journal) return refuse(NULL, error.text, EXIT_FAILURE);
    watcher_guard(queue->journal);
    int status =
        journal_begin(queue->journal, &error) ? run_with_progress(run, queue) : refuse(NULL, error.text, EXIT_FAILURE);
    /* A report that was lost makes the command fail too, and whatever fails may be run again. */
    bool finished = status == EXIT_SUCCESS && !ferror(stdout);
    if (finished) watcher_ignore_signals();
    if (!journal_end(queue->journal, finished, &error)) status = refuse(NULL, error.text, EXIT_FAILURE);
    watcher_guard(NULL);
    journal_close(queue->journal);
    return status;
}

/* A shell's pattern gives names in the order of their letters. Any other order may have been meant. */
static void warn_if_reordered(const Request *request) {
    for (int i = 1; i < request->input_count; i++) {
        const char *before = request->inputs[i - 1];
        const char *after = request->inputs[i];
        if (strcmp(before, after) <= 0 || natural_compare_paths(before, after) <= 0) continue;
        Error message;
        error_set(&message,
                  "warning: --join sorts its inputs by name, so %.100s comes before %.100s; --files-from keeps a "
                  "list's order",
                  after, before);
        complain(NULL, message.text);
        return;
    }
}

static int run_joined(Run *run, Queue *queue) {
    Error error;
    const char *output = queue->request->output;
    if (!join_open(queue, &error)) return refuse(output, error.text, EXIT_FAILURE);
    warn_if_reordered(queue->request);
    int status = run_with_progress(run, queue);
    bool written = join_close(queue, &error);
    watcher_check_pipe();
    return written ? status : refuse(output, error.text, EXIT_FAILURE);
}

static int run_listed(Run *run, Queue *queue, const Printer *printer, void (*print_header)(void)) {
    Error error;
    if (!listing_open(queue, printer, &error)) return refuse(NULL, error.text, EXIT_FAILURE);
    if (print_header) print_header();
    int status = run_with_progress(run, queue);
    return listing_close(queue, &error) ? status : refuse(NULL, error.text, EXIT_FAILURE);
}

int run_report(const Request *request, Run *run, const Printer *printer, void (*print_header)(void)) {
    Plan plan;
    int status = make_plan(&plan, request);
    if (!status) {
        Queue queue;
        quiet_queue(&queue, run, request, &plan);
        status = run_listed(run, &queue, printer, print_header);
    }
    plan_free(&plan);
    return status;
}

/* This waits for the end, since a file's content may pick the format. */
static void warn_if_quality_was_unused(const Queue *queue) {
    if (queue->request->write.quality_given && queue->succeeded && !queue->with_quality)
        warn("warning: --quality has no effect, since no output is JPEG, WebP or PDF; see --format and --compression");
}

int run_recipe(const Command *command, Run *run) {
    const Request *request = &command->request;
    Plan plan;
    int status = make_plan(&plan, request);
    if (!status) {
        Queue queue;
        quiet_queue(&queue, run, request, &plan);
        if (request->existing != EXISTING_SKIP) queue.report = report_skip_or_failure;
        if (request->dry_run) queue.report = report_dry_run;
        if (command->values[OPTION_JSON].given) queue.report = report_json;
        if (request->destination == TO_INPUT)
            status = run_in_place(command, run, &queue);
        else
            status = request->join ? run_joined(run, &queue) : run_with_progress(run, &queue);
        warn_if_quality_was_unused(&queue);
    }
    plan_free(&plan);
    return status;
}
