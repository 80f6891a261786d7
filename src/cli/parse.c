/* Splits the command line into steps, options and inputs. */
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/mistakes.h"

typedef struct {
    Command *command;
    char **argv;
    int argc, next;
    Error *error;
} ArgumentParser;

/* Levenshtein's distance. `b` is the name of an op or option, so it is short. */
static int edit_distance(const char *a, const char *b) {
    int row[32] = {0};
    int length = (int)min64((int64_t)strlen(b), COUNT_OF(row) - 1);
    for (int j = 0; j <= length; j++) row[j] = j;
    for (; *a; a++) {
        int diagonal = row[0];
        row[0]++;
        for (int j = 1; j <= length; j++) {
            int replaced = diagonal + (*a != b[j - 1]);
            diagonal = row[j];
            row[j] = (int)min64(replaced, min64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

typedef struct {
    const char *typed, *best;
    int distance;
} NearestName;

/* Keeps `name` as the suggestion if it is near enough to what was typed, and the nearest so far. A prefix counts as one
 * edit. */
static void consider(NearestName *nearest, const char *name) {
    size_t length = strlen(nearest->typed);
    int distance = length >= 3 && !strncasecmp(nearest->typed, name, length) ? 1 : edit_distance(nearest->typed, name);
    if (distance <= 1 + (int)strlen(name) / 4 && (!nearest->best || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

static bool unknown_op(const char *word, Error *error) {
    NearestName nearest = {.typed = word, .best = op_for_other_name(word)};
    for (int i = 0; command_at(i); i++) consider(&nearest, command_at(i)->name);
    if (nearest.best) return FAIL(error, "there is no op '%s'; did you mean '%s'?", word, nearest.best);
    if (!access(word, F_OK)) return FAIL(error, "name an op before the inputs, as in: gpuimg blur %s", word);
    if (strchr(word, '+') && word[1]) return FAIL(error, "there is no op '%s'; a + needs a space on each side", word);
    return FAIL(error, "there is no op '%s'", word);
}

static RecipeStep *last_step(const ArgumentParser *parser) {
    Recipe *recipe = &parser->command->request.recipe;
    return recipe->count ? &recipe->steps[recipe->count - 1] : NULL;
}

static bool add_step(ArgumentParser *parser, const char *name) {
    Recipe *recipe = &parser->command->request.recipe;
    const Op *op = command_named(name);
    if (!op) return unknown_op(name, parser->error);
    if (recipe->count == MAX_STEPS) return FAIL(parser->error, "a chain has at most %d steps", MAX_STEPS);
    const Op *before = recipe->count ? last_step(parser)->op : NULL;
    if (before && (!op->lower || !before->lower))
        return FAIL(parser->error, "%s cannot be part of a chain", (op->lower ? before : op)->name);
    if (before && is_tool(before))
        return FAIL(parser->error, "%s prints a report and makes no image, so it must be the last step", before->name);
    RecipeStep *step = &recipe->steps[recipe->count++];
    step->op = op;
    param_defaults(op->params, op_param_count(op), step->values);
    return true;
}

/* Numbers the options that may stand here: the shared ones, and then the last op's. Returns NULL past their end. */
static const Param *option_at(const ArgumentParser *parser, int index, Value **value) {
    RecipeStep *step = last_step(parser);
    if (index < OPTION_COUNT) {
        *value = &parser->command->values[index];
        return &options[index];
    }
    index -= OPTION_COUNT;
    if (!step || index >= op_param_count(step->op)) return NULL;
    *value = &step->values[index];
    return &step->op->params[index];
}

/* Moves a value aside, for the next one of the same option to point to. */
static bool keep_earlier_value(ArgumentParser *parser, const Param *param, Value *value) {
    Command *command = parser->command;
    if (command->repeated_count == MAX_REPEATED_VALUES)
        return FAIL(parser->error, "--%s may be repeated at most %d times", param->name, MAX_REPEATED_VALUES);
    Value *earlier = &command->repeated[command->repeated_count++];
    *earlier = *value;
    value->earlier = earlier;
    return true;
}

/* `attached` is a value within the same word, or NULL. */
static bool set_option(ArgumentParser *parser, const Param *param, Value *value, const char *attached) {
    if (param->kind == PARAM_REGIONS && value->given && !keep_earlier_value(parser, param, value)) return false;
    value->given = true;
    if (param->kind == PARAM_FLAG && attached) return FAIL(parser->error, "--%s takes no value", param->name);
    if (param->kind == PARAM_FLAG) return true;
    if (!attached && parser->next == parser->argc)
        return FAIL(parser->error, "--%s needs a value: %s", param->name, param->placeholder);
    const char *text = attached ? attached : parser->argv[parser->next++];
    if (param_parse(param, text, value, parser->error)) return true;
    if (last_step(parser)) suggest_for_fraction(last_step(parser)->op, param, text, parser->error);
    return false;
}

static const char *context_name(const ArgumentParser *parser) {
    return last_step(parser) ? last_step(parser)->op->name : "gpuimg";
}

static bool long_option(ArgumentParser *parser, char *word) {
    const char *name = strsep(&word, "=");
    NearestName nearest = {.typed = name};
    for (int i = 0;; i++) {
        Value *value;
        const Param *param = option_at(parser, i, &value);
        if (!param) break;
        if (!strcmp(param->name, name)) return set_option(parser, param, value, word);
        consider(&nearest, param->name);
    }
    if (!nearest.best) return FAIL(parser->error, "%s has no option --%s", context_name(parser), name);
    return FAIL(parser->error, "%s has no option --%s; did you mean --%s?", context_name(parser), name, nearest.best);
}

static const Param *find_short_option(const ArgumentParser *parser, char letter, Value **value) {
    for (int i = 0;; i++) {
        const Param *param = option_at(parser, i, value);
        if (!param || param->letter == letter) return param;
    }
}

static bool short_options(ArgumentParser *parser, const char *word) {
    for (const char *letter = word + 1; *letter; letter++) {
        Value *value;
        const Param *param = find_short_option(parser, *letter, &value);
        if (!param)
            return FAIL(parser->error, "%s has no option -%c%s", context_name(parser), *letter,
                        access(word, F_OK) ? "" : "; put -- before a name that starts with a dash");
        if (param->kind != PARAM_FLAG) return set_option(parser, param, value, letter[1] ? letter + 1 : NULL);
        value->given = true;
    }
    return true;
}

bool command_parse(Command *command, int argc, char **argv, Error *error) {
    *command = (Command){.request.inputs = argv};
    param_defaults(options, OPTION_COUNT, command->values);
    ArgumentParser parser = {command, argv, argc, 1, error};
    bool wants_op = true;
    bool only_names = false;
    bool ok = true;
    while (ok && parser.next < argc) {
        char *word = argv[parser.next++];
        if (!only_names && !strcmp(word, "--")) {
            only_names = true;
        } else if (!only_names && word[0] == '-' && word[1]) {
            ok = word[1] == '-' ? long_option(&parser, word + 2) : short_options(&parser, word);
        } else if (wants_op) {
            ok = add_step(&parser, word);
            wants_op = false;
        } else if (!only_names && !strcmp(word, "+")) {
            wants_op = true;
        } else {
            /* The inputs are gathered at the start of argv, over words that have been read. */
            argv[command->request.input_count++] = word;
        }
    }
    if (ok && wants_op && last_step(&parser)) return FAIL(error, "an op must follow +");
    return ok;
}
