/* Compares the places of inputs and outputs. A place is a hash of a path whose directory has been made canonical, so
 * that links and dots cannot hide that two names are one. */
#include <assert.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/latency.h"
#include "plan/lookups.h"
#include "plan/plan.h"

/* The last directory that was looked up; files come directory by directory. */
typedef struct {
    char directory[PATH_MAX];
    Hash hash;
} Locator;

/* One thread's. */
typedef struct {
    Locator inputs;
    Locator outputs;
} Locators;

/* A thread takes this many entries at a time, so that few threads look up the same directory. */
enum { ENTRIES_AT_A_TIME = 32 };

typedef struct {
    Plan *plan;
    const Request *request;
    Locators locators;
    Hash *places;     /* of each entry's output; 0 if it has none */
    Hash *own_places; /* of the output that each entry would be; NULL if no entry can be another's output */
    size_t *table;    /* open addressing by place: an entry's index + 1 */
    size_t table_size;
    _Atomic size_t next; /* the first entry whose places no thread is finding */
    atomic_bool writes_among_inputs;
} ConflictSearch;

/* Of a directory that does not exist yet, the part that does is made canonical. `directory` is overwritten. */
static Hash directory_place(char *directory) {
    char canonical[PATH_MAX];
    if (lookup_real_path(*directory ? directory : ".", canonical))
        return hash_text(HASH_START, canonical[1] ? canonical : "");
    char *slash = strrchr(directory, '/');
    char root[] = "/";
    char here[] = "";
    if (!*directory || !strcmp(directory, root)) return HASH_START;
    const char *name = slash ? slash + 1 : directory;
    if (slash) *slash = 0;
    Hash parent = directory_place(!slash ? here : slash == directory ? root : directory);
    return !*name || !strcmp(name, ".") ? parent : hash_text(hash_text(parent, "/"), name);
}

static Hash place_of(Locator *locator, const char *path) {
    const char *name = basename(path);
    int length = (int)(name - path);
    if (!locator->hash || strncmp(locator->directory, path, length) != 0 || locator->directory[length]) {
        char directory[PATH_MAX];
        snprintf(directory, sizeof directory, "%.*s", length, path);
        strcpy(locator->directory, directory);
        locator->hash = hash_text(directory_place(directory), "/");
    }
    return hash_text(locator->hash, name);
}

static Hash input_place(const ConflictSearch *search, Locators *locators, size_t index) {
    char canonical[PATH_MAX];
    const char *path = plan_name(search->plan, index).path;
    if (strlen(path) >= PATH_MAX) return hash_text(HASH_START, path);
    /* In place, a link stands for its target, which must be changed only once. */
    if (search->request->destination == TO_INPUT && lookup_real_path(path, canonical)) path = canonical;
    return place_of(&locators->inputs, path);
}

static bool has_own_outputs(const Request *request) {
    return request->destination != TO_INPUT && !request->join;
}

static Hash output_place(const ConflictSearch *search, Locators *locators, size_t index) {
    char output[PATH_MAX];
    Error reported_later;
    if (plan_entry(search->plan, index)->state != ENTRY_WANTED) return 0;
    /* Of inputs that share their output, only the same one twice is a conflict. */
    if (!has_own_outputs(search->request)) return input_place(search, locators, index);
    if (!output_name(search->request, plan_name(search->plan, index), output, &reported_later)) return 0;
    return place_of(&locators->outputs, output);
}

/* The table's cell that holds an entry with this output, or the empty one where it belongs. */
static size_t *cell_for(const ConflictSearch *search, Hash place) {
    assert(search->table_size > plan_entry_count(search->plan));
    size_t at = hash_fold(place) % search->table_size;
    while (search->table[at] && search->places[search->table[at] - 1] != place) at = (at + 1) % search->table_size;
    return &search->table[at];
}

/* The place of the output that an entry would be. With --split, all pages stand at the place without a number. */
static Hash place_as_output(const ConflictSearch *search, Locators *locators, size_t index) {
    if (!search->request->split) return input_place(search, locators, index);
    char output[PATH_MAX];
    return name_without_number(plan_name(search->plan, index).path, output) ? place_of(&locators->inputs, output) : 0;
}

static void find_places_of_entry(ConflictSearch *search, Locators *locators, size_t index) {
    search->places[index] = output_place(search, locators, index);
    if (search->own_places) search->own_places[index] = place_as_output(search, locators, index);
    /* In place and for --join, the place is the input's, and no output has been located. */
    if (!search->places[index] || !has_own_outputs(search->request) || search->writes_among_inputs) return;
    /* The locators then hold the directories of this entry's input and output. */
    input_place(search, locators, index);
    if (locators->inputs.hash == locators->outputs.hash) search->writes_among_inputs = true;
}

/* A loop for lookups_share. */
static void find_places(void *context) {
    ConflictSearch *search = context;
    Locators locators = {0};
    size_t count = plan_entry_count(search->plan);
    for (;;) {
        size_t first = atomic_fetch_add(&search->next, ENTRIES_AT_A_TIME);
        if (first >= count) return;
        for (size_t i = first; i < count && i < first + ENTRIES_AT_A_TIME; i++)
            find_places_of_entry(search, &locators, i);
    }
}

/* An entry whose output would be at this place, or NULL. */
static Entry *producer_of(const ConflictSearch *search, Hash place) {
    size_t cell = *cell_for(search, place);
    return cell ? plan_entry(search->plan, cell - 1) : NULL;
}

static bool names_differ(const Request *request) {
    return *request->suffix || request->split || request->keeps_extension;
}

/* Without a suffix, x.png beside x.jpg is a clash, unless this run may well follow another over the same files. */
static bool may_list_earlier_outputs(const Request *request) {
    return has_own_outputs(request) &&
           (names_differ(request) || request->existing == EXISTING_SKIP || request->shards != 1);
}

static void mark_earlier_outputs(ConflictSearch *search) {
    size_t count = plan_entry_count(search->plan);
    /* Backwards, so that of an input that is named twice the table keeps the first entry, which is the one to run. */
    for (size_t i = count; i-- > 0;)
        if (search->places[i] && search->places[i] != search->own_places[i])
            *cell_for(search, search->places[i]) = i + 1;
    for (size_t i = 0; i < count; i++) {
        Entry *producer = producer_of(search, search->own_places[i]);
        if (!producer) continue;
        producer->output_listed = true;
        plan_entry(search->plan, i)->state = names_differ(search->request) ? ENTRY_OUTPUT : ENTRY_CONVERTED;
    }
    /* Only now is it known that a-blur.png is skipped, so that nothing will write a-blur-blur.png. */
    for (size_t i = 0; i < count; i++) {
        Entry *entry = plan_entry(search->plan, i);
        const Entry *producer = entry->state == ENTRY_OUTPUT ? producer_of(search, search->own_places[i]) : NULL;
        entry->produced = producer && producer->state == ENTRY_WANTED;
    }
    memset(search->table, 0, search->table_size * sizeof *search->table);
}

/* An output that the user has also named as an input stays one, and is then refused. Passing it over would let --force
 * replace a book to which pages were meant to be added. */
static void mark_joined_output(ConflictSearch *search) {
    Plan *plan = search->plan;
    if (search->request->destination != TO_FILE) return;
    Hash output = place_of(&search->locators.outputs, search->request->output);
    plan->writes_among_inputs = true;
    for (size_t i = 0; i < plan_entry_count(plan); i++)
        if (search->places[i] == output && plan_entry(plan, i)->in_directory) plan_entry(plan, i)->state = ENTRY_OUTPUT;
}

/* --force replaces the file that a link leads to, so outputs with different names may be one file. */
static void follow_output_link(void *context, int64_t index) {
    const ConflictSearch *search = context;
    char output[PATH_MAX];
    char target[PATH_MAX];
    struct stat file;
    Error reported_later;
    if (plan_entry(search->plan, (size_t)index)->state != ENTRY_WANTED ||
        !output_name(search->request, plan_name(search->plan, (size_t)index), output, &reported_later))
        return;
    double start = clock_seconds();
    bool is_link = !lstat(output, &file) && S_ISLNK(file.st_mode);
    latency_note(CALL_STAT, start);
    if (is_link && realpath(output, target) && !stat(target, &file) && S_ISREG(file.st_mode))
        search->places[index] = place_of(&(Locator){0}, target);
}

/* What to tell a user whose two inputs would share an output. */
static const char *way_out(const Request *request, InputName a, InputName b) {
    if (strcmp(basename(a.path), basename(b.path)) != 0) {
        bool differ_in_extension = strcmp(name_extension(a.path), name_extension(b.path)) != 0;
        return differ_in_extension && !request->keeps_extension ? "; --keep-extension gives each a name of its own"
                                                                : "";
    }
    return request->destination == TO_DIRECTORY ? "; name a directory that holds both, with -r, to keep their folders"
                                                : "";
}

static bool find_clash(ConflictSearch *search, const char *clash[2], Error *error) {
    Plan *plan = search->plan;
    for (size_t i = 0; i < plan_entry_count(plan); i++) {
        if (!search->places[i] || plan_entry(plan, i)->state != ENTRY_WANTED) continue;
        size_t *cell = cell_for(search, search->places[i]);
        if (!*cell) {
            *cell = i + 1;
        } else if (input_place(search, &search->locators, *cell - 1) == input_place(search, &search->locators, i)) {
            plan_entry(plan, i)->state = ENTRY_DUPLICATE;
        } else {
            char output[PATH_MAX];
            clash[0] = plan_name(plan, *cell - 1).path;
            clash[1] = plan_name(plan, i).path;
            return output_name(search->request, plan_name(plan, i), output, error) &&
                   FAIL(error, "both would be written to %.200s%s", output,
                        way_out(search->request, plan_name(plan, *cell - 1), plan_name(plan, i)));
        }
    }
    return true;
}

static bool open_search(ConflictSearch *search, Error *error) {
    size_t count = plan_entry_count(search->plan);
    search->table_size = count + count / 2 + 1;
    search->places = allocate(count * sizeof *search->places, error);
    search->table = allocate_zeroed(search->table_size, sizeof *search->table, error);
    if (!search->places || !search->table) return false;
    if (!may_list_earlier_outputs(search->request)) return true;
    search->own_places = allocate(count * sizeof *search->own_places, error);
    return search->own_places != NULL;
}

static bool search_for_conflicts(ConflictSearch *search, const char *clash[2], Error *error) {
    const Request *request = search->request;
    if (!lookups_share(search->plan, find_places, search, error)) return false;
    search->plan->writes_among_inputs = search->writes_among_inputs;
    if (request->join) mark_joined_output(search);
    if (search->own_places) mark_earlier_outputs(search);
    bool follows_links = has_own_outputs(request) && !request->split && request->existing == EXISTING_REPLACE;
    int64_t count = (int64_t)plan_entry_count(search->plan);
    if (follows_links && !lookups_for(search->plan, count, follow_output_link, search, error)) return false;
    return find_clash(search, clash, error);
}

bool plan_find_conflicts(Plan *plan, const Request *request, const char *clash[2], Error *error) {
    clash[0] = NULL;
    clash[1] = NULL;
    if ((request->destination == TO_FILE || request->destination == TO_STDOUT) && !request->join) return true;
    ConflictSearch search = {.plan = plan, .request = request};
    bool ok = open_search(&search, error) && search_for_conflicts(&search, clash, error);
    free(search.places);
    free(search.own_places);
    free(search.table);
    return ok;
}
