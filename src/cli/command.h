/* The command line, parsed. */
#pragma once

#include "run/run.h"

enum { EXIT_USAGE = 2, MAX_REPEATED_VALUES = 1000 };

/* The options that belong to no op. Those from OPTION_OUTPUT on are for commands that write images; reports take a few.
 */
typedef enum {
    OPTION_RECURSIVE,
    OPTION_FILES_FROM,
    OPTION_NULL,
    OPTION_SHARD,
    OPTION_CHANNEL,
    OPTION_DEVICE,
    OPTION_JOBS,
    OPTION_MEMORY,
    OPTION_MAX_PIXELS,
    OPTION_VERIFY,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COMPLETIONS,
    OPTION_OUTPUT,
    OPTION_SCOPE,
    OPTION_PAGES,
    OPTION_SPLIT,
    OPTION_JOIN,
    OPTION_DROP_BLANK,
    OPTION_SUFFIX,
    OPTION_KEEP_EXTENSION,
    OPTION_FORMAT,
    OPTION_DEPTH,
    OPTION_COMPRESSION,
    OPTION_QUALITY,
    OPTION_DPI,
    OPTION_STRIP,
    OPTION_KEEP_PRIVATE,
    OPTION_BACKGROUND,
    OPTION_FORCE,
    OPTION_SKIP_EXISTING,
    OPTION_IN_PLACE,
    OPTION_DRY_RUN,
    OPTION_BENCH,
    OPTION_COUNT
} Option;

extern const Param options[OPTION_COUNT];

typedef struct {
    Value values[OPTION_COUNT];
    Request request; /* command_parse fills its steps and inputs, and command_interpret the rest but for `traits` */
    char suffix[MAX_STEPS * 16];
    Value repeated[MAX_REPEATED_VALUES]; /* what a Value's `earlier` points to */
    int repeated_count;
} Command;

/* Commands that write no image. They are described like ops. Those that have a `lower` may end a chain. */
extern const Op tool_info, tool_objects, tool_compare;

bool is_tool(const Op *op);

/* The ops and then the tools; NULL after the last. */
const Op *command_at(int index);

/* The op or tool of this name, or NULL. */
const Op *command_named(const char *name);

/* Moves the inputs to the front of argv. */
bool command_parse(Command *command, int argc, char **argv, Error *error);

/* Checks that the options go together. */
bool command_interpret(Command *command, Error *error);

/* These run an interpreted command and return the exit status. */
int run_info(const Command *command, Run *run);
int run_info_on_results(const Command *command, Run *run);
int run_object_report(const Command *command, Run *run);
int run_compare(const Command *command, Run *run);
int run_bench(const Command *command, Run *run);
int run_recipe(const Command *command, Run *run);
