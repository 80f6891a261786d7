#include <stdio.h>
#include <stdlib.h>

#include "base/machine.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/mistakes.h"
#include "cli/watcher.h"
#include "run/run.h"

static const Op *last_op(const Command *command) {
    const Recipe *recipe = &command->request.recipe;
    return recipe->count ? recipe->steps[recipe->count - 1].op : NULL;
}

static int usage_error(const Command *command, const Error *error) {
    const Op *op = last_op(command);
    complain(NULL, error->text);
    fprintf(stderr, "See gpuimg %s%s--help.\n", op ? op->name : "", op ? " " : "");
    return EXIT_USAGE;
}

/* Returns false if the command asks for none of these. */
static bool describe(const Command *command) {
    const Value *values = command->values;
    if (values[OPTION_HELP].given)
        print_help(last_op(command));
    else if (values[OPTION_VERSION].given)
        puts("gpuimg " GPUIMG_VERSION);
    else if (values[OPTION_COMPLETIONS].given)
        print_completions((Shell)values[OPTION_COMPLETIONS].number);
    else
        return false;
    return true;
}

static int run_command(Command *command, Run *run) {
    if (command->request.recipe.steps[0].op == &tool_info) return run_info(command, run);
    if (last_op(command) == &tool_compare) return run_compare(command, run);
    Error error;
    if (!recipe_traits(&command->request.recipe, &command->request.traits, &error)) {
        complain(NULL, error.text);
        return EXIT_FAILURE;
    }
    if (command->request.drop_blank && !command->request.traits.finds_blank) {
        error_set(&error,
                  "--drop-blank needs a step that tells blank pages: threshold, by Otsu's method or --method document");
        return usage_error(command, &error);
    }
    command->request.traits.gray |= command->request.one_channel;
    watcher_start();
    if (last_op(command) == &tool_info) return run_info_on_results(command, run);
    if (last_op(command) == &tool_objects) return run_object_report(command, run);
    return command->values[OPTION_BENCH].given ? run_bench(command, run) : run_recipe(command, run);
}

static Run *open_run(Command *command) {
    const Value *jobs = &command->values[OPTION_JOBS];
    const Value *memory = &command->values[OPTION_MEMORY];
    int wanted_threads = jobs->given ? (int)jobs->number : usable_cores();
    int threads = memory_fit_threads(wanted_threads, usable_address_space());
    int64_t memory_bytes = memory->given ? (int64_t)memory->number : usable_memory() / 2;
    Error error;
    Run *run = run_open(threads, memory_bytes, &error);
    if (!run) {
        complain(NULL, error.text);
        return NULL;
    }
    command->request.most_threads = threads + (jobs->given ? 0 : run_allow_extra_threads(run));
    return run;
}

int main(int argc, char **argv) {
    static Command command;
    static char messages[BUFSIZ];
    Run *run = NULL;
    Error error;
    int status = EXIT_SUCCESS;
    setvbuf(stderr, messages, _IOLBF, sizeof messages); /* whole lines, for logs that several runs share */
    if (!command_parse(&command, argc, argv, &error)) return usage_error(&command, &error);
    if (!describe(&command)) {
        if (!command_interpret(&command, &error)) return usage_error(&command, &error);
        if (find_missing_percent(&command.request.recipe, &error)) complain(NULL, error.text);
        run = open_run(&command);
        status = run ? run_command(&command, run) : EXIT_FAILURE;
    }
    fflush(stdout);
    watcher_check_pipe();
    if (!console_finish()) status = last_op(&command) == &tool_compare ? EXIT_USAGE : EXIT_FAILURE;
    run_exit(run, status);
}
