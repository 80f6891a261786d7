#include "cli/run.h"

#include <stdlib.h>

#include "batch/schedule.h"
#include "cli/console.h"
#include "cli/text.h"
#include "cli/watcher.h"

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
    for (size_t i = 0; request->destination == TO_INPUT && request->format && i < plan_count(plan); i++) {
        const char *path = plan_name(plan, i).path;
        Format named = format_from_extension(name_extension(path)), format;
        Error error;
        if (named && !output_format(request, path, named, &format, &error)) return refuse(path, error.text, EXIT_USAGE);
    }
    return 0;
}

int make_plan(Plan *plan, const Request *request) {
    Error error;
    const char *clash[2];
    if (!plan_gather(plan, request, &error)) return refuse(NULL, error.text, EXIT_FAILURE);
    if (!plan_count(plan))
        return refuse(request->input_count == 1 ? request->inputs[0] : NULL,
                      request->recursive || !request->input_count ? "no images found"
                                                                  : "no images found; -r also looks in subdirectories",
                      EXIT_FAILURE);
    if ((request->destination == TO_FILE || request->destination == TO_STDOUT) && plan_count(plan) > 1)
        return refuse(NULL, "several inputs cannot share one output; end -o with / for a directory", EXIT_USAGE);
    bool writes = request->recipe.steps[0].op->lower && request->destination != TO_NOWHERE;
    if (writes && !plan_settle(plan, request, clash, &error))
        return clash[0] ? refuse_clash(clash, &error) : refuse(NULL, error.text, EXIT_FAILURE);
    plan_shard(plan, request);
    return check_in_place(plan, request);
}

static void report_failure(const Outcome *outcome) {
    if (outcome->status != STATUS_FAILED) return;
    watcher_check_pipe();
    complain(outcome->input, outcome->cause);
}

/* A user who sees no output for a file should learn why, unless they asked for files to be skipped. */
static void report_skip_or_failure(const Outcome *outcome) {
    report_failure(outcome);
    if (outcome->status == STATUS_SKIPPED) complain(outcome->input, "skipped: it is another input's output");
}

static void report_dry_run(const Outcome *outcome) {
    report_failure(outcome);
    if (outcome->status == STATUS_FAILED) return;
    console_lock();
    print_escaped(stdout, outcome->input);
    fputs(outcome->status == STATUS_OK ? " -> " : ": skipped: ", stdout);
    print_escaped(stdout, outcome->status == STATUS_OK ? outcome->output : outcome->cause);
    putchar('\n');
    console_unlock();
    watcher_check_pipe();
}

static void report_json(const Outcome *outcome) {
    static const char *const statuses[] = {
        [STATUS_OK] = "ok", [STATUS_SKIPPED] = "skipped", [STATUS_FAILED] = "failed"};
    const Timings *timings = &outcome->timings;
    report_failure(outcome);
    console_lock();
    putchar('{');
    print_json_text(stdout, "input", outcome->input);
    putchar(',');
    print_json_text(stdout, "output", outcome->output);
    printf(",\"status\":\"%s\",", statuses[outcome->status]);
    print_json_text(stdout, "error", outcome->status == STATUS_FAILED ? outcome->cause : NULL);
    putchar(',');
    if (outcome->status == STATUS_SKIPPED) print_json_text(stdout, "reason", outcome->cause), putchar(',');
    print_json_text(stdout, "device", outcome->status == STATUS_SKIPPED ? NULL : timings->on_gpu ? "gpu" : "cpu");
    printf(",\"decode_ms\":%.3f,\"compute_ms\":%.3f,\"encode_ms\":%.3f,\"total_ms\":%.3f}\n", timings->decode * 1e3,
           timings->compute * 1e3, timings->encode * 1e3, outcome->seconds * 1e3);
    console_unlock();
    watcher_check_pipe();
}

static void warn(const char *message) {
    complain(NULL, message);
}

void quiet_batch(Batch *batch, const Request *request, Plan *plan) {
    batch->request = request, batch->plan = plan;
    batch->report = report_failure, batch->warn = warn;
    batch_prepare(batch);
}

int run_batch(Batch *batch) {
    Error error;
    watcher_show(batch);
    bool ran = schedule_batch(batch, &error);
    watcher_show(NULL);
    if (!ran) complain(NULL, error.text);
    return ran && !batch->failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run_recipe(const Command *command) {
    const Request *request = &command->request;
    Plan plan;
    int status = make_plan(&plan, request);
    if (!status) {
        Batch batch;
        quiet_batch(&batch, request, &plan);
        if (request->existing != EXISTING_SKIP) batch.report = report_skip_or_failure;
        if (request->dry_run) batch.report = report_dry_run;
        if (command->values[OPTION_JSON].given) batch.report = report_json;
        status = run_batch(&batch);
    }
    plan_free(&plan);
    return status;
}
