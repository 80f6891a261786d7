/* Turns the options' values into a request, and refuses those that do not go together. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/mistakes.h"
#include "plan/naming.h"

/* Reads up to nine digits and moves past them. */
static bool read_whole(const char **text, int64_t *number) {
    size_t digits = strspn(*text, "0123456789");
    *number = strtoll(*text, NULL, 10);
    *text += digits;
    return digits >= 1 && digits <= 9;
}

static bool read_shard(const char *text, Request *request, Error *error) {
    const char *rest = text ? text : "0/1";
    if (read_whole(&rest, &request->shard) && *rest++ == '/' && read_whole(&rest, &request->shards) && !*rest &&
        request->shard < request->shards)
        return true;
    return FAIL(error, "--shard takes K/N with K from 0 to N - 1, not '%s'", text);
}

static bool read_device(const char *text, Request *request, Error *error) {
    request->device = !strcmp(text, "auto") ? DEVICE_AUTO : !strcmp(text, "cpu") ? DEVICE_CPU : DEVICE_GPU;
    if (request->device != DEVICE_GPU || !strcmp(text, "gpu")) return true;
    int64_t number;
    const char *rest = strncmp(text, "gpu:", 4) ? "" : text + 4;
    if (!read_whole(&rest, &number) || *rest)
        return FAIL(error, "--device takes auto, cpu, gpu or gpu:N, not '%s'", text);
    request->gpu = (int)number;
    return true;
}

static bool read_hex_colour(const char *text, uint8_t colour[3]) {
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    size_t bits = digits / 3 * 4;
    if (text[digits] || (digits != 3 && digits != 6)) return false;
    unsigned long packed = strtoul(text, NULL, 16);
    unsigned long top = (1ul << bits) - 1;
    for (int c = 0; c < 3; c++) colour[c] = (uint8_t)((packed >> bits * (2 - c) & top) * 255 / top);
    return true;
}

/* "N" or "R,G,B". */
static bool read_decimal_colour(const char *text, uint8_t colour[3]) {
    for (int c = 0; c < 3; c++) {
        int64_t sample;
        if ((c && *text++ != ',') || !read_whole(&text, &sample) || sample > 255) return false;
        memset(colour + c, (int)sample, 3 - c);
        if (!*text) return c != 1;
    }
    return false;
}

static bool read_colour(const char *text, uint8_t colour[3], Error *error) {
    static const char *const names[][2] = {{"white", "fff"},   {"black", "000"}, {"gray", "808080"},
                                           {"grey", "808080"}, {"red", "f00"},   {"green", "008000"},
                                           {"blue", "00f"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcasecmp(text, names[i][0])) return read_hex_colour(names[i][1], colour);
    bool hex = *text == '#' || (strlen(text) == 6 && !strchr(text, ','));
    return (hex ? read_hex_colour(text + (*text == '#'), colour) : read_decimal_colour(text, colour)) ||
           FAIL(error,
                "--background takes white, black, gray, red, green, blue, #RRGGBB, or N or R,G,B from 0 to 255; not "
                "'%s'",
                text);
}

static bool refuse_pairs(const Value *values, Error *error) {
    static const Option pairs[][2] = {
        {OPTION_IN_PLACE, OPTION_OUTPUT},     {OPTION_IN_PLACE, OPTION_SKIP_EXISTING},
        {OPTION_IN_PLACE, OPTION_SUFFIX},     {OPTION_IN_PLACE, OPTION_BENCH},
        {OPTION_FORCE, OPTION_SKIP_EXISTING}, {OPTION_DRY_RUN, OPTION_BENCH},
        {OPTION_IN_PLACE, OPTION_PAGES},      {OPTION_IN_PLACE, OPTION_SPLIT},
        {OPTION_IN_PLACE, OPTION_JOIN},       {OPTION_JOIN, OPTION_SPLIT},
        {OPTION_JOIN, OPTION_SHARD},          {OPTION_JOIN, OPTION_BENCH},
        {OPTION_SPLIT, OPTION_BENCH},         {OPTION_IN_PLACE, OPTION_KEEP_EXTENSION},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (values[pairs[i][0]].given && values[pairs[i][1]].given)
            return FAIL(error, "--%s and --%s do not go together", options[pairs[i][0]].name,
                        options[pairs[i][1]].name);
    return true;
}

static bool reads_stdin(const Request *request) {
    for (int i = 0; i < request->input_count; i++)
        if (name_is_stdin(request->inputs[i])) return true;
    return false;
}

static bool interpret_inputs(const Value *values, Request *request, Error *error) {
    request->list = values[OPTION_FILES_FROM].text;
    request->list_has_nuls = values[OPTION_NULL].given;
    request->recursive = values[OPTION_RECURSIVE].given;
    request->one_channel = values[OPTION_CHANNEL].given;
    request->channel = (int)values[OPTION_CHANNEL].number;
    request->json = values[OPTION_JSON].given;
    request->verify = values[OPTION_VERIFY].given;
    request->recipe.max_pixels = (uint64_t)values[OPTION_MAX_PIXELS].number;
    if (!request->input_count && !request->list) return FAIL(error, "name an input: a file, a directory or -");
    if (request->list_has_nuls && !request->list) return FAIL(error, "-0 needs --files-from");
    if (request->list && name_is_stdin(request->list) && reads_stdin(request))
        return FAIL(error, "standard input cannot be both the list and an image");
    for (int i = 0; i < request->input_count; i++)
        if (!*request->inputs[i]) return FAIL(error, "an input's name is empty");
    return read_shard(values[OPTION_SHARD].text, request, error) &&
           read_device(values[OPTION_DEVICE].text, request, error);
}

static bool has_type(const char *path, mode_t type) {
    struct stat file;
    return !stat(path, &file) && (file.st_mode & S_IFMT) == type;
}

static Destination destination_of(const Value *values) {
    const char *path = values[OPTION_OUTPUT].text;
    if (values[OPTION_IN_PLACE].given) return TO_INPUT;
    if (!path) return values[OPTION_BENCH].given ? TO_NOWHERE : TO_BESIDE_INPUT;
    if (name_is_stdin(path)) return TO_STDOUT;
    return path[strlen(path) - 1] == '/' || has_type(path, S_IFDIR) ? TO_DIRECTORY : TO_FILE;
}

static bool is_stream(const char *path) {
    return has_type(path, S_IFIFO) || has_type(path, S_IFCHR);
}

static bool check_join_and_split(const Request *request, Error *error) {
    Destination to = request->destination;
    if (request->join && to != TO_FILE && to != TO_STDOUT)
        return FAIL(error, "--join writes one file: name it, as in -o book.pdf or -o book.tif");
    bool to_stream = to == TO_STDOUT || (to == TO_FILE ? is_stream(request->output) : reads_stdin(request));
    return !request->split || !to_stream ||
           FAIL(error, "--split writes files: name them, as in -o page.png for page-001.png");
}

static bool check_destination(const Value *values, const Request *request, Error *error) {
    Destination to = request->destination;
    bool from_stdin = reads_stdin(request);
    bool takes_one_input = (to == TO_FILE || to == TO_STDOUT) && !request->join;
    if (takes_one_input && request->input_count == 1 && has_type(request->inputs[0], S_IFDIR))
        return FAIL(error, "the outputs of a directory need a directory: end -o with /, or add --join");
    if (from_stdin && (to == TO_INPUT || to == TO_DIRECTORY))
        return FAIL(error, "standard input has no name to give its output; use -o FILE, or no -o");
    if (from_stdin && isatty(STDIN_FILENO)) return FAIL(error, "standard input is a terminal, not an image");
    if (to != TO_STDOUT && !(from_stdin && to == TO_BESIDE_INPUT)) return true;
    if (values[OPTION_JSON].given || values[OPTION_BENCH].given)
        return FAIL(error, "an image and a report cannot share standard output; use -o FILE");
    return !isatty(STDOUT_FILENO) || request->dry_run || FAIL(error, "standard output is a terminal; use -o FILE");
}

static bool choose_format(const Value *values, Request *request, Error *error) {
    const char *asked = values[OPTION_FORMAT].text;
    const char *named = request->destination == TO_FILE ? name_extension(request->output) : "";
    Format by_name = format_from_extension(named);
    request->extension = asked ? asked + (*asked == '.') : named;
    request->format = format_from_extension(request->extension);
    if (request->format == FORMAT_GIF || (!request->format && (asked || format_is_foreign_extension(named))))
        return FAIL(error, "cannot write '%s'; the formats are %s", request->extension,
                    options[OPTION_FORMAT].placeholder);
    if (by_name && by_name != request->format &&
        !(format_info(by_name)->any_maxval && format_info(request->format)->any_maxval))
        return FAIL(error, "--format %s does not match the output's extension, .%s", asked, named);
    if (request->destination == TO_FILE && !request->format && !is_stream(request->output))
        return FAIL(error, "-o %s names no format: give an extension or --format, or end a directory with /",
                    request->output);
    if (request->join && !writer_can_encode_ahead(request->format))
        return FAIL(error, "--join writes only TIFF and PDF; give the output such an extension, or --format");
    FormatLimits unused;
    return !request->format || output_limits(request, request->format, &unused, error);
}

static bool choose_suffix(Command *command, Error *error) {
    Request *request = &command->request;
    char *end = command->suffix;
    for (int i = 0; i < request->recipe.count; i++) end = stpcpy(end, request->recipe.steps[i].op->suffix);
    request->suffix = command->values[OPTION_SUFFIX].given ? command->values[OPTION_SUFFIX].text : command->suffix;
    /* It is no part of a joined file's name, so that file counts as an earlier output whatever the ops were. */
    if (request->join) request->suffix = "";
    return !strchr(request->suffix, '/') || FAIL(error, "--suffix cannot hold a /; -o picks the directory");
}

static bool interpret_pages(const Value *values, Request *request, Error *error) {
    request->split = values[OPTION_SPLIT].given;
    request->join = values[OPTION_JOIN].given;
    request->drop_blank = values[OPTION_DROP_BLANK].given;
    request->reports_pages = values[OPTION_JSON].given && !values[OPTION_BENCH].given;
    return check_join_and_split(request, error);
}

/* The options that matter whether the result is written or reported. */
static bool interpret_chain(const Value *values, Request *request, Error *error) {
    if (values[OPTION_SCOPE].given)
        request->scope = strcmp(values[OPTION_SCOPE].text, "file") ? SCOPE_PAGE : SCOPE_FILE;
    request->recipe.background_given = values[OPTION_BACKGROUND].given;
    return (!values[OPTION_PAGES].given || page_list_parse(values[OPTION_PAGES].text, &request->pages, error)) &&
           read_colour(values[OPTION_BACKGROUND].text, request->recipe.background, error);
}

static bool interpret_outputs(Command *command, Error *error) {
    const Value *values = command->values;
    Request *request = &command->request;
    request->destination = destination_of(values);
    request->output = values[OPTION_OUTPUT].text;
    request->depth = values[OPTION_DEPTH].given ? (int)strtol(values[OPTION_DEPTH].text, NULL, 10) : 0;
    request->write = (WriteOptions){.small = !strcmp(values[OPTION_COMPRESSION].text, "small"),
                                    .uncompressed = !strcmp(values[OPTION_COMPRESSION].text, "none"),
                                    .quality = (int)values[OPTION_QUALITY].number,
                                    .quality_given = values[OPTION_QUALITY].given};
    request->keep_private = values[OPTION_KEEP_PRIVATE].given;
    request->dpi = values[OPTION_DPI].given ? values[OPTION_DPI].number : 0;
    request->keeps_extension = values[OPTION_KEEP_EXTENSION].given;
    request->strip = values[OPTION_STRIP].given;
    request->dry_run = values[OPTION_DRY_RUN].given;
    request->existing = values[OPTION_FORCE].given           ? EXISTING_REPLACE
                        : values[OPTION_SKIP_EXISTING].given ? EXISTING_SKIP
                                                             : EXISTING_REFUSE;
    return refuse_pairs(values, error) && interpret_pages(values, request, error) &&
           check_for_bare_output(request, error) && check_destination(values, request, error) &&
           choose_format(values, request, error) && choose_suffix(command, error);
}

static bool tool_takes(const Recipe *recipe, Option option) {
    const Op *first = recipe->steps[0].op;
    if (option == OPTION_PAGES) return first->lower != NULL;
    return (option == OPTION_SCOPE || option == OPTION_BACKGROUND) && first->lower && first != &tool_info;
}

static bool interpret_tool(Command *command, Error *error) {
    Request *request = &command->request;
    const Op *tool = request->recipe.steps[request->recipe.count - 1].op;
    for (Option i = OPTION_OUTPUT; i < OPTION_COUNT; i++)
        if (command->values[i].given && !tool_takes(&request->recipe, i))
            return FAIL(error, "%s has no option --%s: it prints a report and writes no image%s", tool->name,
                        options[i].name, i == OPTION_OUTPUT ? "; save the report with > FILE" : "");
    request->destination = TO_NOWHERE;
    request->is_report = true;
    return true;
}

bool command_interpret(Command *command, Error *error) {
    const Recipe *recipe = &command->request.recipe;
    if (!recipe->count) return FAIL(error, "name an op");
    if (!is_tool(recipe->steps[0].op) &&
        !(check_for_bare_op(&command->request, error) && check_for_bare_value(&command->request, error)))
        return false;
    for (int i = 0; i < recipe->count; i++)
        if (recipe->steps[i].op->check && !recipe->steps[i].op->check(recipe->steps[i].values, error)) return false;
    bool reports = is_tool(recipe->steps[recipe->count - 1].op);
    return (!reports || interpret_tool(command, error)) &&
           interpret_inputs(command->values, &command->request, error) &&
           interpret_chain(command->values, &command->request, error) && (reports || interpret_outputs(command, error));
}
