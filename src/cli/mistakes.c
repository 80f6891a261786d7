#include "cli/mistakes.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "plan/naming.h"

/* An option, with its value, that an argument may have been meant as. */
typedef struct {
    char text[96];
} Suggestion;

static bool is_missing(const char *path) {
    struct stat status;
    return !name_is_stdin(path) && lstat(path, &status) && errno == ENOENT;
}

/* Numbers, percentages, and sizes and boxes such as 640x480+10+10. */
static bool looks_numeric(const char *word) {
    return strpbrk(word, "0123456789") && !word[strspn(word, "0123456789.%x+,")];
}

static void suggest(Suggestion *suggestion, const Param *param, const char *value) {
    if (param->letter)
        snprintf(suggestion->text, sizeof suggestion->text, "-%c %.40s", param->letter, value);
    else
        snprintf(suggestion->text, sizeof suggestion->text, "--%s %.40s", param->name, value);
}

static bool takes_number(const Param *param) {
    return param->kind != PARAM_FLAG && param->kind != PARAM_CHOICE && param->kind != PARAM_TEXT &&
           param->kind != PARAM_PATH;
}

static bool accepts(const Param *param, const char *word) {
    Value value = {0};
    Error ignored;
    bool suits = param->kind == PARAM_CHOICE || (takes_number(param) && looks_numeric(word));
    return suits && param_parse(param, word, &value, &ignored);
}

/* The first option of a step that is not given yet and that accepts `word`, or for NULL any number. */
static const Param *find_option(const Recipe *recipe, const char *word) {
    for (const RecipeStep *step = recipe->steps; step < recipe->steps + recipe->count; step++)
        for (int i = 0; i < op_param_count(step->op); i++) {
            const Param *param = &step->op->params[i];
            if (!step->values[i].given && (word ? accepts(param, word) : takes_number(param))) return param;
        }
    return NULL;
}

static bool suggest_option(const Recipe *recipe, const char *word, Suggestion *suggestion) {
    if (format_from_extension(word)) {
        suggest(suggestion, &(Param){.name = "format"}, word);
        return true;
    }
    const Param *param = find_option(recipe, word);
    if (param) {
        suggest(suggestion, param, word);
        return true;
    }
    /* A number that no option accepts is still more likely meant for one than for a file. */
    param = looks_numeric(word) ? find_option(recipe, NULL) : NULL;
    if (param) suggest(suggestion, param, param->placeholder);
    return param != NULL;
}

/* Where files do have such names, as numbered frames may, one that is missing is no sign of a mistake. */
static const char *find_bare_value(const Request *request, Suggestion *suggestion) {
    const char *found = NULL;
    for (int i = 0; i < request->input_count; i++) {
        const char *word = request->inputs[i];
        Suggestion candidate;
        if (!suggest_option(&request->recipe, word, &candidate)) continue;
        if (!is_missing(word)) return NULL;
        if (found) continue;
        found = word;
        *suggestion = candidate;
    }
    return found;
}

/* The second of two arguments, or a last one that is spelled as a directory. A pattern that the shell left as it was,
 * for want of a match, is no output. */
static const char *find_bare_output(const Request *request) {
    if (request->destination != TO_BESIDE_INPUT || request->list || request->input_count < 2) return NULL;
    const char *last = request->inputs[request->input_count - 1];
    bool placed_as_output = request->input_count == 2 || last[strlen(last) - 1] == '/';
    return placed_as_output && !strpbrk(last, "*?") && is_missing(last) && !is_missing(request->inputs[0]) ? last
                                                                                                           : NULL;
}

/* Sauvola's parameter is called k in the literature, and other programs size a blur by its deviation. */
void suggest_for_fraction(const Op *op, const Param *refused, const char *text, Error *error) {
    if (refused->kind != PARAM_ODD || !strchr(text, '.')) return;
    for (const Param *param = op->params; param < op->params + op_param_count(op); param++) {
        if (param->kind != PARAM_REAL || !accepts(param, text)) continue;
        Suggestion suggestion;
        suggest(&suggestion, param, text);
        Error cause = *error;
        error_set(error, "%s; did you mean %s?", cause.text, suggestion.text);
        return;
    }
}

bool find_missing_percent(const Recipe *recipe, Error *warning) {
    enum { LEAST_LIKELY_PERCENTAGE = 10 };
    for (const RecipeStep *step = recipe->steps; step < recipe->steps + recipe->count; step++)
        for (int i = 0; i < op_param_count(step->op); i++) {
            const Param *param = &step->op->params[i];
            const Value *value = &step->values[i];
            if (param->kind != PARAM_FACTOR || value->percent || value->number < LEAST_LIKELY_PERCENTAGE) continue;
            error_set(warning, "warning: --%s %g means %g times, or %g%%; did you mean --%s %g%%?", param->name,
                      value->number, value->number, 100 * value->number, param->name, value->number);
            return true;
        }
    return false;
}

const char *op_for_other_name(const char *word) {
    static const char *const names[][2] = {
        {"binarize", "threshold"},
        {"otsu", "threshold"},
        {"sauvola", "threshold --method sauvola"},
        {"gaussian", "blur"},
        {"redact", "blur --region"},
        {"edge", "gradient"},
        {"edges", "gradient"},
        {"grey", "grayscale"},
        {"scale", "resize"},
        {"thumbnail", "resize --fit"},
        {"border", "pad --margin"},
        {"extent", "pad --to"},
        {"letterbox", "pad --to"},
        {"mirror", "flip --horizontal"},
        {"flop", "flip --horizontal"},
        {"unsharp", "sharpen"},
        {"equalize", "clahe"},
        {"negate", "invert"},
        {"identify", "info"},
        {"help", "--help"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(word, names[i][0])) return names[i][1];
    return NULL;
}

bool check_for_bare_op(const Request *request, Error *error) {
    for (int i = 0; i < request->input_count; i++) {
        const char *word = request->inputs[i];
        const Op *op = command_named(word[0] == '+' ? word + 1 : word);
        if (op && op->lower && is_missing(word))
            return FAIL(error, "there is no file '%s'; did you mean + %s?", word, op->name);
    }
    return true;
}

bool check_for_bare_value(const Request *request, Error *error) {
    Suggestion suggestion;
    const char *value = find_bare_value(request, &suggestion);
    return !value || FAIL(error, "there is no file '%.60s'; did you mean %s?", value, suggestion.text);
}

bool check_for_bare_output(const Request *request, Error *error) {
    const char *output = find_bare_output(request);
    if (!output) return true;
    struct stat first;
    bool needs_slash = !stat(request->inputs[0], &first) && S_ISDIR(first.st_mode) && output[strlen(output) - 1] != '/';
    return FAIL(error, "there is no file '%.120s'; did you mean -o %.120s%s?", output, output, needs_slash ? "/" : "");
}
